#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "front/hlsl/lexer.h"
#include "front/hlsl/preprocessor.h"

namespace lanework::hlsl {

struct File {
  std::string path;  ///< Relative to the include folder, as spelled in the `#include`s.
  std::string name;  ///< The name shown in diagnostics.
  std::string_view text;
  bool is_on_disk = false;  ///< Whether the disk may be searched for what it includes.
};

/// Finds and reads included files.
class Files {
 public:
  Files(const PreprocessorOptions& options, Spellings& spellings)
      : options_(options), spellings_(spellings) {}

  /// Searches the including file's directory, the include folder, the directories of the files that included
  /// that one, and the search folders. If all fail, it tries again without regard to letter case. `includers`
  /// has the innermost first.
  File find(std::string_view header, std::span<const File* const> includers, Span where);
  /// Returns the contents of each file found so far, by path. A path that ends in `kRedirection` has the path
  /// of the file that a search found for it.
  std::map<std::string, std::string> found() const { return {found_.begin(), found_.end()}; }

 private:
  static constexpr const char* kRedirection = " ->";

  /// Looks in `found_`, among the files in memory and, if it may, on the disk.
  std::optional<File> open(const std::string& path, bool may_read_disk, Span where);
  std::optional<std::string> read(const std::string& path, Span where) const;
  std::string on_disk(const std::string& path) const;

  const PreprocessorOptions& options_;
  Spellings& spellings_;
  std::map<std::string, std::string_view> found_;
  std::set<std::string> from_disk_;
};

/// Replaces invalid UTF-8 with U+FFFD, since old shaders have comments in Windows code pages.
std::string as_utf8(std::string text);

/// Returns the error for a source that exceeds the size limit once its includes are counted.
CompileError too_much_source(Span where);

}  // namespace lanework::hlsl

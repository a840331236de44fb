#pragma once

#include <map>
#include <string>
#include <string_view>

#include "front/hlsl/lexer.h"
#include "front/hlsl/preprocessor.h"

namespace lanework::hlsl {

struct File {
  std::string path;  ///< Relative to the include folder, as spelled in the `#include`s.
  std::string name;  ///< The name shown in diagnostics.
  std::string_view text;
};

/// Finds and reads included files.
class Files {
 public:
  Files(const PreprocessorOptions& options, Spellings& spellings)
      : options_(options), spellings_(spellings) {}

  /// Searches the including file's directory, and then the include folder.
  File find(std::string_view header, const File& includer, Span where);
  /// Returns the contents of each file found so far, by path.
  std::map<std::string, std::string> found() const { return {found_.begin(), found_.end()}; }

 private:
  std::optional<std::string> read(const std::string& path, Span where) const;
  std::string on_disk(const std::string& path) const;

  const PreprocessorOptions& options_;
  Spellings& spellings_;
  std::map<std::string, std::string_view> found_;
};

/// Replaces invalid UTF-8 with U+FFFD, since old shaders have comments in Windows code pages.
std::string as_utf8(std::string text);

/// Returns the error for a source that exceeds the size limit once its includes are counted.
CompileError too_much_source(Span where);

}  // namespace lanework::hlsl

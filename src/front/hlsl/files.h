#pragma once

#include <map>
#include <string>
#include <string_view>

#include "front/hlsl/lexer.h"
#include "front/hlsl/preprocessor.h"

namespace lanework::hlsl {

struct File {
  std::string path;  ///< From the folder, as the `#include`s spelled it.
  std::string name;  ///< For messages.
  std::string_view text;
};

/// Finds and reads what `#include` names.
class Files {
 public:
  Files(const PreprocessorOptions& options, Spellings& spellings)
      : options_(options), spellings_(spellings) {}

  /// Looks beside the including file, and then in the folder.
  File find(std::string_view header, const File& includer, Span where);
  /// Each text so far, by its path.
  std::map<std::string, std::string> found() const { return {found_.begin(), found_.end()}; }

 private:
  std::optional<std::string> read(const std::string& path, Span where) const;
  std::string on_disk(const std::string& path) const;

  const PreprocessorOptions& options_;
  Spellings& spellings_;
  std::map<std::string, std::string_view> found_;
};

/// Replaces what is not UTF-8 with U+FFFD, since old shaders have comments in Windows' code pages.
std::string as_utf8(std::string text);

/// For a source that its includes make too large.
CompileError too_much_source(Span where);

}  // namespace lanework::hlsl

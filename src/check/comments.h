#pragma once

#include <set>

#include "check/findings.h"

namespace lanework::check {

/// Tells a source's comments from its code, and reads those such as `// lanework-ignore: race, nan`. Lines
/// are as `Source::line_of` numbers them.
class Comments {
 public:
  /// Only a tile kernel's source `may_be_python`. Throws a CompileError for a wrong `lanework-ignore`.
  Comments(const Source& source, bool may_be_python);

  bool accept(uint32_t line, Kind kind) const { return accepted_.contains({line, kind}); }
  /// A line without its comments and its indentation.
  std::string code_on(uint32_t line) const;

 private:
  void read(Span comment);

  const Source& source_;
  std::string code_;  ///< The text, with spaces in place of its comments.
  std::set<std::pair<uint32_t, Kind>> accepted_;
};

}  // namespace lanework::check

// Comments such as `// lanework-ignore: race, nan`.
#pragma once

#include <set>

#include "check/findings.h"

namespace lanework::check {

/// The kinds that comments accept, each with a line as `Source::line_of` numbers it. A comment is for its own
/// line or, if that has no code, for the next that has. Throws a CompileError for one that is wrong.
std::set<std::pair<uint32_t, Kind>> find_ignored(const Source& source);

/// A line without its comment and its indentation.
std::string_view code_on(const Source& source, uint32_t line);

}  // namespace lanework::check

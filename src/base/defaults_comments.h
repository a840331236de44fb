// A shader may give the command line its defaults, in comments such as `// lanework: --workgroups 4`.
#pragma once

#include <string_view>
#include <vector>

namespace lanework {

/// For each line of that form, the part of `text` from just after the colon to the line's end.
std::vector<std::string_view> defaults_comments(std::string_view text);

}  // namespace lanework

// A shader may give the command line its defaults, in comments such as `// lanework: --workgroups 4`.
#pragma once

#include <string_view>
#include <vector>

namespace lanework {

/// Returns the text after the colon on each such comment line.
std::vector<std::string_view> defaults_comments(std::string_view text);

}  // namespace lanework

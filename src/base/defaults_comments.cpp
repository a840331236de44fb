#include "base/defaults_comments.h"

#include <algorithm>

namespace lanework {

std::vector<std::string_view> defaults_comments(std::string_view text) {
  std::vector<std::string_view> comments;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const auto accept = [&](std::string_view token) {
      line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
      if (!line.starts_with(token)) return false;
      line.remove_prefix(token.size());
      return true;
    };
    if (accept("//") && accept("lanework:")) comments.push_back(line);
  }
  return comments;
}

}  // namespace lanework

// Sources that are too long to write out.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace lanework::test {

/// Concatenates the pattern for each i below `count`, with i for {0} and i + 1 for {1}.
inline std::string repeated(int count, std::string_view pattern) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

inline std::string nested(int depth, std::string_view opening, std::string_view middle,
                          std::string_view closing) {
  return repeated(depth, opening).append(middle) + repeated(depth, closing);
}

}  // namespace lanework::test

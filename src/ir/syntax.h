// What the printer and the parser of the IR's text must agree on.
#pragma once

#include <array>
#include <string_view>

#include "ir/type.h"

namespace lanework::ir::syntax {

/// White space, or punctuation, which is a token alone. A run of any other letters is a word.
constexpr bool ends_word(char letter) {
  return std::string_view(" \t\r\n,:=(){}[]<>").find(letter) != std::string_view::npos;
}

// By the values of AccessMode, Barriers and Unrolling.
constexpr std::array<std::string_view, 3> kAccessModes{"read", "write", "read_write"};
constexpr std::array<std::string_view, 3> kBarriers{"may_diverge", "uniform", "proven_uniform"};
constexpr std::array<std::string_view, 3> kUnrollings{"", "@rolled", "@unrolled"};

/// The mode that a variable or a pointer has if the text names none.
constexpr AccessMode default_access(Space space) {
  return space <= Space::Workgroup ? AccessMode::ReadWrite : AccessMode::Read;
}

}  // namespace lanework::ir::syntax

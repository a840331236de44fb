// What the printer and the parser of the IR's text must agree on.
#pragma once

#include <array>
#include <string_view>

#include "ir/op.h"
#include "ir/type.h"

namespace lanework::ir::syntax {

/// Whether a character is white space or punctuation. Each punctuation character is a token, and a run of any
/// other characters is a word.
constexpr bool ends_word(char letter) {
  return std::string_view(" \t\r\n,:=(){}[]<>").find(letter) != std::string_view::npos;
}

// Indexed by AccessMode, Barriers and Unrolling respectively.
constexpr std::array<std::string_view, 3> kAccessModes{"read", "write", "read_write"};
constexpr std::array<std::string_view, 3> kBarriers{"may_diverge", "uniform", "proven_uniform"};
constexpr std::array<std::string_view, 4> kOrderings{"relaxed", "acquire", "release", "acquire_release"};
constexpr std::array<std::string_view, 3> kUnrollings{"", "@rolled", "@unrolled"};

/// The mode that a variable or a pointer has if the text names none.
constexpr AccessMode default_access(Space space) {
  return space <= Space::Workgroup ? AccessMode::ReadWrite : AccessMode::Read;
}

constexpr bool has_axis(Op op) { return op == Op::Concat || (op >= Op::Reduce && op <= Op::ReverseScan); }

}  // namespace lanework::ir::syntax

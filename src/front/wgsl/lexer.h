#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/source.h"

namespace lanework::wgsl {

enum class Tok : uint8_t {
  End,
  Identifier,
  Number,
  TemplateOpen,
  TemplateClose,
#define KEYWORD(name, spelling) name,
#define SYMBOL(name, spelling) name,
#include "front/wgsl/token.def"
#undef KEYWORD
#undef SYMBOL
};

std::string_view spelling(Tok token);

constexpr bool is_comparison(Tok token) { return token >= Tok::Equal && token <= Tok::GreaterEqual; }
constexpr bool is_compound_assignment(Tok token) {
  return token >= Tok::PlusAssign && token <= Tok::ShiftRightAssign;
}
/// Returns the operator of a compound assignment, such as `+` for `+=`.
constexpr Tok operator_of(Tok assignment) {
  return Tok(int(assignment) - int(Tok::PlusAssign) + int(Tok::Plus));
}

struct Token {
  Tok kind = Tok::End;
  Span span;
};

/// Tokenizes a source. Template list discovery distinguishes template brackets from comparison operators. The
/// last token is End.
std::vector<Token> tokenize(std::string_view text);

}  // namespace lanework::wgsl

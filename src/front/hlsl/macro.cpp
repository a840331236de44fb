#include "front/hlsl/macro.h"

#include <algorithm>
#include <unordered_map>

#include "base/diagnostic.h"

namespace lanework::hlsl {
namespace {

using Parameters = std::unordered_map<std::string_view, uint32_t>;

/// Parses a parameter list. `token` starts after the `(` and is left after the `)`.
Parameters parse_parameters(const Lexeme*& token, Macro& macro) {
  Parameters parameters;
  while (token->text != ")") {
    if (!parameters.empty()) {
      if (macro.is_variadic || token->text != ",") {
        const std::string expected = macro.is_variadic ? "')' after '...'" : "',' or ')'";
        throw CompileError(token->span, "expected " + expected + ", found " + describe(*token));
      }
      ++token;
    }
    macro.is_variadic = token->text == "...";
    if (!macro.is_variadic && !token->is_name())
      throw CompileError(token->span, "expected the name of a parameter, found " + describe(*token));
    if (!parameters.try_emplace(macro.is_variadic ? "__VA_ARGS__" : token->text, macro.parameters++).second)
      throw CompileError(token->span, "the macro has two parameters called " + describe(*token));
    ++token;
  }
  ++token;
  return parameters;
}

}  // namespace

bool Macro::means_the_same_as(const Macro& other) const {
  const auto meaning = [](const Piece& piece) {
    return std::tuple(piece.parameter ? "" : piece.token.text, piece.parameter, piece.is_quoted,
                      piece.is_pasted_on);
  };
  return takes_arguments == other.takes_arguments && is_variadic == other.is_variadic &&
         parameters == other.parameters && std::ranges::equal(body, other.body, {}, meaning, meaning);
}

Macro parse_macro(const Lexeme& name, std::span<const Lexeme> rest) {
  const Lexeme* token = rest.data();
  Macro macro{.name = name, .takes_arguments = token->text == "(" && !token->follows_blank};
  const Parameters parameters = macro.takes_arguments ? parse_parameters(++token, macro) : Parameters();
  for (; !token->is_end(); ++token) {
    Macro::Piece piece{.is_pasted_on = token->text == "##"};
    if (piece.is_pasted_on && (macro.body.empty() || token[1].is_end()))
      throw CompileError(token->span, "'##' needs a token on each side");
    if (piece.is_pasted_on) ++token;
    piece.token = *token;
    piece.is_quoted = macro.takes_arguments && token->text == "#";
    if (piece.is_quoted) ++token;
    if (const auto found = parameters.find(token->text); found != parameters.end()) {
      piece.parameter = found->second;
    } else if (piece.is_quoted) {
      throw CompileError(token->span,
                         "expected a parameter of the macro after '#', found " + describe(*token));
    }
    macro.body.push_back(piece);
  }
  return macro;
}

}  // namespace lanework::hlsl

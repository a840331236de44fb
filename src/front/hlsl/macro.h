#pragma once

#include <span>
#include <vector>

#include "front/hlsl/lexer.h"

namespace lanework::hlsl {

struct Macro {
  /// One token of the body, with any `#` or `##` before it folded in.
  struct Piece {
    Lexeme token;
    std::optional<uint32_t> parameter;
    bool is_quoted = false;
    bool is_pasted_on = false;
  };

  Lexeme name;
  bool takes_arguments = false;
  bool is_variadic = false;
  uint32_t parameters = 0;  ///< The parameter count, including `...`.
  std::vector<Piece> body;
  bool is_expanding = false;

  bool means_the_same_as(const Macro& other) const;
};

/// Parses a macro definition. `rest` holds the tokens after the name, and ends with End.
Macro parse_macro(const Lexeme& name, std::span<const Lexeme> rest);

}  // namespace lanework::hlsl

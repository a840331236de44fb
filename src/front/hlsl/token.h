#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/source.h"

namespace lanework::hlsl {

enum class TokenKind : uint8_t {
  End,
  Identifier,   ///< Keywords too.
  Number,       ///< Unchecked, with its suffix. A swizzle stands apart: `1.xx` is `1`, `.` and `xx`.
  String,       ///< With its quotes, which are single ones for a character.
  Punctuation,  ///< The longest that fits, so the `>>` that ends two template lists is one token.
};

struct Token {
  /// A token from a macro's body is spelled elsewhere, so this may differ from the text at `span`.
  std::string_view text;
  /// For a token from a macro's body, the whole use of the outermost macro. Arguments keep their own spans.
  Span span;
  TokenKind kind = TokenKind::End;
  /// What the last `#pragma pack_matrix` said, if there has been one.
  std::optional<bool> packs_row_major;
};

/// The least span that holds both. Macros reorder their arguments, so a later token may have an earlier span.
inline Span join(Span a, Span b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }

}  // namespace lanework::hlsl

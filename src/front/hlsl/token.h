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
  Number,       ///< Not validated; includes its suffix but no swizzle: `1.xx` is `1`, `.` and `xx`.
  String,       ///< Includes its quotes. Also a character literal, in single quotes.
  Punctuation,  ///< Maximal munch, so the `>>` that ends two template lists is one token.
};

struct Token {
  /// A token from a macro's body is spelled elsewhere, so this may differ from the text at `span`.
  std::string_view text;
  /// For a token from a macro's body, the whole invocation of the outermost macro. Arguments keep their own
  /// spans.
  Span span;
  TokenKind kind = TokenKind::End;
  /// The `#pragma pack_matrix` in effect at this token, if any.
  std::optional<bool> packs_row_major;
};

/// Returns the smallest span that covers both. Macros can reorder their arguments, so `b` may precede `a`.
inline Span join(Span a, Span b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }

}  // namespace lanework::hlsl

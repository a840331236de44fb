#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "front/hlsl/token.h"

namespace lanework::hlsl {

/// A token with what only the preprocessor needs to know.
struct Lexeme : Token {
  bool starts_line = false;
  bool follows_blank = false;
  /// A character that HLSL has no use for, or an unclosed quotation. A skipped line may hold one.
  bool is_stray = false;
  /// It named a macro from within that macro's own expansion, and so never will again.
  bool is_spent = false;

  bool is_name() const { return kind == TokenKind::Identifier; }
  bool is_end() const { return kind == TokenKind::End; }
};

/// Owns the texts that tokens view. Adding one moves none.
using Spellings = std::deque<std::string>;

/// How a message names a token.
std::string describe(const Token& token);

/// The token that the whole of a text is, if it is one.
std::optional<Lexeme> single_token(std::string_view text);

/// Reads the tokens of one file, joining continued lines and dropping comments.
class Lexer {
 public:
  /// The text starts at `base` in the Source.
  Lexer(std::string_view text, uint32_t base, Spellings& spellings);

  Lexeme next();
  /// As `next`, but gives End at the end of the line, and stays there.
  Lexeme next_on_line();
  /// Likewise, but takes "a\b" and <a/b> whole, as a String.
  Lexeme header_name();

  /// The number of the line that has been reached.
  uint32_t line();
  /// At the end of a line, gives the next one a number. Returns its offset in the Source.
  uint32_t renumber(uint32_t line);

 private:
  /// From `at` on, the joined text is `removed` bytes behind the written one.
  struct Joint {
    uint32_t at;
    uint32_t removed;
  };

  std::string_view rest() const { return text_.substr(at_); }
  void join_lines(Spellings& spellings);
  void skip_blanks();
  uint32_t written_offset(uint32_t at) const;
  Span span_of(uint32_t begin, uint32_t end) const;
  Lexeme take(TokenKind kind, size_t length);

  std::string_view written_;
  std::string_view text_;
  std::vector<Joint> joints_;
  uint32_t base_;
  uint32_t at_ = 0;
  uint32_t last_end_ = 0;
  bool is_at_line_start_ = true;
  uint32_t line_ = 1;
  uint32_t counted_to_ = 0;  ///< The offset in `written_` that `line_` is true of.
};

}  // namespace lanework::hlsl

#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "front/hlsl/token.h"

namespace lanework::hlsl {

/// A preprocessing token: a Token with the flags that only the preprocessor needs.
struct Lexeme : Token {
  bool starts_line = false;
  bool follows_blank = false;
  /// An invalid character or an unterminated string. It is not an error in a line that is skipped.
  bool is_stray = false;
  /// The token named a macro inside that macro's own expansion, so it is never expanded ("painted blue").
  bool is_painted = false;

  bool is_name() const { return kind == TokenKind::Identifier; }
  bool is_end() const { return kind == TokenKind::End; }
};

/// Owns the strings that tokens point into. It is a deque so that appending never moves one.
using Spellings = std::deque<std::string>;

/// Describes a token for an error message.
std::string describe(const Token& token);

/// Lexes `text` as exactly one token, or returns nothing if it is not one.
std::optional<Lexeme> single_token(std::string_view text);

/// Reads the tokens of one file, splicing continued lines and dropping comments.
class Lexer {
 public:
  /// `base` is the offset of the text in the Source.
  Lexer(std::string_view text, uint32_t base, Spellings& spellings);

  Lexeme next();
  /// Like `next`, but returns End at the end of the line and does not advance past it.
  Lexeme next_on_line();
  /// Like `next_on_line`, but lexes "a\b" and <a/b> as one String token, without escapes.
  Lexeme header_name();

  /// Returns the current line number.
  uint32_t line();
  /// Sets the number of the next line, and returns that line's offset in the Source. Call it at the end of a
  /// line.
  uint32_t renumber(uint32_t line);

 private:
  /// A line splice. From offset `at` on, add `removed` to an offset in `text_` to get the offset in
  /// `written_`.
  struct Splice {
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
  std::vector<Splice> splices_;
  uint32_t base_;
  uint32_t at_ = 0;
  uint32_t last_end_ = 0;
  bool is_at_line_start_ = true;
  uint32_t line_ = 1;
  uint32_t counted_to_ = 0;  ///< The offset in `written_` up to which lines have been counted.
};

}  // namespace lanework::hlsl

#include "front/hlsl/lexer.h"

#include <algorithm>
#include <utility>

#include "base/diagnostic.h"
#include "base/unicode.h"
#include "base/wording.h"

namespace lanework::hlsl {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_among(char c, std::string_view set) { return std::ranges::find(set, c) != set.end(); }
bool ends_line(char c) { return c == '\n' || c == '\r'; }
char byte_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

size_t line_length(std::string_view text) { return std::ranges::find_if(text, ends_line) - text.begin(); }

size_t line_break_length(std::string_view text) {
  return text.starts_with("\r\n") ? 2 : ends_line(byte_at(text, 0));
}

/// Returns the length of the whitespace character that starts `text`, or 0. No-break spaces and byte order
/// marks count, because pasting from web pages and concatenating files leave them invisibly in sources.
size_t blank_length(std::string_view text) {
  if (is_among(text[0], " \t\v\f")) return 1;
  return text.starts_with("\u00a0") ? 2 : text.starts_with("\ufeff") ? 3 : 0;
}

size_t name_length(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    const CodePoint c = decode(text.substr(length));
    if (!continues_name(c.value)) break;
    length += c.length;
  }
  return length;
}

size_t number_length(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  bool may_have_point = true;
  size_t length = 0;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    if (c == '.') {
      const bool starts_swizzle = is_among(byte_at(text, length + 1), is_hex ? "xr" : "xyzwrgba");
      if (!std::exchange(may_have_point, false) || starts_swizzle) break;
      if (text.substr(length).starts_with(".#INF")) ++length;
    } else if (c == '+' || c == '-') {
      if (!is_among(text[length - 1], is_hex ? "pP" : "eE")) break;
    } else if (!is_digit(c)) {
      if (c < 0 || !starts_name(c)) break;
      may_have_point &= is_hex;
    }
  }
  return length;
}

/// Returns the length of a string or character literal with its quotes, or 0 if it is unterminated.
size_t quotation_length(std::string_view text) {
  for (size_t at = 1; at < text.size() && !ends_line(text[at]); ++at) {
    if (text[at] == text[0]) return at + 1;
    if (text[at] == '\\' && !ends_line(byte_at(text, at + 1))) ++at;
  }
  return 0;
}

size_t punctuation_length(std::string_view text) {
  const char first = text[0];
  const char second = byte_at(text, 1);
  if (text.starts_with("<<=") || text.starts_with(">>=") || text.starts_with("...")) return 3;
  if (second == first && is_among(first, "+-&|<>:#")) return 2;
  if (second == '=' && is_among(first, "+-*/%&|^<>=!")) return 2;
  return is_among(first, "()[]{},;.=+-*/%&|^~<>!?:#");
}

struct Scanned {
  TokenKind kind;
  size_t length;
  bool is_stray = false;
};

Scanned scan(std::string_view text) {
  const CodePoint first = decode(text);
  if (starts_name(first.value)) return {TokenKind::Identifier, name_length(text)};
  if (is_digit(byte_at(text, text[0] == '.' ? 1 : 0))) return {TokenKind::Number, number_length(text)};
  if (text[0] == '"' || text[0] == '\'') {
    const size_t length = quotation_length(text);
    return {TokenKind::String, length != 0 ? length : line_length(text), length == 0};
  }
  if (const size_t length = punctuation_length(text)) return {TokenKind::Punctuation, length};
  return {TokenKind::Punctuation, std::max<size_t>(first.length, 1), true};
}

}  // namespace

std::string describe(const Token& token) {
  constexpr size_t kMostColumns = 60;
  return token.kind == TokenKind::End ? "the end of the line"
                                      : "'" + printable(token.text, kMostColumns) + "'";
}

std::optional<Lexeme> single_token(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const Scanned found = scan(text);
  if (found.length != text.size() || found.is_stray) return std::nullopt;
  return Lexeme{{.text = text, .kind = found.kind}};
}

Lexer::Lexer(std::string_view text, uint32_t base, Spellings& spellings)
    : written_(text), text_(text), base_(base) {
  if (const size_t null = text.find('\0'); null != kNone)
    throw CompileError(span_of(null, null + 1), "the source contains a null character");
  join_lines(spellings);
}

void Lexer::join_lines(Spellings& spellings) {
  std::string joined;
  size_t copied = 0;
  for (size_t slash = written_.find('\\'); slash != kNone; slash = written_.find('\\', slash + 1)) {
    // As in other compilers, whitespace between the backslash and the line break is ignored.
    const size_t end = std::min(written_.find_first_not_of(" \t", slash + 1), written_.size());
    const size_t length = line_break_length(written_.substr(end));
    if (length == 0) continue;
    joined += written_.substr(copied, slash - copied);
    copied = end + length;
    splices_.push_back({static_cast<uint32_t>(joined.size()), static_cast<uint32_t>(copied - joined.size())});
  }
  if (!splices_.empty()) text_ = spellings.emplace_back(std::move(joined).append(written_.substr(copied)));
}

uint32_t Lexer::written_offset(uint32_t at) const {
  const auto later = std::ranges::upper_bound(splices_, at, {}, &Splice::at);
  return later == splices_.begin() ? at : at + (later - 1)->removed;
}

Span Lexer::span_of(uint32_t begin, uint32_t end) const {
  const uint32_t first = base_ + written_offset(begin);
  return {first, begin == end ? first : base_ + written_offset(end - 1) + 1};
}

void Lexer::skip_blanks() {
  while (at_ < text_.size()) {
    if (const size_t length = blank_length(rest())) {
      at_ += length;
    } else if (rest().starts_with("//")) {
      at_ += line_length(rest());
    } else if (rest().starts_with("/*")) {
      const size_t close = text_.find("*/", at_ + 2);
      if (close == kNone) throw CompileError(span_of(at_, at_ + 2), "this comment is never closed");
      at_ = close + 2;
    } else {
      return;
    }
  }
}

Lexeme Lexer::take(TokenKind kind, size_t length) {
  Lexeme token{{text_.substr(at_, length), span_of(at_, at_ + length), kind}};
  token.starts_line = std::exchange(is_at_line_start_, false);
  token.follows_blank = at_ != last_end_;
  last_end_ = at_ += length;
  return token;
}

Lexeme Lexer::next_on_line() {
  skip_blanks();
  if (at_ == text_.size() || ends_line(text_[at_])) return {{.span = span_of(last_end_, last_end_)}};
  const Scanned found = scan(rest());
  Lexeme token = take(found.kind, found.length);
  token.is_stray = found.is_stray;
  return token;
}

Lexeme Lexer::next() {
  for (;; ++at_, is_at_line_start_ = true) {
    const Lexeme token = next_on_line();
    if (!token.is_end() || at_ == text_.size()) return token;
  }
}

Lexeme Lexer::header_name() {
  skip_blanks();
  const std::string_view line = rest().substr(0, line_length(rest()));
  const size_t close = line.starts_with('"')   ? line.find('"', 1)
                       : line.starts_with('<') ? line.find('>')
                                               : kNone;
  return close == kNone ? next_on_line() : take(TokenKind::String, close + 1);
}

uint32_t Lexer::line() {
  for (const uint32_t reached = written_offset(at_); counted_to_ < reached; ++counted_to_)
    line_ += line_break_length(written_.substr(counted_to_)) == 1;
  return line_;
}

uint32_t Lexer::renumber(uint32_t line) {
  counted_to_ = written_offset(at_);
  counted_to_ += line_break_length(written_.substr(counted_to_));
  line_ = line;
  return base_ + counted_to_;
}

}  // namespace lanework::hlsl

#include "ir/scanner.h"

#include <algorithm>
#include <string>

#include "ir/syntax.h"

namespace lanework::ir {

void Scanner::advance() {
  last_span_ = span_;
  size_t begin = std::min(text_.find_first_not_of(" \t\r", span_.end), text_.size());
  if (text_.substr(begin).starts_with("//")) begin = std::min(text_.find('\n', begin), text_.size());
  const std::string_view rest = text_.substr(begin);
  const size_t word =
      rest.starts_with("->") ? 2 : std::ranges::find_if(rest, syntax::ends_word) - rest.begin();
  const size_t length = rest.empty() ? 0 : std::max<size_t>(word, 1);
  span_ = {static_cast<uint32_t>(begin), static_cast<uint32_t>(begin + length)};
}

std::string_view Scanner::take() {
  const std::string_view token = peek();
  advance();
  return token;
}

bool Scanner::accept(std::string_view token) {
  if (peek() != token) return false;
  advance();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) throw unexpected(fmt::format("'{}'", token));
}

void Scanner::skip_line_ends() {
  while (peek() == "\n") advance();
}

void Scanner::end_line() {
  if (!peek().empty() && peek() != "\n") throw unexpected("the end of the line");
  skip_line_ends();
}

std::string_view Scanner::word(std::string_view what, std::string_view sigil) {
  if (peek().size() <= sigil.size() || syntax::ends_word(peek().front()) || !peek().starts_with(sigil))
    throw unexpected(what);
  return take();
}

size_t Scanner::choice(std::string_view what, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, peek());
  if (found == choices.end()) throw unexpected(what).offer(peek(), {choices.begin(), choices.end()});
  advance();
  return found - choices.begin();
}

Fault Scanner::unexpected(std::string_view expected) const {
  const std::string found = peek().empty()   ? "the end of the text"
                            : peek() == "\n" ? "the end of the line"
                                             : fmt::format("'{}'", peek());
  return {span_, "expected {}, but found {}", expected, found};
}

}  // namespace lanework::ir

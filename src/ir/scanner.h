// The tokens of the IR's text: words, punctuation and line ends. A comment runs from `//` to the line's end.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/fault.h"
#include "base/parse_number.h"

namespace lanework::ir {

/// Reports errors by throwing CompileError.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) { advance(); }

  /// The next token, which is empty at the end of the text.
  std::string_view peek() const { return text_.substr(span_.begin, span_.end - span_.begin); }
  Span span() const { return span_; }
  /// The span of the last token consumed.
  Span last_span() const { return last_span_; }

  /// The text from the start of an earlier token to the end of the last one consumed.
  std::string_view text_since(Span first) const {
    return text_.substr(first.begin, last_span_.end - first.begin);
  }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_line_ends();
  void end_line();

  /// Consumes a word, which must start with the sigil if one is given. `what` describes it in the error
  /// message.
  std::string_view word(std::string_view what, std::string_view sigil = {});
  /// Consumes a word that must be one of the choices, and returns its index.
  size_t choice(std::string_view what, std::span<const std::string_view> choices);

  template <typename Integer>
  Integer integer(std::string_view prefix = {}) {
    const auto number =
        peek().starts_with(prefix) ? parse_number<Integer>(peek().substr(prefix.size())) : std::nullopt;
    if (!number) throw unexpected("a number");
    take();
    return *number;
  }

  Fault unexpected(std::string_view expected) const;

 private:
  void advance();

  std::string_view text_;
  Span span_;
  Span last_span_;
};

}  // namespace lanework::ir

#include "base/fault.h"

#include <algorithm>

#include "base/limits.h"

namespace lanework {
namespace {

constexpr size_t kLongestWord = 100;

}  // namespace

std::string Fault::clip(std::string_view text) {
  std::string clipped;
  size_t run = 0;
  bool dropping = false;
  for (const char c : text) {
    if (c == ' ' || c == '\'') {
      run = 0;
      dropping = false;
    }
    if (++run > kLongestWord && starts_code_point(c) && !dropping) {
      clipped += "...";
      dropping = true;
    }
    if (!dropping) clipped += c;
  }
  return clipped;
}

Fault&& Fault::suggest(std::string_view word, const Names& known) {
  const std::string_view meant = nearest_name(word, known);
  if (!meant.empty()) diagnostic.message += fmt::format("; did you mean '{}'?", meant);
  return std::move(*this);
}

Fault&& Fault::offer(std::string_view word, const Names& choices) {
  return nearest_name(word, choices).empty() ? note("expected {}", one_of(choices)) : suggest(word, choices);
}

std::string one_of(const Names& names) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 == names.size() ? " or " : ", ";
    text += names[i];
  }
  return text;
}

Names split(std::string_view text, char separator) {
  Names words;
  while (!text.empty()) {
    const size_t length = std::min(text.find(separator), text.size());
    if (length > 0) words.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return words;
}

Fault too_deep(Span span, std::string_view what) {
  return {span, "{} nest more than {} deep, which is the limit", what, limits::kNesting};
}

Nested::Nested(uint32_t& depth, Span span, std::string_view what) : depth_(depth) {
  if (depth == limits::kNesting) throw too_deep(span, what);
  ++depth;
}

}  // namespace lanework

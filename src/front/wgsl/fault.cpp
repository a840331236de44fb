#include "front/wgsl/fault.h"

#include <algorithm>
#include <numeric>

namespace lanework::wgsl {
namespace {

constexpr size_t kLongestWord = 100;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// The edits that turn one word into the other. Swapping neighbours is one edit, and case costs nothing.
size_t distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = previous[j - 1] + (lower(a[i - 1]) != lower(b[j - 1]));
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

/// Of names that are equally close, the first. Empty if none is close.
std::string_view nearest(std::string_view word, const Names& known) {
  std::string_view best;
  if (word.size() > kLongestWord) return best;
  size_t bound = word.size() / 3 + 1;
  for (const std::string_view name : known) {
    if (name.size() >= word.size() + bound || word.size() >= name.size() + bound) continue;
    if (const size_t edits = distance(word, name); edits < bound) {
      best = name;
      bound = edits;
    }
  }
  return best;
}

}  // namespace

std::string Fault::format(fmt::string_view text, fmt::format_args args) {
  std::string clipped;
  size_t run = 0;
  bool dropping = false;
  for (const char c : fmt::vformat(text, args)) {
    if (c == ' ' || c == '\'') {
      run = 0;
      dropping = false;
    }
    const bool starts_code_point = (c & 0xc0) != 0x80;
    if (++run > kLongestWord && starts_code_point && !dropping) {
      clipped += "...";
      dropping = true;
    }
    if (!dropping) clipped += c;
  }
  return clipped;
}

Fault&& Fault::suggest(std::string_view word, const Names& known) {
  const std::string_view meant = nearest(word, known);
  if (!meant.empty()) diagnostic.message += fmt::format("; did you mean '{}'?", meant);
  return std::move(*this);
}

Fault&& Fault::offer(std::string_view word, const Names& choices) {
  return nearest(word, choices).empty() ? note("expected {}", one_of(choices)) : suggest(word, choices);
}

std::string one_of(const Names& names) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 == names.size() ? " or " : ", ";
    text += names[i];
  }
  return text;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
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

Fault unsupported(Span span, std::string_view feature) {
  return {span, "the WGSL feature '{}' is not supported", feature};
}

}  // namespace lanework::wgsl

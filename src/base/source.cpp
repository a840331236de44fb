#include "base/source.h"

#include <algorithm>

namespace lanework {
namespace {

/// The length in bytes of the line break that `text` starts with, or 0. These are Unicode's mandatory breaks.
size_t line_break_at(std::string_view text) {
  if (text[0] >= ' ' && text[0] <= '~') return 0;
  for (const std::string_view mark : {"\r\n", "\n", "\r", "\v", "\f", "\u0085", "\u2028", "\u2029"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

}  // namespace

Source::Source(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {
  const auto size = static_cast<uint32_t>(text_.size());
  uint32_t begin = 0;
  for (uint32_t at = 0; at < size;) {
    const size_t length = line_break_at(this->text().substr(at));
    if (length == 0) {
      ++at;
      continue;
    }
    lines_.push_back({begin, at});
    begin = at += length;
  }
  lines_.push_back({begin, size});
}

uint32_t Source::line_of(uint32_t offset) const {
  return static_cast<uint32_t>(std::ranges::upper_bound(lines_, offset, {}, &Span::begin) - lines_.begin());
}

Position Source::position(uint32_t offset) const {
  const uint32_t number = line_of(offset);
  const std::string_view before = text({line(number).begin, offset});
  return {number, 1 + static_cast<uint32_t>(std::ranges::count_if(before, starts_code_point))};
}

}  // namespace lanework

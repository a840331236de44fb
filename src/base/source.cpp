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

size_t c_line_break_at(std::string_view text) {
  return text[0] == '\n' || text[0] == '\r' ? line_break_at(text) : 0;
}

std::vector<Span> split_lines(std::string_view text, size_t break_at(std::string_view)) {
  const auto size = static_cast<uint32_t>(text.size());
  std::vector<Span> lines;
  uint32_t begin = 0;
  for (uint32_t at = 0; at < size;) {
    const size_t length = break_at(text.substr(at));
    if (length == 0) {
      ++at;
      continue;
    }
    lines.push_back({begin, at});
    begin = at += length;
  }
  lines.push_back({begin, size});
  return lines;
}

}  // namespace

Source::Source(std::string name, std::string text)
    : text_(std::move(text)),
      provenance_{.own_bytes = static_cast<uint32_t>(text_.size()),
                  .files = {std::move(name)},
                  .stretches = {Provenance::Stretch()}},
      lines_(split_lines(text_, line_break_at)) {}

Source::Source(std::string text, Provenance provenance)
    : text_(std::move(text)),
      provenance_(std::move(provenance)),
      lines_(split_lines(text_, c_line_break_at)) {}

const Provenance::Stretch& Source::stretch_at(uint32_t offset) const {
  return *(std::ranges::upper_bound(provenance_.stretches, offset, {}, &Provenance::Stretch::begin) - 1);
}

uint32_t Source::line_of(uint32_t offset) const {
  return static_cast<uint32_t>(std::ranges::upper_bound(lines_, offset, {}, &Span::begin) - lines_.begin());
}

Position Source::position(uint32_t offset) const {
  const uint32_t number = line_of(offset);
  const std::string_view before = text({line(number).begin, offset});
  const Provenance::Stretch& stretch = stretch_at(offset);
  return {provenance_.files[stretch.file], stretch.first_line + number - line_of(stretch.begin),
          1 + static_cast<uint32_t>(std::ranges::count_if(before, starts_code_point))};
}

}  // namespace lanework

#include "base/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/source.h"

namespace lanework {
namespace {

/// Returns the case-insensitive edit distance, counting a swap of adjacent characters as one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); };
  std::vector<size_t> before(b.size() + 1), above(b.size() + 1), row(b.size() + 1);
  for (size_t j = 0; j <= b.size(); ++j) row[j] = j;
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(a[i - 1], b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest_name(std::string_view name, const std::vector<std::string_view>& known) {
  constexpr size_t kLongestName = 100;
  std::string_view best;
  if (name.size() > kLongestName) return best;
  size_t bound = name.size() / 3 + 1;
  for (const std::string_view candidate : known) {
    if (candidate.size() >= name.size() + bound || name.size() >= candidate.size() + bound) continue;
    if (const size_t distance = edit_distance(name, candidate); distance < bound) {
      best = candidate;
      bound = distance;
    }
  }
  return best;
}

std::string printable(std::string_view line, size_t most_columns) {
  std::string text;
  size_t columns = 0;
  for (const char byte : line.substr(0, line.find_last_not_of(" \t") + 1)) {
    if (starts_code_point(byte) && ++columns > most_columns) return text + "…";
    const bool is_control = static_cast<unsigned char>(byte) < ' ' || byte == '\x7f';
    text.append(byte == '\t' ? 4 : 1, is_control ? ' ' : byte);
  }
  return text;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 16;
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == kMostShown) return fmt::format("{} and {} more", text, names.size() - i);
    text += fmt::format("{}'{}'", i == 0 ? "" : i + 1 == names.size() ? " and " : ", ", names[i]);
  }
  return text;
}

std::string offer_choices(std::string_view name, const std::vector<std::string>& known,
                          std::string_view plural) {
  if (known.empty()) return fmt::format("there are no {}", plural);
  const std::string_view meant = nearest_name(name, {known.begin(), known.end()});
  if (!meant.empty()) return fmt::format("did you mean '{}'?", meant);
  if (known.size() == 1) return fmt::format("the only one is '{}'", known.front());
  return fmt::format("the {} are {}", plural, quoted_list(known));
}

bool equal_but_for_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

}  // namespace lanework

#include "runtime/cuda/assembler_bug.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

namespace lanework::cuda {
namespace {

/// Splits a line of PTX into its opcode, its destination and its sources.
std::vector<std::string_view> words_of(std::string_view line) {
  constexpr std::string_view kSeparators = " \t,;";
  std::vector<std::string_view> words;
  for (size_t at = line.find_first_not_of(kSeparators); at != std::string_view::npos;) {
    const size_t end = line.find_first_of(kSeparators, at);
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(kSeparators, end);
  }
  return words;
}

bool kernel_may_lose_a_complement(std::string_view ptx) {
  std::set<std::string_view> tested;
  std::set<std::string_view> in_bitwise;
  std::map<std::string_view, std::string_view> complements;
  while (!ptx.empty()) {
    const size_t length = std::min(ptx.find('\n'), ptx.size() - 1) + 1;
    const std::vector<std::string_view> words = words_of(ptx.substr(0, length - 1));
    ptx.remove_prefix(length);
    if (words.size() < 3) continue;
    const auto is = [&](std::string_view name) { return words[0].starts_with(name); };
    if (is("not.b")) complements[words[1]] = words[2];
    if (is("setp.eq") || is("setp.ne")) tested.insert(words.begin() + 2, words.end());
    if (is("and.b") || is("or.b") || is("xor.b")) in_bitwise.insert(words.begin() + 2, words.end());
  }
  return std::ranges::any_of(complements, [&](const auto& entry) {
    return in_bitwise.contains(entry.first) && tested.contains(entry.second);
  });
}

}  // namespace

// Check each kernel separately, since register numbers restart in each.
bool may_lose_a_complement(std::string_view ptx) {
  const size_t next = ptx.find(".entry", 1);
  if (kernel_may_lose_a_complement(ptx.substr(0, next))) return true;
  return next != std::string_view::npos && may_lose_a_complement(ptx.substr(next));
}

}  // namespace lanework::cuda

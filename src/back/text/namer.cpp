#include "back/text/namer.h"

#include <fmt/format.h>

namespace lanework::text {
namespace {

constexpr size_t kLongestStem = 64;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_alphanumeric(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// The hint's runs of ASCII letters and digits, joined by single underscores.
std::string stem_of(std::string_view hint) {
  std::string stem;
  for (const char c : hint.substr(0, kLongestStem)) {
    if (is_alphanumeric(c)) {
      stem += c;
    } else if (!stem.empty() && stem.back() != '_') {
      stem += '_';
    }
  }
  if (stem.ends_with('_')) stem.pop_back();
  return !stem.empty() && is_digit(stem.front()) ? "v" + stem : stem;
}

}  // namespace

std::string Namer::fresh(std::string_view hint) {
  std::string stem = stem_of(hint);
  if (stem.empty()) stem = fmt::format("v{}", ++unnamed_);

  const auto [entry, is_new] = last_suffix_.try_emplace(stem, 0);
  if (is_new && !is_reserved_(stem)) return stem;
  uint32_t& suffix = entry->second;
  // A number alone could turn one macro into another, as it would M_PI into M_PI_2.
  const std::string_view mark = stem.starts_with("M_") ? "_v" : "_";
  while (true) {
    std::string name = fmt::format("{}{}{}", stem, mark, ++suffix);
    if (last_suffix_.try_emplace(name, 0).second) return name;
  }
}

std::vector<std::string_view> words_of(std::string_view code) {
  std::vector<std::string_view> words;
  size_t begin = 0;
  for (size_t end = 0; end <= code.size(); ++end) {
    if (end < code.size() && (is_alphanumeric(code[end]) || code[end] == '_')) continue;
    if (end > begin) words.push_back(code.substr(begin, end - begin));
    begin = end + 1;
  }
  return words;
}

Words set_of(std::string_view list) {
  const std::vector<std::string_view> words = words_of(list);
  return {words.begin(), words.end()};
}

bool is_reserved_in_c(std::string_view name) {
  static const Words kWords = set_of(R"(
      alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
      co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype
      default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline
      int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
      reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
      template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
      virtual void volatile wchar_t while xor xor_eq
      _Alignas _Alignof _Atomic _BitInt _Bool _Complex _Decimal32 _Decimal64 _Decimal128 _Float16 _Float32 _Float64
      _Float128 _Generic _Imaginary _Noreturn _Pragma _Static_assert _Thread_local
      errno linux math_errhandling stderr stdin stdout unix)");
  return kWords.contains(name);
}

}  // namespace lanework::text

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace lanework::text {

/// Generates identifiers that stay close to the source's names. They are distinct and ASCII, begin with a
/// letter and contain no double underscore, so they are valid in every C-like language.
class Namer {
 public:
  /// Whether the target language reserves a name. It is not asked about a name that has been given a suffix.
  using IsReserved = bool (*)(std::string_view name);

  explicit Namer(IsReserved is_reserved) : is_reserved_(is_reserved) {}

  /// A new name, made from the hint. An empty hint gives v1, v2 and so on.
  std::string fresh(std::string_view hint);
  /// Reserves a name unchanged, or returns false if it is taken. The caller must ensure that the language
  /// allows it.
  bool claim(std::string_view name) { return last_suffix_.try_emplace(std::string(name), 0).second; }
  /// Lets a name be given out again, once its scope has ended.
  void release(const std::string& name) { last_suffix_.erase(name); }

 private:
  IsReserved is_reserved_;
  std::unordered_map<std::string, uint32_t> last_suffix_;  ///< Holds every name that was given out.
  uint32_t unnamed_ = 0;
};

/// The identifiers and numbers in a piece of code, in order.
std::vector<std::string_view> words_of(std::string_view code);

using Words = std::unordered_set<std::string_view>;
Words set_of(std::string_view list);

/// Whether a name is a keyword of C or C++, or a common macro in lower case.
bool is_reserved_in_c(std::string_view name);

}  // namespace lanework::text

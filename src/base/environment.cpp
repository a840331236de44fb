#include "base/environment.h"

#include <algorithm>
#include <cstdlib>

#include "lanework/error.h"

namespace lanework {

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<size_t> environment_choice(const char* name, const Names& words) {
  const std::optional<std::string> value = environment_variable(name);
  if (!value) return std::nullopt;
  if (const auto found = std::ranges::find(words, *value); found != words.end()) return found - words.begin();
  std::vector<std::string> quoted;
  for (const std::string_view word : words) quoted.push_back(fmt::format("'{}'", word));
  throw Error(Error::Kind::InvalidCall,
              fmt::format("{} must be {}, not '{}'", name, one_of({quoted.begin(), quoted.end()}), *value));
}

}  // namespace lanework

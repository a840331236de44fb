#include <fmt/format.h>

#include "base/parse_number.h"
#include "runtime/state.h"

namespace lanework {

Target::Target(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    name_ = text;
    return;
  }
  const auto group = parse_number<uint32_t>(text.substr(0, colon));
  const auto binding = parse_number<uint32_t>(text.substr(colon + 1));
  if (!group || !binding)
    runtime::refuse(fmt::format("'{}' is neither a variable's name nor GROUP:BINDING", text));
  place_ = {*group, *binding};
}

bool Target::matches(const Binding& binding) const {
  return place_ ? *place_ == std::array{binding.group, binding.binding} : name_ == binding.name;
}

std::string Target::to_string() const {
  return place_ ? fmt::format("{}:{}", (*place_)[0], (*place_)[1]) : name_;
}

}  // namespace lanework

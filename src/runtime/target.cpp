#include <fmt/core.h>

#include <charconv>

#include "runtime/state.h"

namespace lanework {
namespace {

bool parse(std::string_view text, uint32_t& number) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end;
}

}  // namespace

Target::Target(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    name_ = text;
    return;
  }
  auto& [group, binding] = place_.emplace();
  if (!parse(text.substr(0, colon), group) || !parse(text.substr(colon + 1), binding)) {
    runtime::refuse(fmt::format("'{}' is neither a variable's name nor GROUP:BINDING", text));
  }
}

bool Target::matches(const Binding& binding) const {
  return place_ ? *place_ == std::array{binding.group, binding.binding} : name_ == binding.name;
}

std::string Target::to_string() const {
  return place_ ? fmt::format("{}:{}", (*place_)[0], (*place_)[1]) : name_;
}

}  // namespace lanework

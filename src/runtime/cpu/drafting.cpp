#include "runtime/cpu/drafting.h"

#include <fmt/format.h>

#include <cstdlib>
#include <string_view>

#include "lanework/error.h"

namespace lanework::cpu {

Drafting::Drafting() {
  const char* given = std::getenv("LANEWORK_DRAFT");
  const std::string_view name = given ? given : "";
  when_ = name == "never" ? When::Never : name == "always" ? When::Always : When::InBursts;
  if (when_ == When::InBursts && !name.empty() && name != "burst") {
    throw Error(Error::Kind::InvalidCall,
                fmt::format("LANEWORK_DRAFT must be 'burst', 'never' or 'always', not '{}'", name));
  }
}

bool Drafting::takes_next() {
  constexpr std::chrono::milliseconds kBurst{500};
  if (when_ != When::InBursts) return when_ == When::Always;
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  const bool is_burst = now - latest_[0] < kBurst;
  latest_ = {latest_[1], now};
  return is_allowed_ && is_burst;
}

}  // namespace lanework::cpu

#include "runtime/cpu/drafting.h"

#include "base/environment.h"

namespace lanework::cpu {

Drafting::Drafting()
    : when_(environment_choice("LANEWORK_DRAFT", {"never", "burst", "always"}, When::InBursts)) {}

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

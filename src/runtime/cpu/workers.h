#pragma once

#include <cstdint>
#include <functional>

namespace lanework::cpu {

/// The cores that this process may use.
uint32_t core_count();

/// Calls `work` on up to `threads` threads, the caller's among them, and waits for all. Each call must take
/// work until none is left, since there may be only one: the pool serves one dispatch at a time.
void run_on_workers(uint32_t threads, const std::function<void()>& work);

/// Calls `work`, which must not throw, on a thread of its own if the caller's stack may lack `bytes`.
void run_with_stack(uint64_t bytes, const std::function<void()>& work);

}  // namespace lanework::cpu

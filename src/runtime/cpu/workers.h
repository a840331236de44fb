#pragma once

#include <cstdint>
#include <functional>

#include "runtime/cpu/cores.h"

namespace lanework::cpu {

/// Returns the most threads that a task started by the calling thread can use.
uint32_t worker_count();

/// A task must not throw. Each thread keeps its number from one call to the next, and the caller's is 0.
using Task = std::function<void(uint32_t thread)>;

/// Runs a task on the caller, and on each of `threads - 1` workers that starts before the caller finishes;
/// then waits for those. A worker may never start, so each run of the task must take work until none is left.
/// The pool serves one caller at a time; any other caller runs its task alone.
void run_on_workers(uint32_t threads, const Task& task);

/// Calls `first` on this thread and `second` on a new one, or after `first` if there is only one core.
/// Rethrows an exception from either.
void run_both(const std::function<void()>& first, const std::function<void()>& second);

/// Calls `work`, on a new thread if the caller's stack may not have `bytes` free.
void run_with_stack(uint64_t bytes, const std::function<void()>& work);

}  // namespace lanework::cpu

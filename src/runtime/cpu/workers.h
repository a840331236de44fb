#pragma once

#include <cstdint>
#include <functional>

#include "runtime/cpu/cores.h"

namespace lanework::cpu {

/// The most threads that a task of the calling thread can have.
uint32_t worker_count();

/// Must not throw. A number stays with its thread from one call to the next, and the caller's is 0.
using Task = std::function<void(uint32_t thread)>;

/// Runs a task on the caller, and on each of `threads - 1` workers that gets to it before the caller has
/// ended; then waits for those. So each run must take work until none is left. The pool serves one caller at
/// a time, and any other runs alone.
void run_on_workers(uint32_t threads, const Task& task);

/// Whether the last task ended so lately that workers are still awake, or worth waking for those to come.
bool are_tasks_frequent();

/// Calls `first` on this thread and `second` on a new one, if there is a core for it. Throws what either
/// does.
void run_both(const std::function<void()>& first, const std::function<void()>& second);

/// Calls `work`, which must not throw, on a thread of its own if the caller's stack may lack `bytes`.
void run_with_stack(uint64_t bytes, const std::function<void()>& work);

}  // namespace lanework::cpu

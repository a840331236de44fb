#include "runtime/cpu/workers.h"

#include <fmt/core.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "lanework/error.h"

namespace lanework::cpu {
namespace {

std::atomic<bool> is_busy = false;
pthreadpool_t pool = nullptr;

/// A child has none of its parent's threads, so it starts a pool of its own.
void forget_pool() {
  pool = nullptr;
  is_busy = false;
}

}  // namespace

uint32_t core_count() {
  static const uint32_t count = [] {
    cpu_set_t allowed;
    const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return std::max(
        is_known ? static_cast<uint32_t>(CPU_COUNT(&allowed)) : std::thread::hardware_concurrency(), 1U);
  }();
  return count;
}

void run_on_workers(uint32_t threads, const std::function<void()>& work) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_pool);
  if (is_busy.exchange(true)) return work();
  if (!pool) pool = pthreadpool_create(core_count());
  const auto task = [](void* context, size_t) { (*static_cast<const std::function<void()>*>(context))(); };
  // Workers sleep afterwards rather than spin, so that they do not fight another library's threads.
  pthreadpool_parallelize_1d(pool, task, const_cast<std::function<void()>*>(&work), threads,
                             PTHREADPOOL_FLAG_YIELD_WORKERS);
  is_busy = false;
}

void run_with_stack(uint64_t bytes, const std::function<void()>& work) {
  constexpr uint64_t kOrdinaryStack = 2 << 20;
  if (bytes <= kOrdinaryStack) return work();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes + kOrdinaryStack);
  const auto start = [](void* context) -> void* {
    (*static_cast<const std::function<void()>*>(context))();
    return nullptr;
  };
  pthread_t thread{};
  const int failure = pthread_create(&thread, &attributes, start, const_cast<std::function<void()>*>(&work));
  pthread_attr_destroy(&attributes);
  if (failure != 0) {
    throw Error(
        Error::Kind::Unavailable,
        fmt::format("cannot start a thread with the {} MiB of stack that the kernel needs", bytes >> 20));
  }
  pthread_join(thread, nullptr);
}

}  // namespace lanework::cpu

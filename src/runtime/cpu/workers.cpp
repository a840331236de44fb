#include "runtime/cpu/workers.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "lanework/error.h"
#include "runtime/cpu/openmp.h"
#include "runtime/cpu/schedule/schedule.h"

namespace lanework::cpu {
namespace {

/// Spin-waits for `is_done`, yielding the core to other threads. Returns false if it gives up.
template <typename IsDone>
bool spin_until(IsDone is_done) {
  if (is_done()) return true;
  const double end = now() + kSpinSeconds;
  while (now() < end) {
    std::this_thread::yield();
    if (is_done()) return true;
  }
  return false;
}

/// A pool thread, which never exits. Only the caller that currently holds the pool uses it.
class alignas(64) Worker {
 public:
  explicit Worker(uint32_t number) {
    std::thread thread([this, number] { serve(number); });
    // Name it from here, since the thread may be slow to start.
    pthread_setname_np(thread.native_handle(), "lanework");
    thread.detach();
  }

  void offer(const Task& task) {
    task_ = &task;
    if (state_.exchange(kOffered) == kAsleep) state_.notify_one();
  }

  /// Withdraws the task if the worker has not started it, and otherwise waits for it to finish.
  void finish() {
    if (change(kOffered, kIdle) || spin_until([&] { return state_ != kWorking; })) return;
    if (change(kWorking, kAwaited)) state_.wait(kAwaited);
  }

 private:
  enum State : uint32_t { kIdle, kAsleep, kOffered, kWorking, kAwaited };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  [[noreturn]] void serve(uint32_t number) {
    unpin_this_thread();
    while (true) {
      if (!spin_until([&] { return state_ == kOffered; }) && change(kIdle, kAsleep)) state_.wait(kAsleep);
      if (!change(kOffered, kWorking)) continue;
      (*task_)(number);
      if (state_.exchange(kIdle) == kAwaited) state_.notify_one();
    }
  }

  std::atomic<State> state_ = kIdle;
  const Task* task_ = nullptr;
};

class Pool {
 public:
  /// The pool is never destroyed, since its threads never exit. The child of a fork has none of the threads,
  /// so it gets a new pool.
  static Pool& shared() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void run(uint32_t threads, const Task& task) {
    if (is_busy_.exchange(true)) return task(0);
    const auto hired = ensure_workers(threads - 1);
    for (const auto& worker : hired) worker->offer(task);
    task(0);
    for (const auto& worker : hired) worker->finish();
    is_busy_ = false;
  }

 private:
  Pool() { workers_.reserve(core_count()); }

  std::span<const std::unique_ptr<Worker>> ensure_workers(size_t count) {
    try {
      while (workers_.size() < count) workers_.push_back(std::make_unique<Worker>(workers_.size() + 1));
    } catch (const std::exception&) {
      count = workers_.size();  // Carry on with fewer threads, which is only slower.
    }
    return std::span(workers_).first(count);
  }

  std::atomic<bool> is_busy_ = false;
  std::vector<std::unique_ptr<Worker>> workers_;
};

/// A thread that is joined on destruction. Unlike std::thread, it can be given a stack size.
class Thread {
 public:
  /// `work` must not throw.
  Thread(uint64_t stack_bytes, std::function<void()> work) : work_(std::move(work)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    const auto start = [](void* self) -> void* {
      unpin_this_thread();
      static_cast<Thread*>(self)->work_();
      return nullptr;
    };
    has_started_ = pthread_create(&thread_, &attributes, start, this) == 0;
    pthread_attr_destroy(&attributes);
  }
  Thread(const Thread&) = delete;
  ~Thread() {
    if (has_started_) pthread_join(thread_, nullptr);
  }

  bool has_started() const { return has_started_; }

 private:
  std::function<void()> work_;
  pthread_t thread_{};
  bool has_started_ = false;
};

/// Returns the OpenMP team's size, or 0 if it is too small to replace our pool, as when the program limits it
/// to one thread.
uint32_t size_of_usable_team() {
  const uint32_t size = openmp_team_size();
  return size > 1 && 2 * size >= core_count() ? size : 0;
}

}  // namespace

uint32_t worker_count() {
  const uint32_t team = size_of_usable_team();
  return team != 0 ? std::min(team, core_count()) : core_count();
}

void run_on_workers(uint32_t threads, const Task& task) {
  if (threads == 1) {
    task(0);
  } else if (size_of_usable_team() != 0) {
    run_on_openmp(threads, task);
  } else {
    Pool::shared().run(std::min(threads, core_count()), task);
  }
}

void run_both(const std::function<void()>& first, const std::function<void()>& second) {
  constexpr uint64_t kMainThreadsStack = 8 << 20;
  std::packaged_task<void()> task(second);
  {
    std::optional<Thread> thread;
    if (core_count() > 1) thread.emplace(kMainThreadsStack, std::ref(task));
    first();
    if (!thread || !thread->has_started()) task();
  }
  task.get_future().get();
}

void run_with_stack(uint64_t bytes, const std::function<void()>& work) {
  if (bytes <= kOrdinaryStack) return work();
  std::packaged_task<void()> task(work);
  if (Thread(bytes + kOrdinaryStack, std::ref(task)).has_started()) return task.get_future().get();
  throw Error(
      Error::Kind::Unavailable,
      fmt::format("cannot start a thread with the {} MiB of stack that the kernel needs", bytes >> 20));
}

}  // namespace lanework::cpu

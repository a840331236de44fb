#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace lanework::webgpu {

/// A thread pool that starts tasks in order. Its threads are detached and drain the queue after the Worker is
/// destroyed, so a task may hold the last reference to it.
class Worker {
 public:
  explicit Worker(uint32_t most_threads);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// The task must not throw.
  void post(std::function<void()> task);
  bool is_idle() const;
  /// Waits for the tasks that have been posted so far. From one of its own tasks, it returns at once.
  void wait_for_posted() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace lanework::webgpu

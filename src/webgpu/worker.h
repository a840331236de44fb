#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace lanework::webgpu {

/// Runs tasks in the background, starting them in order. Its threads end once it is gone and they have done
/// them all, so a task may own it.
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
  void catch_up() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace lanework::webgpu

// A compilation cannot be interrupted, so it runs on its own thread and the caller can stop waiting for it.
#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <system_error>
#include <thread>
#include <type_traits>

namespace lanework {

/// Runs work on another thread. The thread is detached if the result is never taken, so the work must own
/// everything that it uses. If no thread can be created, the constructor runs the work itself.
template <typename Work>
class Background {
 public:
  using Result = std::invoke_result_t<Work>;

  explicit Background(Work work) {
    const auto task = std::make_shared<std::packaged_task<Result()>>(std::move(work));
    result_ = task->get_future();
    try {
      thread_ = std::thread([task] { (*task)(); });
    } catch (const std::system_error&) {
      (*task)();
    }
  }
  Background(const Background&) = delete;
  ~Background() {
    if (thread_.joinable()) thread_.detach();
  }

  /// Waits up to 20 ms and returns whether the work is done, so that the caller can poll for cancellation.
  bool ends_soon() const {
    return result_.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
  }

  /// Joins the thread and returns the result. Joining lets the next thread reuse its stack and malloc arena.
  Result take() {
    if (thread_.joinable()) thread_.join();
    return result_.get();
  }

 private:
  std::future<Result> result_;
  std::thread thread_;
};

}  // namespace lanework

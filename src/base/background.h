// A compilation cannot be stopped, but whoever waits for it can give up.
#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <system_error>
#include <thread>
#include <type_traits>

namespace lanework {

/// Work on another thread, which is left to end alone if its result is never taken. So the work must own all
/// that it uses. If there is no thread to be had, the constructor does it.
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

  /// Waits for a moment at most, so that the caller can look for a reason to give up.
  bool ends_soon() const {
    return result_.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
  }

  /// The thread has ended when this returns, so the next one reuses its stack and its heap.
  Result take() {
    if (thread_.joinable()) thread_.join();
    return result_.get();
  }

 private:
  std::future<Result> result_;
  std::thread thread_;
};

}  // namespace lanework

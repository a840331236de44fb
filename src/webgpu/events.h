#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "webgpu/object.h"

namespace lanework::webgpu {

/// The futures whose callbacks have not run. Callbacks run with no lock held, so they may call anything.
struct Instance final : WGPUInstanceImpl, Counted {
 public:
  WGPUFuture promise(WGPUCallbackMode mode, std::function<void()> callback);
  /// Runs the callback now if its mode allows, or else when the program asks. Only the first time counts.
  void fulfil(WGPUFuture future);
  /// Its callback has run by the end of the caller's next `process_events`, whichever thread takes it.
  WGPUFuture fulfilled(WGPUCallbackMode mode, std::function<void()> callback);

  void process_events();
  WGPUWaitStatus wait_for_any(std::span<WGPUFutureWaitInfo> futures, uint64_t nanoseconds);

 private:
  struct Event {
    WGPUCallbackMode mode;
    std::function<void()> callback;  ///< Empty while it runs.
    bool is_fulfilled = false;
    std::thread::id expected_by;

    bool is_due() const { return is_fulfilled && callback; }
  };

  void deliver(uint64_t id, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint64_t, Event> events_;
  uint64_t last_id_ = 0;
};

}  // namespace lanework::webgpu

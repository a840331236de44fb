#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "webgpu/cancellation.h"
#include "webgpu/object.h"

namespace lanework::webgpu {

/// Tracks the futures whose callbacks have not run. Callbacks run with no lock held, so they may call
/// anything.
struct Instance final : WGPUInstanceImpl, Counted {
 public:
  /// Registers a future. If it is cancelled, `undo` runs instead of `callback`, and the application's
  /// callback gets a cancelled status.
  template <typename Info>
  WGPUFuture promise(const Info& info, std::function<void()> callback, std::function<void()> undo = nullptr) {
    return add({info.mode, std::move(callback), [info, undo] {
                  if (undo) undo();
                  call_back_as_cancelled(info);
                }});
  }
  /// Exempts a future from cancellation if its callback mode is spontaneous. This is for device loss, since a
  /// device may outlive its instance.
  void keep_if_spontaneous(WGPUFuture future);
  /// Marks a future as ready. A spontaneous callback runs now, and any other when the application polls or
  /// waits. Repeated calls do nothing.
  void fulfil(WGPUFuture future);
  /// Registers a future that is already ready. Its callback will have finished by the end of this thread's
  /// next `process_events`, even if another thread runs it.
  template <typename Info>
  WGPUFuture fulfilled(const Info& info, std::function<void()> callback,
                       std::function<void()> undo = nullptr) {
    return expect(promise(info, std::move(callback), std::move(undo)));
  }

  /// The application's handles are counted separately from internal references. Releasing the last one
  /// cancels every pending future, and every later one that is not spontaneous.
  void add_handle();
  void drop_handle();

  void process_events();
  WGPUWaitStatus wait_for_any(std::span<WGPUFutureWaitInfo> futures, uint64_t nanoseconds);

 private:
  struct Event {
    WGPUCallbackMode mode;
    std::function<void()> callback;      ///< Empty while it runs.
    std::function<void()> cancellation;  ///< Empty if it is never cancelled.
    bool is_fulfilled = false;
    std::thread::id expected_by;

    bool is_spontaneous() const {
      return mode != WGPUCallbackMode_WaitAnyOnly && mode != WGPUCallbackMode_AllowProcessEvents;
    }
    bool is_due() const { return is_fulfilled && callback; }
  };

  WGPUFuture add(Event event);
  WGPUFuture expect(WGPUFuture future);
  void deliver(uint64_t id, std::unique_lock<std::mutex>& lock, bool is_cancelled = false);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint64_t, Event> events_;
  uint64_t last_id_ = 0;
  uint32_t handles_ = 1;
};

}  // namespace lanework::webgpu

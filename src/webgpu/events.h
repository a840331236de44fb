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

/// The futures whose callbacks have not run. Callbacks run with no lock held, so they may call anything.
struct Instance final : WGPUInstanceImpl, Counted {
 public:
  /// If the future is cancelled, `undo` runs in place of `callback`, and the program's is told so.
  template <typename Info>
  WGPUFuture promise(const Info& info, std::function<void()> callback, std::function<void()> undo = nullptr) {
    return add({info.mode, std::move(callback), [info, undo] {
                  if (undo) undo();
                  call_back_as_cancelled(info);
                }});
  }
  /// For the loss of a device, which may outlive the instance. It is cancelled only if the program would
  /// have to ask for it.
  void keep_if_spontaneous(WGPUFuture future);
  /// Runs the callback now if its mode allows, or else when the program asks. Only the first time counts.
  void fulfil(WGPUFuture future);
  /// Its callback has run by the end of the caller's next `process_events`, whichever thread takes it.
  template <typename Info>
  WGPUFuture fulfilled(const Info& info, std::function<void()> callback,
                       std::function<void()> undo = nullptr) {
    return expect(promise(info, std::move(callback), std::move(undo)));
  }

  /// The program's handles are counted apart. With the last, every future that is pending is cancelled; and
  /// so is each later one that the program would have to ask for.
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

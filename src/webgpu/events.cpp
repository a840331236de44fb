#include "webgpu/events.h"

#include <algorithm>
#include <chrono>

namespace lanework::webgpu {
namespace {

thread_local uint32_t callbacks_running = 0;

}  // namespace

WGPUFuture Instance::add(Event event) {
  const std::lock_guard lock(mutex_);
  events_.emplace(++last_id_, std::move(event));
  return {last_id_};
}

void Instance::fulfil(WGPUFuture future) {
  const Ref<Instance> self(this);
  std::unique_lock lock(mutex_);
  const auto found = events_.find(future.id);
  if (found == events_.end() || std::exchange(found->second.is_fulfilled, true)) return;
  if (found->second.is_spontaneous()) return deliver(future.id, lock);
  if (handles_ == 0) return deliver(future.id, lock, /*is_cancelled=*/true);
  changed_.notify_all();
}

WGPUFuture Instance::expect(WGPUFuture future) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = events_.find(future.id);
    if (found != events_.end() && found->second.mode == WGPUCallbackMode_AllowProcessEvents)
      found->second.expected_by = std::this_thread::get_id();
  }
  fulfil(future);
  return future;
}

void Instance::keep_if_spontaneous(WGPUFuture future) {
  const std::lock_guard lock(mutex_);
  const auto found = events_.find(future.id);
  if (found != events_.end() && found->second.is_spontaneous()) found->second.cancellation = nullptr;
}

void Instance::add_handle() {
  const std::lock_guard lock(mutex_);
  ++handles_;
  retain();
}

void Instance::drop_handle() {
  if (std::unique_lock lock(mutex_); --handles_ == 0) {
    const uint64_t last = last_id_;
    for (auto next = events_.begin(); next != events_.end() && next->first <= last;) {
      const uint64_t id = next->first;
      if (next->second.cancellation) {
        next->second.is_fulfilled = true;
        deliver(id, lock, /*is_cancelled=*/true);
      }
      next = events_.upper_bound(id);
    }
  }
  release();
}

void Instance::deliver(uint64_t id, std::unique_lock<std::mutex>& lock, bool is_cancelled) {
  // Destroy both with no lock held, since they may hold the last reference to a device.
  std::function<void()> callback = std::exchange(events_.at(id).callback, nullptr);
  std::function<void()> cancellation = std::exchange(events_.at(id).cancellation, nullptr);
  lock.unlock();
  ++callbacks_running;
  is_cancelled ? cancellation() : callback();
  --callbacks_running;
  callback = nullptr;
  cancellation = nullptr;
  lock.lock();
  events_.erase(id);
  changed_.notify_all();
}

void Instance::process_events() {
  const Ref<Instance> self(this);
  std::unique_lock lock(mutex_);
  // Futures that the callbacks themselves create are left for the next call.
  const uint64_t last = last_id_;
  for (auto next = events_.begin(); next != events_.end() && next->first <= last;) {
    const uint64_t id = next->first;
    const Event& event = next->second;
    if (event.is_due() && event.mode != WGPUCallbackMode_WaitAnyOnly) {
      deliver(id, lock);
    } else if (event.expected_by == std::this_thread::get_id() && callbacks_running == 0) {
      // Wait for the other thread that is running it. Never wait inside a callback, which could deadlock.
      changed_.wait(lock, [&] { return !events_.contains(id); });
    }
    next = events_.upper_bound(id);
  }
}

WGPUWaitStatus Instance::wait_for_any(std::span<WGPUFutureWaitInfo> futures, uint64_t nanoseconds) {
  constexpr uint64_t kLongestWait = uint64_t{1} << 60;  // Longer waits could overflow the clock.
  if (futures.empty()) return WGPUWaitStatus_Success;
  const Ref<Instance> self(this);
  std::unique_lock lock(mutex_);
  const auto is_unknown = [&](const auto& info) { return info.future.id == 0 || info.future.id > last_id_; };
  if (std::ranges::any_of(futures, is_unknown)) return WGPUWaitStatus_Error;

  const auto is_over = [&](const WGPUFutureWaitInfo& info) {
    const auto found = events_.find(info.future.id);
    return found == events_.end() || found->second.is_due();
  };
  const bool is_any_over =
      changed_.wait_for(lock, std::chrono::nanoseconds(std::min(nanoseconds, kLongestWait)),
                        [&] { return std::ranges::any_of(futures, is_over); });
  for (WGPUFutureWaitInfo& info : futures) {
    info.completed = is_over(info);
    if (info.completed && events_.contains(info.future.id)) deliver(info.future.id, lock);
  }
  return is_any_over ? WGPUWaitStatus_Success : WGPUWaitStatus_TimedOut;
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUInstance wgpuCreateInstance(const WGPUInstanceDescriptor* descriptor) {
  for (size_t i = 0; descriptor && i < descriptor->requiredFeatureCount; ++i) {
    if (!wgpuHasInstanceFeature(descriptor->requiredFeatures[i])) return nullptr;
  }
  return new Instance;
}

void wgpuInstanceProcessEvents(WGPUInstance instance) { of(instance)->process_events(); }

WGPUWaitStatus wgpuInstanceWaitAny(WGPUInstance instance, size_t count, WGPUFutureWaitInfo* futures,
                                   uint64_t nanoseconds) {
  return of(instance)->wait_for_any({futures, count}, nanoseconds);
}

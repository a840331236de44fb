#include "webgpu/device.h"

#include <cstdio>
#include <ranges>

#include "base/process_exit.h"
#include "webgpu/shutdown.h"
#include "webgpu/wgpu_native.h"

namespace lanework::webgpu {

Refusal current_refusal() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const std::bad_alloc&) {
    return {"out of memory", WGPUErrorType_OutOfMemory};
  } catch (const std::exception& error) {
    return {error.what(), WGPUErrorType_Internal};
  }
}

Device::Lock::~Lock() {
  const std::vector<std::function<void()>> callbacks = std::exchange(device_->deferred_, {});
  device_->mutex_.unlock();
  for (const auto& callback : callbacks) callback();
}

Device::Device(Adapter& parent, const WGPUDeviceDescriptor& descriptor)
    : adapter(&parent),
      capabilities(Capabilities::granted(descriptor)),
      acts_as_wgpu_native(is_for_wgpu_native(descriptor)),
      queue(parent.settings.is_watched() ? queue_that_exit_awaits() : std::make_shared<Worker>(1)),
      on_error_(descriptor.uncapturedErrorCallbackInfo) {
  loss_->info = descriptor.deviceLostCallbackInfo;
  loss_->device = this;
  lost_future = instance().promise(loss_->info, [loss = loss_, tells_only_faults = acts_as_wgpu_native] {
    if (tells_only_faults && loss->reason == WGPUDeviceLostReason_Destroyed) return;
    WGPUDevice device = loss->device;
    call_back(loss->info, &device, loss->reason, view_of(loss->message));
  });
  instance().keep_if_spontaneous(lost_future);
}

void Device::require_usable(const Child* object, std::string_view kind) const {
  require(object, "a {} is needed, but none is given", kind);
  require(object->device.get() == this, "{} belongs to another device", *object);
  require(object->is_valid, "{} is invalid, because of an earlier error", *object);
}

void Device::raise(std::string_view call, const Refusal& refusal) {
  if (is_lost_) return;
  std::string message = fmt::format("{}: {}", call, refusal.message);
  if (const auto stack = scopes_.find(std::this_thread::get_id()); stack != scopes_.end()) {
    for (Scope& scope : stack->second | std::views::reverse) {
      if (scope.type != refusal.type) continue;
      if (!scope.message) scope.message = std::move(message);
      return;
    }
  }
  after_unlocking([handle = WGPUDevice{this}, info = on_error_, type = refusal.type, message] {
    if (!info.callback) fmt::print(stderr, "lanework: {}\n", message);
    call_back(info, &handle, type, view_of(message));
  });
}

void Device::enqueue(std::function<void()> task) {
  queue->post([self = Ref<Device>(this), work = std::move(task)] {
    try {
      if (!self->is_cancelled) work();
    } catch (...) {
      if (self->is_cancelled.exchange(true)) return;
      // During exit it may be too late for callbacks, but mapping the unfinished results must still fail.
      if (is_exiting()) return self->is_lost_.store(true);
      const std::string message = current_refusal().message;
      // Print the reason, since many applications never ask why their device was lost.
      fmt::print(stderr, "lanework: the device is lost: {}\n", message);
      self->lose(WGPUDeviceLostReason_Unknown, message);
    }
  });
}

void Device::fulfil_in_order(WGPUFuture future) {
  queue->post([events = adapter->instance, future] { events->fulfil(future); });
}

void Device::push_scope(WGPUErrorFilter filter) {
  const Lock lock(*this);
  std::vector<Scope>& stack = scopes_[std::this_thread::get_id()];
  stack.push_back({filter == WGPUErrorFilter_Validation    ? WGPUErrorType_Validation
                   : filter == WGPUErrorFilter_OutOfMemory ? WGPUErrorType_OutOfMemory
                                                           : WGPUErrorType_Internal});
}

WGPUFuture Device::pop_scope(const WGPUPopErrorScopeCallbackInfo& info) {
  WGPUPopErrorScopeStatus status = WGPUPopErrorScopeStatus_Success;
  Scope scope{WGPUErrorType_NoError};
  const std::thread::id thread = std::this_thread::get_id();
  if (const Lock lock(*this); scopes_.contains(thread)) {
    std::vector<Scope>& stack = scopes_[thread];
    if (stack.back().message && !is_lost_) scope = std::move(stack.back());
    stack.pop_back();
    if (stack.empty()) scopes_.erase(thread);
  } else if (!is_lost_) {
    status = WGPUPopErrorScopeStatus_Error;
    scope.message = "popErrorScope: no error scope is open";
  }
  return instance().fulfilled(
      info, [=] { call_back(info, status, scope.type, view_of(scope.message.value_or(""))); });
}

void Device::lose(WGPUDeviceLostReason reason, std::string message) {
  if (is_lost_.exchange(true)) return;
  // Cancel the work, since nothing can read its results, unless it is being checked or dumped. Leave a GPU
  // alone: it cannot be stopped, and would refuse all other work until the cancelled dispatch ended.
  if (!adapter->settings.is_watched() && backend().is_on_host()) is_cancelled = true;
  loss_->reason = reason;
  loss_->message = std::move(message);
  instance().fulfil(lost_future);
}

void Device::add_handle() {
  ++handles_;
  retain();
}

void Device::drop_handle() {
  if (--handles_ == 0) {
    loss_->device = nullptr;
    lose(WGPUDeviceLostReason_Destroyed, "the device was released");
  }
  release();
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

void wgpuDeviceDestroy(WGPUDevice device) {
  of(device)->lose(WGPUDeviceLostReason_Destroyed, "the device was destroyed");
}
WGPUFuture wgpuDeviceGetLostFuture(WGPUDevice device) { return of(device)->lost_future; }

void wgpuDevicePushErrorScope(WGPUDevice device, WGPUErrorFilter filter) { of(device)->push_scope(filter); }
WGPUFuture wgpuDevicePopErrorScope(WGPUDevice device, WGPUPopErrorScopeCallbackInfo info) {
  return of(device)->pop_scope(info);
}

WGPUStatus wgpuDeviceGetAdapterInfo(WGPUDevice device, WGPUAdapterInfo* info) {
  return of(device)->adapter->report(*info);
}
WGPUStatus wgpuDeviceGetLimits(WGPUDevice device, WGPULimits* limits) {
  return of(device)->capabilities.report(*limits);
}
void wgpuDeviceGetFeatures(WGPUDevice device, WGPUSupportedFeatures* features) {
  of(device)->capabilities.report(*features);
}
WGPUBool wgpuDeviceHasFeature(WGPUDevice device, WGPUFeatureName feature) {
  return of(device)->capabilities.has(feature);
}

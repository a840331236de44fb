// A call is validated on its caller's thread, under the device's lock. Work then runs on the queue's own
// thread, and kernels are compiled on others.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "webgpu/adapter.h"
#include "webgpu/capabilities.h"
#include "webgpu/worker.h"

namespace lanework::webgpu {

struct Child;

/// The refusal that the exception being handled amounts to.
Refusal current_refusal();

struct Device final : WGPUDeviceImpl, WGPUQueueImpl, Counted {
 public:
  /// When it ends, it does what was put off while it was held.
  class Lock {
   public:
    explicit Lock(Device& device) : device_(&device) { device.mutex_.lock(); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    Ref<Device> device_;
  };

  Device(Adapter& parent, const WGPUDeviceDescriptor& descriptor);

  Instance& instance() const { return *adapter->instance; }
  runtime::Backend& backend() const { return *adapter->backend; }
  const WGPULimits& limits() const { return capabilities.limits; }
  bool is_lost() const { return is_lost_; }

  /// Does a call's work under the lock. What that throws becomes an error of the device.
  template <typename Work>
  void attempt(std::string_view call, Work&& work) {
    const Lock lock(*this);
    try {
      work();
    } catch (...) {
      raise(call, current_refusal());
    }
  }

  /// An object for the program, which is valid unless `fill` throws.
  template <typename Object, typename Fill>
  Object* create(std::string_view call, std::string_view label, Fill&& fill) {
    auto* object = new Object(*this, label);
    attempt(call, [&] {
      fill(*object);
      object->is_valid = true;
    });
    return object;
  }

  /// Throws a Refusal unless the object is there, valid and of this device.
  template <typename Object>
  Object& usable(Object* object) const {
    require_usable(object, Object::kKind);
    return *object;
  }

  // These need the lock.
  void raise(std::string_view call, const Refusal& refusal);
  void after_unlocking(std::function<void()> callback) { put_off_.push_back(std::move(callback)); }
  /// Runs a task after all before it. If it throws, the device is lost.
  void enqueue(std::function<void()> task);
  /// Fulfils a future once the work so far has ended.
  void fulfil_in_order(WGPUFuture future);

  void push_scope(WGPUErrorFilter filter);
  WGPUFuture pop_scope(const WGPUPopErrorScopeCallbackInfo& info);
  void lose(WGPUDeviceLostReason reason, std::string message);
  /// The program's handles are counted apart, since the device is destroyed with the last of them.
  void add_handle();
  void drop_handle();

  const Ref<Adapter> adapter;
  const Capabilities capabilities;
  const bool acts_as_wgpu_native;  ///< See `is_for_wgpu_native`.
  const std::shared_ptr<Worker> queue;
  std::atomic<bool> is_cancelled = false;  ///< Stops the dispatch that is running, and skips the rest.
  WGPUFuture lost_future{};

 private:
  struct Scope {
    WGPUErrorType type;
    std::optional<std::string> message;
  };
  /// Shared with the future's callback, which may outlive the device.
  struct Loss {
    WGPUDeviceLostCallbackInfo info{};
    std::atomic<WGPUDevice> device = nullptr;  ///< Null once the program has no handle.
    WGPUDeviceLostReason reason = WGPUDeviceLostReason_Unknown;
    std::string message;
  };

  void require_usable(const Child* object, std::string_view kind) const;

  std::mutex mutex_;
  std::vector<std::function<void()>> put_off_;
  std::map<std::thread::id, std::vector<Scope>> scopes_;  ///< No stack is empty.
  WGPUUncapturedErrorCallbackInfo on_error_;
  const std::shared_ptr<Loss> loss_ = std::make_shared<Loss>();
  std::atomic<bool> is_lost_ = false;
  std::atomic<uint32_t> handles_ = 1;
};

/// What a device makes. Once made it changes only under the device's lock.
struct Child : Counted {
  Child(Device& owner, std::string_view name, std::string_view what)
      : device(&owner), label(name), kind(what) {}

  const Ref<Device> device;
  std::string label;
  const std::string_view kind;
  bool is_valid = false;
};

/// The base of `Object`, whose handle points to `Impl` and which messages call `Object::kKind`.
template <typename Object, typename Impl>
struct ChildAs : Impl, Child {
  ChildAs(Device& owner, std::string_view name) : Child(owner, name, Object::kKind) {}
};

}  // namespace lanework::webgpu

/// As "the buffer 'weights'".
template <std::derived_from<lanework::webgpu::Child> Object>
struct fmt::formatter<Object, char> : fmt::formatter<fmt::string_view> {
  auto format(const Object& object, fmt::format_context& context) const {
    return object.label.empty() ? fmt::format_to(context.out(), "the {}", object.kind)
                                : fmt::format_to(context.out(), "the {} '{}'", object.kind, object.label);
  }
};

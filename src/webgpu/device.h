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

/// Converts the exception that is being handled to a Refusal.
Refusal current_refusal();

struct Device final : WGPUDeviceImpl, WGPUQueueImpl, Counted {
 public:
  /// Holds the device's mutex. After unlocking, it runs the callbacks deferred by `after_unlocking`.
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

  /// Runs an API call's work under the lock, and raises any exception as a WebGPU error on the device.
  template <typename Work>
  void attempt(std::string_view call, Work&& work) {
    const Lock lock(*this);
    try {
      work();
    } catch (...) {
      raise(call, current_refusal());
    }
  }

  /// Creates an object for the application. It is marked valid unless `fill` throws.
  template <typename Object, typename Fill>
  Object* create(std::string_view call, std::string_view label, Fill&& fill) {
    auto* object = new Object(*this, label);
    attempt(call, [&] {
      fill(*object);
      object->is_valid = true;
    });
    return object;
  }

  /// Throws a Refusal unless the object is non-null, valid and owned by this device.
  template <typename Object>
  Object& usable(Object* object) const {
    require_usable(object, Object::kKind);
    return *object;
  }

  // These need the lock.
  void raise(std::string_view call, const Refusal& refusal);
  void after_unlocking(std::function<void()> callback) { deferred_.push_back(std::move(callback)); }
  /// Queues a task to run after all earlier ones. If it throws, the device is lost.
  void enqueue(std::function<void()> task);
  /// Fulfils a future once the work so far has ended.
  void fulfil_in_order(WGPUFuture future);

  void push_scope(WGPUErrorFilter filter);
  WGPUFuture pop_scope(const WGPUPopErrorScopeCallbackInfo& info);
  void lose(WGPUDeviceLostReason reason, std::string message);
  /// The application's handles are counted separately from internal references, since releasing the last one
  /// destroys the device.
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
    std::atomic<WGPUDevice> device = nullptr;  ///< Null once the application has released its last handle.
    WGPUDeviceLostReason reason = WGPUDeviceLostReason_Unknown;
    std::string message;
  };

  void require_usable(const Child* object, std::string_view kind) const;

  std::mutex mutex_;
  std::vector<std::function<void()>> deferred_;
  /// Each thread's error scopes. Empty stacks are erased.
  std::map<std::thread::id, std::vector<Scope>> scopes_;
  WGPUUncapturedErrorCallbackInfo on_error_;
  const std::shared_ptr<Loss> loss_ = std::make_shared<Loss>();
  std::atomic<bool> is_lost_ = false;
  std::atomic<uint32_t> handles_ = 1;
};

/// The base of all objects that a device creates. After creation they change only under the device's lock.
struct Child : Counted {
  Child(Device& owner, std::string_view name, std::string_view what)
      : device(&owner), label(name), kind(what) {}

  const Ref<Device> device;
  std::string label;
  const std::string_view kind;
  bool is_valid = false;
};

/// The CRTP base of `Object`. `Impl` is the struct that its handle points to, and `Object::kKind` names it in
/// messages.
template <typename Object, typename Impl>
struct ChildAs : Impl, Child {
  ChildAs(Device& owner, std::string_view name) : Child(owner, name, Object::kKind) {}
};

}  // namespace lanework::webgpu

/// Formats an object as "the buffer 'weights'".
template <std::derived_from<lanework::webgpu::Child> Object>
struct fmt::formatter<Object, char> : fmt::formatter<fmt::string_view> {
  auto format(const Object& object, fmt::format_context& context) const {
    return object.label.empty() ? fmt::format_to(context.out(), "the {}", object.kind)
                                : fmt::format_to(context.out(), "the {} '{}'", object.kind, object.label);
  }
};

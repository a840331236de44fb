#include "runtime/cuda/context.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace lanework::cuda {
namespace {

/// Older GPUs cannot synchronise a subset of a warp's lanes.
constexpr int kOldestCapability = 70;
constexpr int kOldestForNvrtc13 = 75;

int first_device(const Driver& driver) {
  int device = 0;
  driver.check(driver.get_device(&device, 0), "find a GPU");
  return device;
}

}  // namespace

Context& Context::get() {
  // Never destroyed: buffers and kernels with static lifetimes may outlive any destructor.
  static Context& context = *new Context();
  return context;
}

Context::Context()
    : driver_(Driver::get()),
      device_(first_device(driver_)),
      capability_(find_capability()),
      multiprocessors_(attribute(DeviceAttribute::Multiprocessors)),
      cache_bytes_(attribute(DeviceAttribute::CacheBytes)),
      shared_bytes_(attribute(DeviceAttribute::MostSharedBytes)),
      has_memory_pools_(attribute(DeviceAttribute::HasMemoryPools) != 0),
      nvrtc_(capability_ < kOldestForNvrtc13 ? Nvrtc::kOldestMajor : driver_.version / 1000) {
  driver_.check(driver_.retain_primary_context(&handle_, device_), "open the GPU");
}

Context::Use::Use(const Driver& driver, ContextHandle handle) : driver_(driver) {
  driver_.check(driver_.push_context(handle), "use the GPU");
  driver_.exchange_capture_mode(&capture_mode_);
}

Context::Use::Use(Context& context) : Use(context.driver_, context.handle_) {
  if (!context.settle()) {
    throw Error(Error::Kind::Unavailable,
                "the GPU is still running a kernel that was cancelled; only the end of the process stops it");
  }
}

Context::Use::~Use() {
  driver_.exchange_capture_mode(&capture_mode_);
  ContextHandle popped = nullptr;
  driver_.pop_context(&popped);
}

std::string Context::description() const {
  std::array<char, 256> name{};
  size_t bytes = 0;
  driver_.check(driver_.get_device_name(name.data(), name.size() - 1, device_), "name the GPU");
  driver_.check(driver_.get_device_memory(&bytes, device_), "size the GPU's memory");
  return fmt::format("{}, sm_{}, {} multiprocessors, {} GiB, NVRTC {}", name.data(), capability_,
                     multiprocessors_, bytes >> 30, nvrtc_.version());
}

void Context::release(std::function<void()> free) noexcept {
  try {
    const Use use(*this);
    free();
  } catch (const Error&) {
    const std::lock_guard lock(mutex_);
    deferred_frees_.push_back(std::move(free));
  }
}

std::unique_ptr<Timer> Context::borrow_timer() {
  const std::lock_guard lock(mutex_);
  if (idle_timers_.empty()) return std::make_unique<Timer>(driver_);
  std::unique_ptr<Timer> timer = std::move(idle_timers_.back());
  idle_timers_.pop_back();
  return timer;
}

void Context::give_back(std::unique_ptr<Timer> timer) {
  const std::lock_guard lock(mutex_);
  idle_timers_.push_back(std::move(timer));
}

void Context::abandon(std::unique_ptr<Timer> timer) {
  const std::lock_guard lock(mutex_);
  abandoned_.push_back(std::move(timer));
}

int Context::attribute(DeviceAttribute which) const {
  int value = 0;
  driver_.check(driver_.get_device_attribute(&value, which, device_), "describe the GPU");
  return value;
}

int Context::find_capability() const {
  const int major = attribute(DeviceAttribute::CapabilityMajor);
  const int minor = attribute(DeviceAttribute::CapabilityMinor);
  if (major * 10 + minor >= kOldestCapability) return major * 10 + minor;
  throw Error(Error::Kind::Unavailable,
              fmt::format("the GPU has compute capability {}.{}, but 7.0 or later is needed", major, minor));
}

bool Context::settle() {
  const std::lock_guard lock(mutex_);
  for (; !abandoned_.empty(); abandoned_.pop_back()) {
    if (!abandoned_.back()->ended()) return false;
    idle_timers_.push_back(std::move(abandoned_.back()));
  }
  for (const auto& free : deferred_frees_) free();
  deferred_frees_.clear();
  return true;
}

}  // namespace lanework::cuda

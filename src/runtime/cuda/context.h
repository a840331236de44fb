#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/cuda/driver.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/timer.h"

namespace lanework::cuda {

/// The first visible GPU and its primary context, which is shared with other users of CUDA in the process. It
/// is initialised once and never released, since initialising takes a third of a second.
class Context {
 public:
  /// Throws an Unavailable error that says what is missing.
  static Context& get();

  /// A guard that makes the context current on this thread. Throws if a cancelled kernel is still running. It
  /// also relaxes the capture mode, so the thread may allocate, free and synchronise without invalidating a
  /// graph capture.
  class Use {
   public:
    explicit Use(Context& context);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

   private:
    /// The public constructor delegates to this one, so that the destructor runs even if it then throws.
    Use(const Driver& driver, ContextHandle handle);

    const Driver& driver_;
    CaptureMode capture_mode_ = CaptureMode::Relaxed;
  };

  const Driver& driver() const { return driver_; }
  const Nvrtc& nvrtc() const { return nvrtc_; }
  int ordinal() const { return device_; }
  /// The compute capability, such as 90 for 9.0.
  int capability() const { return capability_; }
  uint32_t multiprocessors() const { return multiprocessors_; }
  /// The size of the L2 cache.
  uint64_t cache_bytes() const { return cache_bytes_; }
  /// The most shared memory that a block can have.
  uint64_t shared_bytes() const { return shared_bytes_; }
  bool has_memory_pools() const { return has_memory_pools_; }
  std::string description() const;

  /// Frees a GPU resource by calling `free`. That is deferred while a cancelled kernel is running, since the
  /// driver would wait for the kernel first, perhaps for ever.
  void release(std::function<void()> free) noexcept;

  std::unique_ptr<Timer> borrow_timer();
  void give_back(std::unique_ptr<Timer> timer);
  /// Takes back the timer of cancelled work, which may still be running: a GPU cannot be told to stop.
  void abandon(std::unique_ptr<Timer> timer);

 private:
  Context();

  int attribute(DeviceAttribute which) const;
  /// Throws if the GPU is too old.
  int find_capability() const;
  /// Returns false if abandoned work is still running. Otherwise runs the deferred frees and returns true.
  bool settle();

  const Driver& driver_;
  const int device_;
  const int capability_;
  const uint32_t multiprocessors_;
  const uint64_t cache_bytes_;
  const uint64_t shared_bytes_;
  const bool has_memory_pools_;
  const Nvrtc nvrtc_;
  ContextHandle handle_ = nullptr;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Timer>> idle_timers_;
  std::vector<std::unique_ptr<Timer>> abandoned_;
  std::vector<std::function<void()>> deferred_frees_;
};

}  // namespace lanework::cuda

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

/// The first visible GPU and its primary context, which other users of CUDA in the process share. It is
/// started once and never stopped, since starting takes a third of a second.
class Context {
 public:
  /// Throws an Unavailable error that says what is missing.
  static Context& get();

  /// Makes the context this thread's current one while it lives. Throws if a cancelled kernel still runs.
  /// Meanwhile the thread may allocate, free and wait without spoiling a graph that is being captured.
  class Use {
   public:
    explicit Use(Context& context);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

   private:
    /// Once this has run, the destructor does too, even if the other constructor throws.
    Use(const Driver& driver, ContextHandle handle);

    const Driver& driver_;
    CaptureMode capture_mode_ = CaptureMode::Relaxed;
  };

  const Driver& driver() const { return driver_; }
  const Nvrtc& nvrtc() const { return nvrtc_; }
  int ordinal() const { return device_; }
  /// Such as 90.
  int capability() const { return capability_; }
  uint32_t multiprocessors() const { return multiprocessors_; }
  bool has_memory_pools() const { return has_memory_pools_; }
  std::string description() const;

  /// Frees something on the GPU. The driver would wait for a cancelled kernel first, perhaps for ever, so
  /// while one runs this is put off.
  void release(std::function<void()> free) noexcept;

  std::unique_ptr<Timer> borrow_timer();
  void give_back(std::unique_ptr<Timer> timer);
  /// Gives back the timer of work that was cancelled. No GPU can be told to stop it.
  void abandon(std::unique_ptr<Timer> timer);

 private:
  Context();

  int attribute(DeviceAttribute which) const;
  /// Throws if the GPU is too old.
  int find_capability() const;
  /// False while abandoned work runs; else it does what was put off.
  bool settle();

  const Driver& driver_;
  const int device_;
  const int capability_;
  const uint32_t multiprocessors_;
  const bool has_memory_pools_;
  const Nvrtc nvrtc_;
  ContextHandle handle_ = nullptr;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Timer>> idle_timers_;
  std::vector<std::unique_ptr<Timer>> abandoned_;
  std::vector<std::function<void()>> put_off_;
};

}  // namespace lanework::cuda

// How the workgroups of a dispatch are dealt to threads. Ahead-of-time objects hold the code in this folder
// too, so it throws nothing, and calls nothing outside headers but the C library.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "back/llvm/abi.h"
#include "runtime/bound_buffer.h"
#include "runtime/cpu/schedule/bands.h"
#include "runtime/cpu/schedule/shares.h"

namespace lanework::cpu {

/// The bytes of stack that any thread is assumed to have free.
constexpr uint64_t kOrdinaryStack = 2 << 20;

/// How long an idle thread spin-waits before it sleeps. This covers the gap between back-to-back dispatches,
/// and is a few times the cost of waking a thread.
constexpr double kSpinSeconds = 200e-6;

/// Seconds on a monotonic clock.
double now();

/// An estimate of a workgroup's running time, which decides how many threads a dispatch gets. It is the
/// lesser of the last two measurements, since an interrupt may have inflated either.
class WorkgroupTimeEstimate {
 public:
  double seconds() const {
    return std::min(last_.load(std::memory_order_relaxed), before_.load(std::memory_order_relaxed));
  }
  void note(double seconds) {
    before_.store(last_.load(std::memory_order_relaxed), std::memory_order_relaxed);
    last_.store(seconds, std::memory_order_relaxed);
  }

 private:
  std::atomic<double> last_ = 1;
  std::atomic<double> before_ = 1;
};

/// Part of one row of the grid, in groups of `KernelLayout::most_merged` workgroups.
struct Run {
  uint64_t first;
  uint64_t end;
  uint64_t y;
  uint64_t z;

  /// Calls one version of a kernel on these workgroups, and returns what it does.
  bool call(llvm::KernelFunction* version, const llvm::KernelLayout& layout,
            const llvm::KernelArguments& arguments, std::byte* scratch) const;
};

/// One dispatch. It decides how many threads run, and which workgroups each takes with which version.
class Schedule {
 public:
  /// A kernel's versions, as one thread calls them.
  class Code {
   public:
    /// Returns false if its precondition does not hold.
    virtual bool run_usual(const llvm::KernelArguments& arguments, const Run& run) = 0;
    virtual void run_general(const llvm::KernelArguments& arguments, const Run& run) = 0;

   protected:
    ~Code() = default;
  };

  class Threads {
   public:
    /// Calls `schedule.work` with the number 0, and with any of the others below `count`. Returns after them
    /// all.
    virtual void run(Schedule& schedule, uint32_t count) = 0;

   protected:
    ~Threads() = default;
  };

  /// `layout` is the usual version's. Only if `may_pause` can `run_until` be relied on to return early.
  Schedule(const llvm::KernelLayout& layout, const llvm::KernelArguments& arguments, size_t buffer_count,
           Threads& threads, uint32_t most_threads, WorkgroupTimeEstimate& pace, bool may_pause = false);

  /// If the dispatch is predicted to be short, gives it a while on fewer threads.
  void try_fewer_threads();
  /// Runs on all threads until no work is left, or until a time.
  void run_until(double deadline = kNever);
  bool is_any_left() const { return shares_.is_any_left() && !is_cancelled(); }

  /// Does one thread's part. Any thread can finish the dispatch alone.
  void work(uint32_t thread, Code& code);

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  bool is_cancelled() const { return *static_cast<const std::atomic<bool>*>(arguments_.cancelled); }
  uint64_t workgroups_in(double seconds) const;
  uint64_t band_width(uint32_t most_threads) const;
  uint32_t threads_worthwhile() const;
  uint64_t least_chunk() const;
  void run_on(uint32_t count, double deadline);

  const llvm::KernelLayout& layout_;
  const llvm::KernelArguments arguments_;
  const std::span<const runtime::BoundBuffer> buffers_;
  Threads& threads_;
  WorkgroupTimeEstimate& pace_;
  const uint64_t width_;
  const uint64_t total_;
  const Bands bands_;
  const uint32_t most_threads_;
  const uint32_t first_threads_;
  uint32_t running_threads_ = 0;
  double deadline_ = kNever;
  Shares shares_;
};

}  // namespace lanework::cpu

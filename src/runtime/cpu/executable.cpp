#include "runtime/cpu/executable.h"

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <exception>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "runtime/cpu/bands.h"
#include "runtime/cpu/privatized_reductions.h"
#include "runtime/cpu/shares.h"
#include "runtime/cpu/workers.h"

namespace lanework::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// The least work that justifies a separate chunk, or another thread.
constexpr double kLeastSeconds = 4e-6;
/// The least work that justifies waking a sleeping thread.
constexpr double kSecondsWorthWaking = 30e-6;
/// A dispatch that started on fewer threads, as it was predicted to be short, gets them all after this time.
constexpr std::chrono::microseconds kRampUpDelay{100};
/// The deadline is checked between chunks, so there must be enough of them to notice a misprediction early.
constexpr uint64_t kMinChunksPerThread = 8;

static_assert(sizeof(runtime::BoundBuffer) == 16 && offsetof(runtime::BoundBuffer, size) == 8,
              "kernels read these");

/// Sets IEEE 754's default rounding and subnormals for its lifetime, whatever the calling program has set.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
#ifdef __x86_64__
  // Kernels use no x87, whose state is ten times slower to save.
  DefaultFloatingPoint() { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultFloatingPoint() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

std::byte* thread_scratch(uint64_t size) {
  thread_local std::unique_ptr<runtime::Memory> memory;
  thread_local uint64_t capacity = 0;
  if (capacity < size) {
    memory = runtime::allocate_on_host(size);
    capacity = size;
  }
  // For tests: fresh memory is zero, which would hide a read of uninitialised memory.
  static const bool kPoisons = std::getenv("LANEWORK_POISON") != nullptr;
  if (kPoisons) std::memset(memory->address(), 0x7B, size);
  return static_cast<std::byte*>(memory->address());
}

uint32_t most_threads(const runtime::Dispatch& dispatch) {
  return std::min(dispatch.threads == 0 ? UINT32_MAX : dispatch.threads, worker_count());
}

uint64_t band_width(uint64_t width, const llvm::Strips& strips, const runtime::Dispatch& dispatch) {
  if (strips.slot == llvm::Strips::kNone || dispatch.workgroups[1] == 1) return width;
  // Usually each plane reads its own part of the buffer, and threads can take whole planes.
  const uint64_t planes = dispatch.workgroups[2];
  const uint64_t bands =
      count_bands(strips, dispatch.buffers[strips.slot].size / planes, dispatch.workgroups[0],
                  (most_threads(dispatch) + planes - 1) / planes, band_bytes_on_host());
  return (width + bands - 1) / bands;
}

/// The (merged) workgroups of one dispatch.
class Grid {
 public:
  Grid(llvm::KernelFunction* function, const llvm::KernelLayout& layout, const runtime::Dispatch& dispatch)
      : function_(function),
        layout_(layout),
        cancelled_(*dispatch.cancelled),
        buffers_(dispatch.buffers),
        arguments_{dispatch.cancelled,
                   dispatch.buffers.data(),
                   {dispatch.workgroups[0], dispatch.workgroups[1], dispatch.workgroups[2]}},
        width_((dispatch.workgroups[0] + layout.merged_workgroups - 1) / layout.merged_workgroups),
        bands_(width_, dispatch.workgroups[1], band_width(width_, layout.strips, dispatch)) {}

  uint64_t total() const { return width_ * arguments_.workgroups[1] * arguments_.workgroups[2]; }

  /// Runs chunks on this thread until none is left or the deadline passes. Returns how many workgroups it
  /// ran.
  uint64_t work(Shares& shares, uint32_t share, std::optional<Clock::time_point> until) const {
    std::byte* scratch = thread_scratch(layout_.variable_bytes + layout_.kept_bytes);
    const PrivatizedReductions reductions(
        layout_.reductions, buffers_,
        std::min<uint64_t>(total(), UINT32_MAX) * layout_.invocations / core_count());
    llvm::KernelArguments arguments = arguments_;
    reductions.bind(arguments);
    uint64_t done = 0;
    const auto take_chunks = [&] {
      const DefaultFloatingPoint floating_point;
      while (const std::optional<Shares::Chunk> chunk = shares.take(share)) {
        run(arguments, *chunk, scratch);
        done += chunk->end - chunk->first;
        if (cancelled_ || (until && Clock::now() > *until)) break;
      }
    };
    run_with_stack(layout_.stack_bytes, std::cref(take_chunks));
    reductions.merge();
    return done;
  }

 private:
  void run(const llvm::KernelArguments& arguments, Shares::Chunk chunk, std::byte* scratch) const {
    while (chunk.first < chunk.end && !cancelled_) {
      const auto [x, y, z, to_edge] = bands_.run_from(chunk.first);
      const uint64_t count = std::min(chunk.end - chunk.first, to_edge);
      function_(&arguments, scratch, scratch + layout_.variable_bytes, x, x + count, y, z);
      chunk.first += count;
    }
  }

  llvm::KernelFunction* function_;
  const llvm::KernelLayout& layout_;
  const std::atomic<bool>& cancelled_;
  std::span<const runtime::BoundBuffer> buffers_;
  llvm::KernelArguments arguments_;
  uint64_t width_;
  Bands bands_;
};

/// Runs a grid on `threads` threads, and records the calling thread's time per workgroup.
void run_in_parallel(const Grid& grid, Shares& shares, uint32_t threads,
                     std::optional<Clock::time_point> until, WorkgroupTimeEstimate& pace) {
  std::exception_ptr failure;
  std::atomic_flag has_failed;
  const auto task = [&](uint32_t thread) {
    try {
      const Clock::time_point start = Clock::now();
      const uint64_t done = grid.work(shares, thread, until);
      const std::chrono::duration<double> took = Clock::now() - start;
      // Subtract the threading overhead, or a tiny dispatch that ran in parallel once would always seem worth
      // it.
      const double seconds = std::max(took.count() - (threads > 1 ? kLeastSeconds : 0), 0.0);
      if (thread == 0 && done != 0) pace.note(seconds / static_cast<double>(done));
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  };
  run_on_workers(threads, std::cref(task));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

Executable::Executable(const CompiledKernel& kernel)
    : general_code_(kernel.general_code.empty()
                        ? nullptr
                        : std::make_unique<LoadedCode>(kernel.general_code, llvm::kGeneralSymbol)),
      code_(kernel.code, llvm::kKernelSymbol, general_code_.get()),
      layout_(kernel.layout) {}

runtime::Outcome Executable::run(const runtime::Dispatch& dispatch) const {
  const Grid grid(reinterpret_cast<llvm::KernelFunction*>(code_.entry()), layout_, dispatch);
  const uint64_t total = grid.total();
  const auto allowed = static_cast<uint32_t>(std::min<uint64_t>(most_threads(dispatch), total));

  const auto workgroups_in = [&](double seconds) {
    return static_cast<uint64_t>(seconds / (pace_.seconds() + 1e-12)) + 1;
  };
  const uint64_t least_share = workgroups_in(are_tasks_frequent() ? kLeastSeconds : kSecondsWorthWaking);
  // Start all threads if workgroups may spin-wait: ramping up could deadlock.
  const auto threads = layout_.may_wait != 0
                           ? allowed
                           : static_cast<uint32_t>(std::clamp<uint64_t>(total / least_share, 1, allowed));
  const uint64_t least_chunk =
      std::min(workgroups_in(kLeastSeconds), total / (threads * kMinChunksPerThread) + 1);

  Shares shares(total, threads, allowed == 1 ? total : least_chunk);
  if (threads < allowed) run_in_parallel(grid, shares, threads, Clock::now() + kRampUpDelay, pace_);
  if (shares.is_any_left() && !*dispatch.cancelled)
    run_in_parallel(grid, shares, allowed, std::nullopt, pace_);
  return {.finished = !*dispatch.cancelled};
}

}  // namespace lanework::cpu

#include "runtime/cpu/executable.h"

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <cstddef>
#include <mutex>

#include "runtime/cpu/workers.h"

namespace lanework::cpu {
namespace {

using Clock = std::chrono::steady_clock;

// Waking the pool takes about as long as this.
constexpr double kSecondsWorthSharing = 100e-6;
// Enough for threads to finish together, and few enough for each to stream through memory.
constexpr uint64_t kChunksAThread = 16;

static_assert(sizeof(runtime::BoundBuffer) == 16 && offsetof(runtime::BoundBuffer, size) == 8,
              "kernels read these");

/// Subnormals and rounding as IEEE 754 has them, whatever the calling program has set.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

std::byte* thread_scratch(uint64_t size) {
  thread_local std::unique_ptr<runtime::Memory> memory;
  thread_local uint64_t capacity = 0;
  if (capacity < size) {
    memory = runtime::allocate_on_host(size);
    capacity = size;
  }
  return static_cast<std::byte*>(memory->address());
}

/// The workgroups of one dispatch, numbered along x first, which threads take in chunks.
class Work {
 public:
  Work(llvm::KernelFunction* function, const llvm::KernelLayout& layout, const runtime::Dispatch& dispatch,
       uint32_t threads)
      : function_(function),
        layout_(layout),
        cancelled_(*dispatch.cancelled),
        arguments_{dispatch.cancelled,
                   dispatch.buffers.data(),
                   {dispatch.workgroups[0], dispatch.workgroups[1], dispatch.workgroups[2]}},
        width_((dispatch.workgroups[0] + layout.merged_workgroups - 1) / layout.merged_workgroups) {
    // No dispatch gets as far as 2^62 workgroups.
    const uint64_t rows = uint64_t{dispatch.workgroups[1]} * dispatch.workgroups[2];
    total_ = std::min(rows, (uint64_t{1} << 62) / width_) * width_;
    chunk_ = std::max<uint64_t>(total_ / (threads * kChunksAThread), 1);
  }

  uint64_t total() const { return total_; }
  bool is_left() const { return next_ < total_ && !cancelled_; }

  /// Takes chunks for as long as `go_on()`.
  template <typename GoOn>
  void take(GoOn go_on) {
    std::byte* scratch = thread_scratch(layout_.variable_bytes + layout_.kept_bytes);
    const auto take_chunks = [&] {
      const DefaultFloatingPoint floating_point;
      do {
        const uint64_t first = next_.fetch_add(chunk_, std::memory_order_relaxed);
        run(first, std::min(first + chunk_, total_), scratch);
      } while (is_left() && go_on());
    };
    run_with_stack(layout_.stack_bytes, std::cref(take_chunks));
  }

 private:
  void run(uint64_t first, uint64_t end, std::byte* scratch) const {
    while (first < end && !cancelled_) {
      const uint64_t row = first / width_;
      const uint64_t x = first % width_;
      const uint64_t count = std::min(end - first, width_ - x);
      function_(&arguments_, scratch, scratch + layout_.variable_bytes, x, x + count,
                row % arguments_.workgroups[1], row / arguments_.workgroups[1]);
      first += count;
    }
  }

  llvm::KernelFunction* function_;
  const llvm::KernelLayout& layout_;
  const std::atomic<bool>& cancelled_;
  llvm::KernelArguments arguments_;
  uint64_t width_;
  uint64_t total_;
  uint64_t chunk_;
  std::atomic<uint64_t> next_ = 0;
};

void share(Work& work, uint32_t threads) {
  std::exception_ptr failure;
  std::once_flag first_failure;
  run_on_workers(threads, [&] {
    try {
      work.take([] { return true; });
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

Executable::Executable(std::string_view object, llvm::KernelLayout layout)
    : code_(object, llvm::kKernelSymbol), layout_(layout) {}

runtime::Outcome Executable::run(const runtime::Dispatch& dispatch) const {
  const uint32_t threads = dispatch.threads == 0 ? core_count() : std::min(dispatch.threads, core_count());
  Work work(reinterpret_cast<llvm::KernelFunction*>(code_.entry()), layout_, dispatch, threads);
  const auto total = static_cast<double>(work.total());
  const Clock::time_point start = Clock::now();
  const auto seconds = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };

  // What looks small starts on the caller, and is shared after all if it proves not to be.
  if (threads == 1 || work.total() == 1 || seconds_a_workgroup_ * total < kSecondsWorthSharing) {
    work.take([&] { return threads == 1 || seconds() < kSecondsWorthSharing; });
  }
  if (work.is_left()) share(work, static_cast<uint32_t>(std::min<uint64_t>(threads, work.total())));
  seconds_a_workgroup_ = static_cast<float>(seconds() / total);
  return {.finished = !*dispatch.cancelled};
}

}  // namespace lanework::cpu

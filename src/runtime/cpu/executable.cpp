#include "runtime/cpu/executable.h"

#include <algorithm>
#include <bit>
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

static_assert(sizeof(runtime::BoundBuffer) == 24 && offsetof(runtime::BoundBuffer, size) == 8 &&
                  offsetof(runtime::BoundBuffer, slack) == 16,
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

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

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

/// The workgroups of one dispatch, in groups of `most_merged`. The choice may change while no thread works.
class Grid {
 public:
  Grid(Versions& versions, const Versions::Choice& choice, const runtime::Dispatch& dispatch)
      : versions_(versions),
        choice_(choice),
        cancelled_(*dispatch.cancelled),
        buffers_(dispatch.buffers),
        arguments_{dispatch.cancelled,
                   dispatch.buffers.data(),
                   {dispatch.workgroups[0], dispatch.workgroups[1], dispatch.workgroups[2]}},
        width_((dispatch.workgroups[0] + layout().most_merged - 1) / layout().most_merged),
        bands_(width_, dispatch.workgroups[1], band_width(width_, layout().strips, dispatch)) {}

  uint64_t total() const { return width_ * arguments_.workgroups[1] * arguments_.workgroups[2]; }
  bool had_edges() const { return fallback_.load(std::memory_order_relaxed) != nullptr; }
  /// How long the dispatch waited for its general version.
  double seconds_stalled() const { return seconds_stalled_; }

  /// Runs chunks on this thread until none is left or the deadline passes. Returns how many workgroups it
  /// ran.
  uint64_t work(Shares& shares, uint32_t share, std::optional<Clock::time_point> until) const {
    const uint64_t invocations = layout().invocations * layout().most_merged / layout().merged_workgroups;
    const PrivatizedReductions reductions(
        layout().reductions, buffers_, std::min<uint64_t>(total(), UINT32_MAX) * invocations / core_count());
    llvm::KernelArguments arguments = arguments_;
    reductions.bind(arguments);
    uint64_t done = 0;
    const auto take_chunks = [&] {
      const DefaultFloatingPoint floating_point;
      while (const std::optional<Shares::Chunk> chunk = shares.take(share)) {
        for (uint64_t next = chunk->first; next < chunk->end && !cancelled_;) {
          const auto [x, y, z, to_edge] = bands_.run_from(next);
          const uint64_t count = std::min(chunk->end - next, to_edge);
          run_row(arguments, {x, x + count, y, z});
          next += count;
        }
        done += chunk->end - chunk->first;
        if (cancelled_ || (until && Clock::now() > *until)) break;
      }
    };
    run_with_stack(layout().stack_bytes, std::cref(take_chunks));
    reductions.merge();
    return done;
  }

 private:
  struct Run {
    uint64_t first;
    uint64_t end;
    uint64_t y;
    uint64_t z;
  };

  const llvm::KernelLayout& layout() const { return choice_.usual->layout; }

  /// Offers the usual version a run of workgroups, and halves it until that is taken. If a single one is
  /// refused, the general version gets a run whose length doubles with each refusal in a row, so that a
  /// precondition which never holds costs little.
  void run_row(const llvm::KernelArguments& arguments, Run row) const {
    for (uint64_t offer = UINT32_MAX, skip = 1; row.first != row.end;) {
      Run run = row;
      offer = std::min(offer, row.end - row.first);
      run.end = row.first + offer;
      if (call(*choice_.usual, arguments, run)) {
        row.first = run.end;
        skip = 1;
      } else if ((offer /= 2) == 0) {
        row.first = run.end = std::min(row.first + skip, row.end);
        run_general(arguments, run);
        offer = UINT32_MAX;
        skip *= 2;
      }
    }
  }

  void run_general(const llvm::KernelArguments& arguments, Run run) const {
    const Version* general = fallback_.load(std::memory_order_acquire);
    if (!general) {
      const Clock::time_point start = Clock::now();
      general = choice_.fallback ? choice_.fallback : &versions_.shared_fallback();
      if (!fallback_.exchange(general)) seconds_stalled_ = seconds_since(start);
    }
    if (general->layout.stack_bytes <= std::max(layout().stack_bytes, kOrdinaryStack))
      return static_cast<void>(call(*general, arguments, run));
    run_with_stack(general->layout.stack_bytes, [&] {
      const DefaultFloatingPoint floating_point;
      call(*general, arguments, run);
    });
  }

  static bool call(const Version& version, const llvm::KernelArguments& arguments, Run run) {
    const llvm::KernelLayout& layout = version.layout;
    const int merging = std::countr_zero(layout.merged_workgroups);
    const auto own = [&](uint64_t x) {
      const uint64_t workgroups = std::min<uint64_t>(x * layout.most_merged, arguments.workgroups[0]);
      return (workgroups + layout.merged_workgroups - 1) >> merging;
    };
    std::byte* scratch = thread_scratch(layout.variable_bytes + layout.kept_bytes);
    return version.function()(&arguments, scratch, scratch + layout.variable_bytes, own(run.first),
                              own(run.end), run.y, run.z);
  }

  Versions& versions_;
  const Versions::Choice& choice_;
  const std::atomic<bool>& cancelled_;
  std::span<const runtime::BoundBuffer> buffers_;
  llvm::KernelArguments arguments_;
  uint64_t width_;
  Bands bands_;
  mutable std::atomic<const Version*> fallback_ = nullptr;
  mutable std::atomic<double> seconds_stalled_ = 0;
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
      // Subtract the threading overhead, or a tiny dispatch that ran in parallel once would always seem worth
      // it.
      const double seconds = std::max(seconds_since(start) - (threads > 1 ? kLeastSeconds : 0), 0.0);
      if (thread == 0 && done != 0) pace.note(seconds / static_cast<double>(done));
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  };
  run_on_workers(threads, std::cref(task));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

runtime::Outcome Executable::run(const runtime::Dispatch& dispatch) const {
  Versions::Choice choice = versions_->choose(dispatch.buffers);
  const bool is_draft = choice.usual->is_draft;
  const Clock::time_point start = choice.family || is_draft ? Clock::now() : Clock::time_point();
  WorkgroupTimeEstimate& pace = *choice.pace;
  const Grid grid(*versions_, choice, dispatch);
  const uint64_t total = grid.total();
  const auto allowed = static_cast<uint32_t>(std::min<uint64_t>(most_threads(dispatch), total));

  const auto workgroups_in = [&](double seconds) {
    return static_cast<uint64_t>(seconds / (pace.seconds() + 1e-12)) + 1;
  };
  const uint64_t least_share = workgroups_in(are_tasks_frequent() ? kLeastSeconds : kSecondsWorthWaking);
  // Start all threads if workgroups may spin-wait: ramping up could deadlock.
  const auto threads = choice.usual->layout.may_wait != 0
                           ? allowed
                           : static_cast<uint32_t>(std::clamp<uint64_t>(total / least_share, 1, allowed));
  const uint64_t least_chunk =
      std::min(workgroups_in(kLeastSeconds), total / (threads * kMinChunksPerThread) + 1);

  Shares shares(total, threads, allowed == 1 && !is_draft ? total : least_chunk);
  const auto is_any_left = [&] { return shares.is_any_left() && !*dispatch.cancelled; };
  if (threads < allowed) run_in_parallel(grid, shares, threads, Clock::now() + kRampUpDelay, pace);
  double seconds_stalled = 0;
  if (is_draft) {
    const std::chrono::duration<double> left(versions_->seconds_left_for_draft());
    if (is_any_left() && left.count() > 0)
      run_in_parallel(grid, shares, allowed, start + std::chrono::ceil<Clock::duration>(left), pace);
    versions_->note_draft(seconds_since(start));
    if (is_any_left()) {
      const Clock::time_point stall = Clock::now();
      choice.usual = &versions_->shared_usual();
      seconds_stalled = seconds_since(stall);
    }
  }
  if (is_any_left()) run_in_parallel(grid, shares, allowed, std::nullopt, pace);

  seconds_stalled += grid.seconds_stalled();
  runtime::Outcome outcome{.finished = !*dispatch.cancelled, .stalled_ms = seconds_stalled * 1e3};
  if (choice.family) {
    outcome.is_warming_up =
        versions_->note(*choice.family, seconds_since(start) - seconds_stalled, grid.had_edges() || is_draft);
  }
  return outcome;
}

}  // namespace lanework::cpu

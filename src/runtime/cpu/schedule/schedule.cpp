#include "runtime/cpu/schedule/schedule.h"

#include <bit>
#include <ctime>

#include "runtime/cpu/schedule/privatized_reductions.h"
#include "runtime/cpu/schedule/processor.h"

namespace lanework::cpu {
namespace {

/// The least work that justifies a separate chunk, or another thread.
constexpr double kLeastSeconds = 4e-6;
/// The least work that justifies waking a sleeping thread.
constexpr double kSecondsWorthWaking = 30e-6;
/// A dispatch that started on fewer threads, as it was predicted to be short, gets them all after this time.
constexpr double kRampUpSeconds = 100e-6;
/// The deadline is checked between chunks, so there must be enough of them to notice a misprediction early.
constexpr uint64_t kMinChunksPerThread = 8;

static_assert(sizeof(runtime::BoundBuffer) == 24 && offsetof(runtime::BoundBuffer, size) == 8 &&
                  offsetof(runtime::BoundBuffer, slack) == 16,
              "kernels read these");

/// When threads last worked. If that was a moment ago, they are awake, or worth waking for what is to follow.
std::atomic<double> last_end = 0;

/// Offers the usual version a run of workgroups, and halves it until that is taken. If a single one is
/// refused, the general version gets a run whose length doubles with each refusal in a row, so that a
/// precondition which never holds costs little.
void run_row(Schedule::Code& code, const llvm::KernelArguments& arguments, Run row) {
  for (uint64_t offer = UINT32_MAX, skip = 1; row.first != row.end;) {
    Run run = row;
    offer = std::min(offer, row.end - row.first);
    run.end = row.first + offer;
    if (code.run_usual(arguments, run)) {
      row.first = run.end;
      skip = 1;
    } else if ((offer /= 2) == 0) {
      row.first = run.end = std::min(row.first + skip, row.end);
      code.run_general(arguments, run);
      offer = UINT32_MAX;
      skip *= 2;
    }
  }
}

}  // namespace

double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

bool Run::call(llvm::KernelFunction* version, const llvm::KernelLayout& layout,
               const llvm::KernelArguments& arguments, std::byte* scratch) const {
  const int merging = std::countr_zero(layout.merged_workgroups);
  const auto own = [&](uint64_t x) {
    const uint64_t workgroups = std::min<uint64_t>(x * layout.most_merged, arguments.workgroups[0]);
    return (workgroups + layout.merged_workgroups - 1) >> merging;
  };
  return version(&arguments, scratch, scratch + layout.variable_bytes, own(first), own(end), y, z);
}

Schedule::Schedule(const llvm::KernelLayout& layout, const llvm::KernelArguments& arguments,
                   size_t buffer_count, Threads& threads, uint32_t most_threads, WorkgroupTimeEstimate& pace,
                   bool may_pause)
    : layout_(layout),
      arguments_(arguments),
      buffers_(static_cast<const runtime::BoundBuffer*>(arguments.buffers), buffer_count),
      threads_(threads),
      pace_(pace),
      width_((arguments.workgroups[0] + layout.most_merged - 1) / layout.most_merged),
      total_(width_ * arguments.workgroups[1] * arguments.workgroups[2]),
      bands_(width_, arguments.workgroups[1], band_width(most_threads)),
      most_threads_(std::min<uint64_t>(most_threads, total_)),
      first_threads_(threads_worthwhile()),
      shares_(total_, first_threads_, most_threads_ == 1 && !may_pause ? total_ : least_chunk()) {}

uint64_t Schedule::workgroups_in(double seconds) const {
  return static_cast<uint64_t>(seconds / (pace_.seconds() + 1e-12)) + 1;
}

uint64_t Schedule::band_width(uint32_t most_threads) const {
  const auto [columns, rows, planes] = arguments_.workgroups;
  const llvm::Strips& strips = layout_.strips;
  if (strips.slot == llvm::Strips::kNone || rows == 1) return width_;
  // Usually each plane reads its own part of the buffer, and threads can take whole planes.
  const uint64_t bands = count_bands(strips, buffers_[strips.slot].size / planes, columns,
                                     (uint64_t{most_threads} + planes - 1) / planes, band_bytes_on_host());
  return (width_ + bands - 1) / bands;
}

uint32_t Schedule::threads_worthwhile() const {
  // Start all threads if workgroups may spin-wait: ramping up could deadlock.
  if (layout_.may_wait != 0 || most_threads_ == 1) return most_threads_;
  const bool are_awake = now() - last_end.load(std::memory_order_relaxed) < kSpinSeconds;
  const uint64_t least_share = workgroups_in(are_awake ? kLeastSeconds : kSecondsWorthWaking);
  return std::clamp<uint64_t>(total_ / least_share, 1, most_threads_);
}

uint64_t Schedule::least_chunk() const {
  return std::min(workgroups_in(kLeastSeconds), total_ / (first_threads_ * kMinChunksPerThread) + 1);
}

void Schedule::try_fewer_threads() {
  if (first_threads_ < most_threads_) run_on(first_threads_, now() + kRampUpSeconds);
}

void Schedule::run_until(double deadline) {
  if (is_any_left()) run_on(most_threads_, deadline);
}

void Schedule::run_on(uint32_t count, double deadline) {
  running_threads_ = count;
  deadline_ = deadline;
  threads_.run(*this, count);
  last_end.store(now(), std::memory_order_relaxed);
}

void Schedule::work(uint32_t thread, Code& code) {
  const DefaultFloatingPoint floating_point;
  const double start = now();
  const uint64_t invocations = layout_.invocations * layout_.most_merged / layout_.merged_workgroups;
  const PrivatizedReductions reductions(layout_.reductions, buffers_,
                                        std::min<uint64_t>(total_, UINT32_MAX) * invocations / most_threads_);
  llvm::KernelArguments arguments = arguments_;
  reductions.bind(arguments);
  uint64_t done = 0;
  for (uint32_t share = thread; const std::optional<Shares::Chunk> chunk = shares_.take(share);) {
    for (uint64_t next = chunk->first; next < chunk->end && !is_cancelled();) {
      const auto [x, y, z, to_edge] = bands_.run_from(next);
      const uint64_t count = std::min(chunk->end - next, to_edge);
      run_row(code, arguments, {x, x + count, y, z});
      next += count;
    }
    done += chunk->end - chunk->first;
    if (is_cancelled() || (deadline_ != kNever && now() > deadline_)) break;
  }
  reductions.merge();
  if (thread != 0 || done == 0) return;
  // Subtract the threading overhead, or a tiny dispatch that ran in parallel once would always seem worth it.
  const double seconds = now() - start - (running_threads_ > 1 ? kLeastSeconds : 0);
  pace_.note(std::max(seconds, 0.0) / static_cast<double>(done));
}

}  // namespace lanework::cpu

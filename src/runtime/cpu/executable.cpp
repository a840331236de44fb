#include "runtime/cpu/executable.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "runtime/cpu/schedule/processor.h"
#include "runtime/cpu/schedule/schedule.h"
#include "runtime/cpu/workers.h"

namespace lanework::cpu {
namespace {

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

bool call(const Version& version, const llvm::KernelArguments& arguments, const Run& run) {
  return run.call(version.function(), version.layout, arguments,
                  thread_scratch(version.layout.scratch_bytes()));
}

/// Runs one dispatch on the pool's threads, and compiles its general version if that is needed. The choice
/// may change while no thread works.
class Runner final : public Schedule::Threads, Schedule::Code {
 public:
  Runner(Versions& versions, const Versions::Choice& choice) : versions_(versions), choice_(choice) {}

  bool had_edges() const { return fallback_.load(std::memory_order_relaxed) != nullptr; }
  /// How long the dispatch waited for its general version.
  double seconds_stalled() const { return seconds_stalled_; }

 private:
  void run(Schedule& schedule, uint32_t count) override {
    std::exception_ptr failure;
    std::atomic_flag has_failed;
    const auto task = [&](uint32_t thread) {
      const auto work = [&] { schedule.work(thread, *this); };
      try {
        run_with_stack(choice_.usual->layout.stack_bytes, std::cref(work));
      } catch (...) {
        if (!has_failed.test_and_set()) failure = std::current_exception();
      }
    };
    run_on_workers(count, std::cref(task));
    if (failure) std::rethrow_exception(failure);
  }

  bool run_usual(const llvm::KernelArguments& arguments, const Run& run) override {
    return call(*choice_.usual, arguments, run);
  }

  void run_general(const llvm::KernelArguments& arguments, const Run& run) override {
    const Version* general = fallback_.load(std::memory_order_acquire);
    if (!general) {
      const double start = now();
      general = choice_.fallback ? choice_.fallback : &versions_.shared_fallback();
      if (!fallback_.exchange(general)) seconds_stalled_ = now() - start;
    }
    if (general->layout.stack_bytes <= std::max(choice_.usual->layout.stack_bytes, kOrdinaryStack))
      return static_cast<void>(call(*general, arguments, run));
    run_with_stack(general->layout.stack_bytes, [&] {
      const DefaultFloatingPoint floating_point;
      call(*general, arguments, run);
    });
  }

  Versions& versions_;
  const Versions::Choice& choice_;
  std::atomic<const Version*> fallback_ = nullptr;
  std::atomic<double> seconds_stalled_ = 0;
};

}  // namespace

runtime::Outcome Executable::run(const runtime::Dispatch& dispatch) const {
  Versions::Choice choice = versions_->choose(dispatch.buffers);
  const bool is_draft = choice.usual->is_draft;
  const double start = choice.family || is_draft ? now() : 0;
  const auto [x, y, z] = dispatch.workgroups;
  Runner runner(*versions_, choice);
  Schedule schedule(choice.usual->layout, {dispatch.cancelled, dispatch.buffers.data(), {x, y, z}},
                    dispatch.buffers.size(), runner,
                    std::min(dispatch.threads == 0 ? UINT32_MAX : dispatch.threads, worker_count()),
                    *choice.pace, /*may_pause=*/is_draft);
  schedule.try_fewer_threads();
  double seconds_stalled = 0;
  if (is_draft) {
    if (const double left = versions_->seconds_left_for_draft(); left > 0) schedule.run_until(start + left);
    versions_->note_draft(now() - start);
    if (schedule.is_any_left()) {
      const double stall = now();
      choice.usual = &versions_->shared_usual();
      seconds_stalled = now() - stall;
    }
  }
  schedule.run_until();

  seconds_stalled += runner.seconds_stalled();
  runtime::Outcome outcome{.finished = !*dispatch.cancelled, .stalled_ms = seconds_stalled * 1e3};
  if (choice.family) {
    outcome.is_warming_up =
        versions_->note(*choice.family, now() - start - seconds_stalled, runner.had_edges() || is_draft);
  }
  return outcome;
}

}  // namespace lanework::cpu

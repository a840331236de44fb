#include "check/screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/limits.h"
#include "base/process_exit.h"
#include "check/shadow_guards.h"
#include "runtime/profile.h"

namespace lanework::check {
namespace {

constexpr int kMostTableBits = 16;

runtime::Backend& cpu() {
  static const auto& backend = *new std::shared_ptr([] {
    std::shared_ptr<runtime::Backend> opened = runtime::open_cpu();
    opened->allow_drafts();
    return opened;
  }());
  return *backend;
}

uint64_t bytes_of(const ScreenPlan::Plane& plane, const runtime::Dispatch& dispatch) {
  return (dispatch.buffers[plane.slot].size + plane.granule - 1) / plane.granule * sizeof(uint32_t);
}

uint32_t word_of(const ScreenPlan& plan, const ScreenPlan::Guard& guard,
                 const std::set<Findings::Key>& settled) {
  if (guard.key.kind != Kind::Race) return settled.contains(guard.key) ? 0 : 1;
  uint32_t word = 0;
  for (uint32_t i = 0; const uint32_t other : guard.other_lines) {
    const auto [first, last] = std::minmax(guard.key.line, other);
    word |= (settled.contains({Kind::Race, first, last, guard.key.variable}) ? 0U : 1U)
            << i++ % plan.any_line;
  }
  return word == 0 ? 0 : word | 1U << plan.any_line;
}

runtime::BoundBuffer bound(std::span<uint32_t> words) { return {words.data(), words.size_bytes()}; }

}  // namespace

uint64_t Screening::ended() {
  uint64_t rows = 0;
  for (size_t word = 1; word < table_.size(); word += 2) rows += std::atomic_ref(table_[word]).load();
  return std::min(rows << shift_, workgroups_ - 1);
}

Screen::Screen(ir::Module kernel, Instrumentation options, uint32_t subgroup_size,
               const runtime::ArtifactCache& cache)
    : ids_per_epoch_(ids_per_epoch(kernel)), plan_(instrument(kernel, options)) {
  const auto own_cache = [cache, options](std::string_view target, const auto& build) {
    return cache(fmt::format("{} screen {} {}", target, options.finds_uninitialized, options.locates_nans),
                 build);
  };
  const ExitDelay delay;
  // Strict code rounds as the interpreter does.
  executable_ = runtime::compile_profiled(cpu(), std::move(kernel),
                                          {.strict = true, .subgroup_size = subgroup_size}, own_cache);
}

bool Screen::fits(const runtime::Dispatch& dispatch) const {
  return plan_.most_ids / count_workgroups(dispatch) >= ids_per_epoch_ &&
         std::ranges::all_of(plan_.planes, [&](const ScreenPlan::Plane& plane) {
           return bytes_of(plane, dispatch) <= limits::kBindingBytes;
         });
}

Screening Screen::run(const runtime::Dispatch& dispatch, const std::set<Findings::Key>& settled,
                      const std::function<void(uint64_t)>& progress) const {
  const uint64_t workgroups = count_workgroups(dispatch);
  Screening found;
  found.workgroups_ = workgroups;
  found.shift_ = std::bit_width((workgroups - 1) >> kMostTableBits);
  found.table_.resize(2 * (((workgroups - 1) >> found.shift_) + 1));
  std::vector<uint32_t> settings{static_cast<uint32_t>(plan_.most_ids / workgroups), found.shift_};
  for (const ScreenPlan::Guard& guard : plan_.guards) settings.push_back(word_of(plan_, guard, settled));

  std::vector<runtime::BoundBuffer> buffers(dispatch.buffers.begin(), dispatch.buffers.end());
  buffers.insert(buffers.end(), {bound(settings), bound(found.table_)});
  for (const ScreenPlan::Plane& plane : plan_.planes) {
    const uint64_t bytes = bytes_of(plane, dispatch);
    void* address = found.planes_.emplace_back(runtime::allocate_on_host(bytes))->address();
    const std::span words(static_cast<uint32_t*>(address), bytes / sizeof(uint32_t));
    buffers.push_back(bound(words));
    if (plane.tells_coverage) found.coverage.push_back({plane.slot, plane.granule, words});
  }
  const bool has_settled_race = std::ranges::any_of(plan_.guards, [&](const ScreenPlan::Guard& guard) {
    return guard.is_of_buffer && word_of(plan_, guard, settled) != word_of(plan_, guard, {});
  });

  std::atomic<bool> is_abandoned = false;
  runtime::Dispatch own{.workgroups = dispatch.workgroups,
                        .buffers = buffers,
                        // What is found must not depend on how threads interleave.
                        .threads = plan_.takes_tickets || has_settled_race ? 1 : dispatch.threads,
                        .cancelled = progress ? &is_abandoned : dispatch.cancelled};
  std::future<runtime::Outcome> outcome = std::async(progress ? std::launch::async : std::launch::deferred,
                                                     [&] { return executable_->run(own); });
  try {
    while (outcome.wait_for(kBetweenReports) == std::future_status::timeout) {
      is_abandoned = dispatch.cancelled->load();
      progress(found.ended());
    }
  } catch (...) {
    is_abandoned = true;
    throw;
  }
  found.finished = outcome.get().finished;
  for (size_t row = 0; row < found.table_.size(); row += 2) found.suspicions |= found.table_[row];
  if (plan_.takes_tickets && (found.suspicions & kOfWorkgroup) != 0) found.suspicions |= kOfDispatch;
  return found;
}

}  // namespace lanework::check

#include "check/checker.h"

#include <algorithm>

#include "base/environment.h"
#include "check/schedules.h"
#include "lanework/error.h"
#include "passes/passes.h"
#include "runtime/variants.h"

namespace lanework::check {
namespace {

using End = Inspected::End;

/// The steps that the interpreter takes in about the time of a compilation, and those that it takes in any
/// case.
constexpr uint64_t kStepsWorthScreening = 24'000'000;
constexpr uint64_t kLeastSampledSteps = 100'000;
/// After about two seconds, it is no longer worth interpreting only to count the repeats of a finding.
constexpr uint64_t kMostStepsToCount = 400'000'000;

std::vector<uint32_t> written_slots(const ir::Module& module,
                                    const ir::SideTable<ir::Value, PointerUses>& uses) {
  std::vector<uint32_t> slots = runtime::writable_slots(module);
  std::erase_if(slots, [&](uint32_t slot) { return !uses[module.buffers()[slot]->pointer].may_change; });
  return slots;
}

}  // namespace

Checker::Checker(Setup setup)
    : setup_(std::move(setup)),
      kernel_(setup_.make_kernel()),
      uses_(find_pointer_uses(kernel_)),
      written_slots_(written_slots(kernel_, uses_)),
      ledger_(kernel_, setup_.entry, setup_.client, setup_.baseline),
      screens_(environment_choice("LANEWORK_SCREEN", {"never", "large", "always"}, Screens::LargeWork)) {
  if (setup_.schedules == 0) return;
  for_schedules_ = setup_.make_kernel();
  if (!kernel_.has_tiles()) passes::inline_calls(*for_schedules_);
}

CheckReport Checker::check(const runtime::Dispatch& dispatch, const std::function<void(uint64_t)>& progress) {
  const Inspection how{.subgroup_size = setup_.subgroup_size, .client = setup_.client, .progress = progress};
  const bool is_screened = can_screen(dispatch);
  const Snapshot initial(is_screened || for_schedules_ ? std::span(written_slots_) : std::span<uint32_t>(),
                         dispatch);
  Inspected inspected = is_screened ? sample_and_screen(dispatch, how, initial) : interpret(dispatch, how);
  if (for_schedules_ && inspected.end == End::Finished) {
    const Snapshot results(written_slots_, dispatch);
    Findings findings(ledger_.settled());
    if (!compare_schedules(*for_schedules_, setup_.subgroup_size, dispatch, initial, setup_.schedules,
                           findings))
      inspected.end = End::Cancelled;
    ledger_.take_all(findings);
    results.restore();
  }
  CheckReport report = ledger_.close();
  report.finished = inspected.end == End::Finished;
  report.workgroups = inspected.workgroups;
  return report;
}

bool Checker::can_screen(const runtime::Dispatch& dispatch) const {
  return screens_ != Screens::Never && !kernel_.has_tiles() &&
         runtime::aliasing_of(dispatch.buffers, written_slots_).empty();
}

Inspected Checker::interpret(const runtime::Dispatch& dispatch, const Inspection& how) {
  Findings findings(ledger_.settled());
  const Inspected inspected =
      kernel_.has_tiles() ? inspect_tiles(kernel_, setup_.has_tile_warnings, dispatch, how.progress, findings)
                          : inspect(kernel_, dispatch, how, findings);
  ledger_.take_all(findings);
  return inspected;
}

/// Interprets a dispatch until it ends, or until the kernel has shown itself worth compiling.
Inspected Checker::sample(const runtime::Dispatch& dispatch, Inspection how, Findings& findings) {
  // The more often a kernel has been dispatched, the more work it is likely to have ahead.
  const uint64_t most_steps = kStepsWorthScreening / ++samples_;
  how.has_enough = [&](uint64_t steps, uint64_t workgroup) {
    const uint64_t expected =
        steps * std::min(count_workgroups(dispatch) / (workgroup + 1), kStepsWorthScreening);
    return steps_ + steps > kLeastSampledSteps && steps_ + expected > most_steps;
  };
  const Inspected inspected = inspect(kernel_, dispatch, how, findings);
  steps_ += inspected.steps;
  return inspected;
}

Inspected Checker::sample_and_screen(const runtime::Dispatch& dispatch, const Inspection& how,
                                     const Snapshot& initial) {
  if (screen_ || screens_ == Screens::Always) return screen_and_replay(dispatch, how, initial);

  // Compiled code may never end if it has a race, and it reports nothing until it ends. A sample guards
  // against both.
  Findings sampled(ledger_.settled());
  Inspected inspected = sample(dispatch, how, sampled);
  if (inspected.end != End::HadEnough) {
    ledger_.take_all(sampled);
    return inspected;
  }
  ledger_.take_settled(sampled);
  const auto is_open_race = [&](const Findings::Entry& entry) {
    return entry.key.kind == Kind::Race && !ledger_.would_settle(entry);
  };
  if (std::ranges::any_of(sampled.entries(), is_open_race)) {
    initial.restore();
    inspected = replay(dispatch, how);
    if (inspected.end != End::HadEnough) return inspected;
  }
  initial.restore();
  inspected = screen_and_replay(dispatch, how, initial);
  if (inspected.end == End::Cancelled) ledger_.take_all(sampled);
  return inspected;
}

/// Each round ends the check, or settles a finding, which the screen then lets pass.
Inspected Checker::screen_and_replay(const runtime::Dispatch& dispatch, const Inspection& how,
                                     const Snapshot& initial) {
  bool are_suspects_replayed = false;  // Then the screen runs once more, for its results.
  while (std::optional<Screening> screening = screen(dispatch, how, initial)) {
    if (!screening->finished) return {End::Cancelled, screening->ended()};
    if (screening->suspicions == 0 || are_suspects_replayed) {
      check_outputs(dispatch, *screening);
      return {End::Finished, count_workgroups(dispatch)};
    }
    screening->release_shadow();
    initial.restore();
    const bool is_whole = (screening->suspicions & kOfDispatch) != 0;
    Inspection of_suspects = how;
    if (!is_whole) of_suspects.only = [&](uint64_t workgroup) { return screening->suspects(workgroup); };
    const Inspected inspected = replay(dispatch, of_suspects);
    if (inspected.end == End::Cancelled || (inspected.end == End::Finished && is_whole)) return inspected;
    are_suspects_replayed = inspected.end == End::Finished;
    initial.restore();
  }
  initial.restore();
  return interpret(dispatch, how);
}

/// Interprets to the end, or until it has findings and all are settled.
Inspected Checker::replay(const runtime::Dispatch& dispatch, Inspection how) {
  Findings findings(ledger_.settled());
  size_t settling = 0;
  how.has_enough = [&](uint64_t steps, uint64_t /*workgroup*/) {
    if (steps > kMostStepsToCount) ledger_.stop_counting();
    const auto& entries = findings.entries();
    while (settling < entries.size() && ledger_.would_settle(entries[settling])) ++settling;
    return settling != 0 && settling == entries.size();
  };
  const Inspected inspected = inspect(kernel_, dispatch, how, findings);
  if (inspected.end == End::HadEnough) {
    ledger_.take_settled(findings);
  } else {
    ledger_.take_all(findings);
  }
  return inspected;
}

/// Returns nothing if the dispatch cannot be screened.
std::optional<Screening> Checker::screen(const runtime::Dispatch& dispatch, const Inspection& how,
                                         const Snapshot& initial) {
  try {
    while (true) {
      if (!screen_)
        screen_.emplace(setup_.make_kernel(), Instrumentation{setup_.client == Client::Tester, locates_nans_},
                        setup_.subgroup_size, setup_.cache);
      if (!screen_->fits(dispatch)) return std::nullopt;
      Screening screening = screen_->run(dispatch, ledger_.settled(), how.progress);
      if (!screening.finished || (screening.suspicions & kNotFinite) == 0) return screening;
      locates_nans_ = true;
      screen_.reset();
      initial.restore();
    }
  } catch (const CompileError&) {
    screens_ = Screens::Never;  // The tests have taken the kernel past a limit.
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Unavailable) throw;
    screens_ = Screens::Never;
  }
  return std::nullopt;
}

void Checker::check_outputs(const runtime::Dispatch& dispatch, const Screening& screening) {
  Findings findings(ledger_.settled());
  for (const Screening::Coverage& coverage : screening.coverage) {
    const auto gap = std::ranges::find(coverage.words, 0U);
    const bool is_tail =
        setup_.client == Client::Program && std::all_of(gap, coverage.words.end(), std::logical_not());
    if (gap == coverage.words.end() || is_tail) continue;
    const ir::Variable& buffer = *kernel_.buffers()[coverage.slot];
    check_coverage(buffer, *uses_[buffer.pointer].write, dispatch.buffers, setup_.client, findings,
                   [&](uint64_t offset) { return coverage.words[offset / coverage.granule] != 0; });
  }
  ledger_.take_all(findings);
}

}  // namespace lanework::check

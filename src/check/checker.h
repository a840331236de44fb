#pragma once

#include <functional>

#include "check/inspector.h"
#include "check/ledger.h"
#include "check/screen.h"
#include "check/snapshot.h"

namespace lanework::check {

/// Checks the dispatches of one kernel, one at a time. The interpreter finds and describes everything. For
/// large work, a Screen first tells which workgroups it needs to see.
class Checker {
 public:
  struct Setup {
    std::function<ir::Module()> make_kernel;  ///< In its whole form or the tile form.
    std::string entry;
    uint32_t subgroup_size = 32;
    bool has_tile_warnings = true;
    runtime::ArtifactCache cache = runtime::no_cache;
    Client client = Client::Tester;
    std::shared_ptr<const Baseline> baseline;
    uint32_t schedules = 0;
  };

  /// Throws a CompileError for a wrong `lanework-ignore` comment.
  explicit Checker(Setup setup);

  /// The buffers must be on the host. The report lacks the findings that an earlier one has settled.
  CheckReport check(const runtime::Dispatch& dispatch,
                    const std::function<void(uint64_t workgroups)>& progress = {});

 private:
  enum class Screens : uint8_t { Never, LargeWork, Always };

  bool can_screen(const runtime::Dispatch& dispatch) const;
  Inspected interpret(const runtime::Dispatch& dispatch, const Inspection& how);
  Inspected sample_and_screen(const runtime::Dispatch& dispatch, const Inspection& how,
                              const Snapshot& initial);
  Inspected screen_and_replay(const runtime::Dispatch& dispatch, const Inspection& how,
                              const Snapshot& initial);
  Inspected sample(const runtime::Dispatch& dispatch, Inspection how, Findings& findings);
  Inspected replay(const runtime::Dispatch& dispatch, Inspection how);
  std::optional<Screening> screen(const runtime::Dispatch& dispatch, const Inspection& how,
                                  const Snapshot& initial);
  void check_outputs(const runtime::Dispatch& dispatch, const Screening& screening);

  Setup setup_;
  ir::Module kernel_;
  ir::SideTable<ir::Value, PointerUses> uses_;
  std::vector<uint32_t> written_slots_;
  std::optional<ir::Module> for_schedules_;
  Ledger ledger_;
  Screens screens_;
  uint64_t samples_ = 0;
  uint64_t steps_ = 0;  ///< Those of all the samples.
  std::optional<Screen> screen_;
  bool locates_nans_ = false;
};

}  // namespace lanework::check

#pragma once

#include <functional>
#include <memory>
#include <set>

#include "check/instrument.h"
#include "runtime/backend.h"

namespace lanework::check {

/// What one run of a Screen found.
class Screening {
 public:
  bool finished = true;
  uint32_t suspicions = 0;  ///< Those of all workgroups.

  bool suspects(uint64_t workgroup) const { return table_[2 * (workgroup >> shift_)] != 0; }
  /// Roughly how many workgroups have ended. It may be called while they run.
  uint64_t ended();
  /// For a buffer that is written and never read: a word for each `granule` bytes, which is nonzero if they
  /// were written.
  struct Coverage {
    uint32_t slot;
    uint32_t granule;
    std::span<const uint32_t> words;
  };
  std::vector<Coverage> coverage;

  void release_shadow() {
    coverage.clear();
    planes_.clear();
  }

 private:
  friend class Screen;

  uint64_t workgroups_ = 0;
  uint32_t shift_ = 0;
  std::vector<uint32_t> table_;
  std::vector<std::unique_ptr<runtime::Memory>> planes_;
};

/// An instrumented kernel, compiled for the cpu. It tells which workgroups the interpreter must look at.
class Screen {
 public:
  /// Throws if there is no cpu device, or if the tests take the kernel past a limit.
  Screen(ir::Module kernel, Instrumentation options, uint32_t subgroup_size,
         const runtime::ArtifactCache& cache);

  /// Whether its ids and planes can cover a dispatch.
  bool fits(const runtime::Dispatch& dispatch) const;
  /// Runs a dispatch. It raises no suspicion for a finding that is `settled`.
  Screening run(const runtime::Dispatch& dispatch, const std::set<Findings::Key>& settled,
                const std::function<void(uint64_t workgroups)>& progress) const;

 private:
  uint32_t ids_per_epoch_;
  ScreenPlan plan_;
  std::unique_ptr<runtime::Executable> executable_;
};

}  // namespace lanework::check

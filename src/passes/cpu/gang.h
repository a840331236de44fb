#pragma once

#include <cstdint>
#include <vector>

#include "ir/module.h"
#include "ir/options.h"

namespace lanework::passes {

/// What the passes need to know of a processor.
struct VectorUnit {
  uint32_t lanes = 4;  ///< 32-bit lanes in a register.
  uint32_t registers = 16;
  bool has_fma = true;
  bool has_vnni = false;

  bool has_avx2() const { return lanes >= 8; }
  /// On most processors with only AVX2, plain loads beat the gather instruction.
  bool has_quick_gathers() const { return lanes >= 16; }
};

/// How the invocations of a kernel are put on a CPU.
struct GangPlan {
  uint32_t lanes = 1;
  uint32_t merged_workgroups = 1;  ///< How many of the source's workgroups along x make one of the module's.
  bool runs_along_y = false;       ///< Whether neighbouring lanes differ in y rather than in x.
  bool is_cut = false;             ///< Whether gangs must wait for each other at barriers.
};

/// The ways to number the invocations that are worth trying, the likeliest first. Their lanes are still open.
std::vector<GangPlan> arrangements(const ir::Module& module, const VectorUnit& unit);

struct LaneChoice {
  uint32_t lanes = 1;
  double cycles = 0;
};

/// How many consecutive invocations of an arranged module should run together. More than a register holds
/// hides latency and shares scalar work, until values spill; one alone wins where nearly every access is a
/// gather. The budget is in instructions.
LaneChoice choose_lanes(const ir::Module& module, const ir::CompileOptions& options, const VectorUnit& unit,
                        double size_budget);

}  // namespace lanework::passes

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
  bool has_masked_halves = false;  ///< Masked loads and stores of 16-bit scalars.
  bool has_bf16_dots = false;

  bool has_avx2() const { return lanes >= 8; }
  /// On most processors with only AVX2, plain loads beat the gather instruction.
  bool has_quick_gathers() const { return lanes >= 16; }
};

/// The lanes of an invocation whose components are spread.
constexpr uint32_t kComponents = 4;

/// How a kernel's invocations are mapped to SIMD lanes.
struct GangPlan {
  uint32_t lanes = 1;
  uint32_t merged_workgroups = 1;  ///< How many source workgroups along x are merged into one.
  bool runs_along_y = false;       ///< Whether neighbouring lanes differ in y rather than in x.
  /// If not 0, the invocations form rows of this length, which is no power of two. Each row is padded to one
  /// with twins of its own invocations. A gang holds whole rows, so twins run in lockstep and agree.
  uint32_t padded_row = 0;
  bool spreads_components = false;  ///< See `spread_components`.
  bool is_cut = false;              ///< Whether barriers split the kernel into regions, to synchronise gangs.
};

/// Returns the orders of invocations that are worth trying, most promising first. `lanes` is not yet chosen.
std::vector<GangPlan> arrangements(const ir::Module& module, const ir::CompileOptions& options,
                                   const VectorUnit& unit);

struct LaneChoice {
  uint32_t lanes = 1;
  double cycles = 0;
};

/// Chooses the gang width (the vectorisation factor), after `arrange_invocations` has run. A gang wider than
/// one register hides latency and amortises scalar work, until values spill. A single lane wins if nearly
/// every access would be a gather. `size_budget` is in instructions.
LaneChoice choose_lanes(const ir::Module& module, const GangPlan& plan, const ir::CompileOptions& options,
                        const VectorUnit& unit, double size_budget);

}  // namespace lanework::passes

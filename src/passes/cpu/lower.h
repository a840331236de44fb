#pragma once

#include <optional>
#include <span>

#include "ir/module.h"
#include "ir/options.h"
#include "passes/cpu/gang.h"
#include "passes/cpu/precondition.h"
#include "passes/cpu/uniform_words.h"

namespace lanework::passes {

/// The lowered kernel from which each version is made. Every choice that affects rounding has been made, so
/// all the versions give the same bits.
struct CpuSource {
  ir::Module module;  ///< Owns the names and types that the versions refer to.
  ir::CompileOptions options;
  VectorUnit unit;
  bool had_tiles = false;
  /// A multiple of every version's `merged_workgroups`.
  uint32_t most_merged = 1;
};

/// A kernel's code for a CPU. Workgroup and function variables are planar, indices are signed, workgroup
/// memory is left for the back end to zero, no primitive is inexact, and the only local input is
/// LocalInvocationIndex.
struct CpuVersion {
  ir::Module module;
  GangPlan plan;
  std::optional<Precondition> precondition;  ///< Only the fast version has one.
  bool is_fallback = false;                  ///< Whether it runs only what a fast version refuses.
};

CpuSource prepare_for_cpu(ir::Module module, const ir::CompileOptions& options, const VectorUnit& unit);

/// The version that most workgroups should run: the fast one, or the general one if the kernel has no test
/// that a precondition could settle.
CpuVersion usual_version(const CpuSource& source, std::span<const KnownWord> known = {});
/// The general version of a kernel that has a fast one.
CpuVersion fallback_version(const CpuSource& source, std::span<const KnownWord> known = {});

/// Both versions at once, for showing them.
struct CpuKernel {
  CpuSource source;
  CpuVersion general;
  std::optional<CpuVersion> fast;

  const CpuVersion& usual() const { return fast ? *fast : general; }
};

CpuKernel lower_for_cpu(ir::Module module, const ir::CompileOptions& options, const VectorUnit& unit);

}  // namespace lanework::passes

#include "passes/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/diagnostic.h"
#include "base/fault.h"
#include "base/limits.h"
#include "passes/rewrite.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {
namespace {

using namespace ir;

// The module is correct after every round, so stopping early costs only speed.
constexpr int kMostCleaningRounds = 6;
constexpr int kMostUnrollingRounds = 8;

/// Each inlined call has its own variables, and large values have copies, so the check of the whole form is
/// not enough.
void check_private_memory(const Module& module) {
  constexpr uint64_t kMostAfterInlining = 7 * limits::kPrivateBytes;
  uint64_t bytes = 0;
  for (const Variable* variable : module.variables) {
    if (variable->space == Space::Function && (bytes += variable->type->size) > kMostAfterInlining) {
      throw CompileError(variable->span,
                         fmt::format("private memory passes the limit of {} KiB an invocation, counting each "
                                     "inlined call and each copy of a large value",
                                     kMostAfterInlining >> 10));
    }
  }
}

constexpr uint32_t kMostSlotsInRegisters = 256;

/// Compiles a copy of the kernel with staged products, but no pipelines. Returns the workgroup memory that it
/// needs beside the staging memory, or nothing if it has no such product or does not fit.
std::optional<uint64_t> try_staging(const Module& kernel, const TileTarget& target) {
  bool multiplies = false;
  walk(kernel.entry().body, [&](const Inst& inst) { multiplies |= inst.op == Op::Mma; });
  if (target.multiplier == Multiplier::Plain || !multiplies) return std::nullopt;
  Module trial = copy_of(kernel);
  narrow_factors(trial, target);
  if (ProductSurvey(trial, target).products.empty()) return std::nullopt;
  stage_factors(trial, target);
  allocate_staging(trial);
  try {
    distribute_tiles(trial, target);
  } catch (const Fault&) {
    return std::nullopt;
  }
  return bytes_in(trial, Space::Workgroup) - trial.staging()->type->size;
}

}  // namespace

bool verifies_each_pass() {
#ifdef NDEBUG
  static const bool kIsAskedFor = std::getenv("LANEWORK_VERIFY_IR") != nullptr;
  return kIsAskedFor;
#else
  return true;
#endif
}

void clean(Module& module) {
  for (int round = 0; round < kMostCleaningRounds; ++round) {
    bool changed = RUN(promote_variables);
    changed |= RUN(simplify);
    changed |= RUN(remove_dead_code);
    changed |= RUN(tidy_control_flow);
    if (!changed) return;
  }
}

void optimise(Module& module, Layout layout) {
  const Unrolling policy{.is_memory_quick = layout == Layout::Planar};
  clean(module);
  for (int round = 0; round < kMostUnrollingRounds && RUN(unroll_loops, policy); ++round) clean(module);
}

void lower_tiles(Module& module, const TileTarget& target) {
  if (!module.has_tiles()) return;
  RUN(simplify_tiles);
  RUN(merge_reductions);
  RUN(speculate_on_quotients, target);
  RUN(simplify_tiles);
  RUN(find_rereads);
  if (target.is_one_thread) RUN(narrow_factors, target);
  TileTarget own = target;
  own.unrolled_slots = kMostSlotsInRegisters;
  if (const std::optional<uint64_t> other_bytes = try_staging(module, own)) {
    RUN(band_blocks);
    RUN(narrow_factors, own);
    RUN(stage_factors, own);
    RUN(pipeline_loops, own, *other_bytes);
    RUN(allocate_staging);
  } else {
    own = target;
    own.multiplier = Multiplier::Plain;
    RUN(split_deep_products, own);
  }
  RUN(distribute_tiles, own);
}

void lower(Module& module, const CompileOptions& options, Layout layout) {
  RUN(inline_calls);
  RUN(lower_statements);
  RUN(fold_constant_variables);
  RUN(spill_large_values);
  RUN(lower_memory, layout);
  if (std::ranges::any_of(module.buffers(), &Variable::is_coherent)) RUN(make_coherent_accesses_atomic);
  RUN(scalarize, options.subgroup_size);
  RUN(expand_narrow_floats);
  optimise(module, layout);
  check_private_memory(module);
  RUN(drop_needless_zeroing, options.subgroup_size);
}

}  // namespace lanework::passes

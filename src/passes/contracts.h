#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "ir/form.h"

// The preconditions and results of every pass, in terms of ir/form.h. `run_pass` enforces them.
namespace lanework::passes {

struct Contract {
  std::string_view pass;
  ir::Form needs = ir::form::kWhole;
  ir::Form forbids = ir::form::kWhole;  ///< Properties that the pass does not understand, or would break.
  ir::Form gives = ir::form::kWhole;
};

constexpr auto kContracts = [] {
  using namespace ir::form;
  // A pass that copies, merges or moves blocks must come before these.
  constexpr ir::Form kFixedControl = kUniformBarriers | kInterleavedVectors;
  // A pass that reasons about addresses as `index * scale` with an unsigned index must come before these.
  constexpr ir::Form kFinalAddresses = kSignedIndices | kInterleavedVariables | kInterleavedVectors;
  constexpr ir::Form kFinal = kFixedControl | kFinalAddresses;
  // A pass that follows pointers, and may add any input or arithmetic, must come before these.
  constexpr ir::Form kPartlyExported =
      kTiles | kPlaces | kInputsInEntry | kHlslInputs | kByteAddresses | kHlslArithmetic;

  return std::to_array<Contract>({
      // tile/passes.h
      {.pass = "simplify_tiles", .needs = kTiles},
      {.pass = "merge_reductions", .needs = kTiles},
      {.pass = "find_rereads", .needs = kTiles},
      {.pass = "band_blocks", .needs = kTiles},
      {.pass = "speculate_on_quotients", .needs = kTiles},
      {.pass = "narrow_factors", .needs = kTiles},
      {.pass = "split_deep_products", .needs = kTiles},
      {.pass = "stage_factors", .needs = kTiles},
      {.pass = "pipeline_loops", .needs = kTiles},
      {.pass = "allocate_staging", .needs = kTiles},
      {.pass = "distribute_tiles", .needs = kTiles},

      // textures/passes.h
      {.pass = "resolve_handles", .forbids = kPartlyExported},
      {.pass = "lower_textures", .forbids = kPartlyExported | kInlined},

      // passes.h
      {.pass = "inline_calls", .forbids = kTiles | kPlaces, .gives = kInlined},
      {.pass = "lower_statements", .needs = kInlined, .forbids = kPlaces, .gives = kDesugared},
      {.pass = "fold_constant_variables", .needs = kInlined | kDesugared, .forbids = kPlaces},
      {.pass = "spill_large_values", .needs = kInlined | kDesugared, .forbids = kPlaces},
      {.pass = "lower_memory", .needs = kInlined | kDesugared, .forbids = kPlaces, .gives = kPlaces},
      {.pass = "make_coherent_accesses_atomic", .needs = kPlaces, .forbids = kScalarized},
      {.pass = "scalarize", .needs = kPlaces, .gives = kScalarized},
      {.pass = "expand_narrow_floats", .needs = kScalarized, .gives = kNativeConversions},
      {.pass = "promote_variables", .needs = kLowered, .forbids = kFinalAddresses},
      {.pass = "simplify", .needs = kLowered, .forbids = kInterleavedVectors},
      {.pass = "tidy_control_flow", .needs = kLowered, .forbids = kFixedControl},
      {.pass = "remove_dead_code", .needs = kLowered, .forbids = kInterleavedVectors},
      {.pass = "unroll_loops", .needs = kLowered, .forbids = kFinal},
      {.pass = "drop_needless_zeroing", .needs = kLowered, .forbids = kFinal | kExplicitZeroing},
      {.pass = "make_barriers_uniform", .needs = kLowered, .forbids = kFinal, .gives = kUniformBarriers},
      {.pass = "split_displacements",
       .needs = kLowered,
       .forbids = kInterleavedVectors,
       .gives = kSignedIndices},
      {.pass = "hoist_constant_reads", .needs = kLowered, .forbids = kFinalAddresses},
      {.pass = "vectorize_accesses", .needs = kLowered, .forbids = kInterleavedVectors},

      // cpu/passes.h
      {.pass = "expand_math",
       .needs = kLowered,
       .forbids = kExpandedMath | kInterleavedVectors,
       .gives = kExpandedMath},
      {.pass = "drop_atomicity", .needs = kLowered, .forbids = kLinearIds},
      {.pass = "freeze_buffers", .needs = kLowered},
      {.pass = "widen_halves", .needs = kLowered, .forbids = kFinal | kLinearIds},
      {.pass = "derive_induction_variables", .needs = kLowered, .forbids = kFinal},
      {.pass = "forward_shuffled_reads", .needs = kLowered, .forbids = kFinal | kLinearIds},
      {.pass = "transpose_arrays", .needs = kLowered | kLinearIds, .forbids = kFinalAddresses},
      {.pass = "tabulate_nibbles", .needs = kLowered | kLinearIds, .forbids = kFinalAddresses},
      {.pass = "sink_reads", .needs = kLowered | kLinearIds},
      {.pass = "fix_words", .needs = kLowered, .forbids = kFinal | kLinearIds},
      {.pass = "speculate", .needs = kLowered, .forbids = kFinal | kLinearIds},
      {.pass = "narrow_reads", .needs = kLowered, .forbids = kFinal | kLinearIds},
      {.pass = "split_off_tails", .needs = kLowered, .forbids = kFinal | kLinearIds},
      {.pass = "speculate_on_patterns", .needs = kLowered, .forbids = kFinal | kLinearIds},
      {.pass = "spread_components", .needs = kLowered, .forbids = kFinal | kLinearIds},
      {.pass = "arrange_invocations", .needs = kLowered, .forbids = kFinal | kLinearIds, .gives = kLinearIds},
      {.pass = "hoist_invariants", .needs = kLowered, .forbids = kInterleavedVectors},
      {.pass = "unroll_strided_loops", .needs = kLowered | kLinearIds, .forbids = kFinal},
      {.pass = "recombine_indices", .needs = kLowered, .forbids = kFinalAddresses},
      {.pass = "flatten_branches", .needs = kLowered | kLinearIds, .forbids = kFinal},
      {.pass = "regroup_indices", .needs = kLowered | kLinearIds, .forbids = kFinalAddresses},
      {.pass = "distribute_loops", .needs = kLowered | kLinearIds, .forbids = kFinal},
      {.pass = "interleave_variables",
       .needs = kLowered | kLinearIds,
       .forbids = kFinalAddresses,
       .gives = kInterleavedVariables},
      {.pass = "split_short_vectors", .needs = kLowered | kLinearIds, .forbids = kInterleavedVectors},
      {.pass = "read_pairs_as_words", .needs = kLowered, .forbids = kInterleavedVectors},
      {.pass = "fuse_multiply_add", .needs = kLowered, .forbids = kInterleavedVectors},
      {.pass = "interleave_vectors",
       .needs = kLowered | kLinearIds,
       .forbids = kInterleavedVectors,
       .gives = kInterleavedVectors},

      // gpu/passes.h
      {.pass = "emulate_tensor_cores", .forbids = kTiles | kPlaces},
      {.pass = "predicate_accesses", .needs = kLowered, .forbids = kFinal},
      {.pass = "pad_tiles", .needs = kLowered, .forbids = kFinalAddresses | kExplicitZeroing},
      {.pass = "zero_workgroup_memory",
       .needs = kLowered,
       .forbids = kFinal | kExplicitZeroing,
       .gives = kExplicitZeroing},
      {.pass = "pack_workgroups",
       .needs = kForGpu,
       .forbids = kFinal | kPackedWorkgroups,
       .gives = kPackedWorkgroups},
      {.pass = "coarsen_threads", .needs = kForGpu | kPackedWorkgroups, .forbids = kFinal},
      {.pass = "batch_trips", .needs = kLowered, .forbids = kFinal},
      {.pass = "pad_vectors_of_three", .needs = kLowered},

      // text/passes.h
      {.pass = "widen_scalars", .forbids = kPartlyExported, .gives = kNativeScalars},
      {.pass = "tidy_arithmetic", .forbids = kPlaces | kHiddenConstants},
      {.pass = "match_overloads", .forbids = kPlaces},
      {.pass = "compute_workgroup_index", .forbids = kPartlyExported, .gives = kComputedWorkgroupIndex},
      {.pass = "specialize_functions",
       .forbids = kPartlyExported | kExplicitBounds,
       .gives = kSpecializedCalls},
      {.pass = "separate_aliases", .forbids = kPartlyExported},
      {.pass = "sink_declarations", .forbids = kPlaces},
      {.pass = "pass_inputs_down", .forbids = kPlaces, .gives = kInputsInEntry},

      // hlsl/passes.h
      {.pass = "drop_unused_pointers", .forbids = kPartlyExported},
      {.pass = "match_waves", .forbids = kPartlyExported},
      // It may add a buffer, whose accesses the later passes must see.
      {.pass = "compute_inputs",
       .needs = kComputedWorkgroupIndex,
       .forbids = kPartlyExported | kExplicitBounds,
       .gives = kHlslInputs},
      {.pass = "zero_groupshared",
       .forbids = kPlaces | kInputsInEntry | kExplicitBounds | kExplicitZeroing,
       .gives = kExplicitZeroing},
      {.pass = "check_bounds",
       .forbids = kPlaces | kByteAddresses | kHlslArithmetic,
       .gives = kExplicitBounds},
      {.pass = "address_by_bytes",
       .needs = kNativeScalars | kSpecializedCalls | kExplicitBounds,
       .forbids = kByteAddresses,
       .gives = kByteAddresses},
      {.pass = "match_interlocked", .needs = kByteAddresses, .forbids = kHlslArithmetic},
      {.pass = "wrap_integers", .forbids = kPlaces | kHlslArithmetic},
      {.pass = "replace_builtins",
       .needs = kNativeScalars,
       .forbids = kPlaces | kHlslArithmetic,
       .gives = kHlslArithmetic},

      // wgsl/passes.h
      {.pass = "separate_bindings", .forbids = kPlaces},
      {.pass = "match_texture_functions", .forbids = kPartlyExported},
      {.pass = "wait_at_fences", .forbids = kPlaces | kUniformBarriers},
      {.pass = "declare_atomics", .forbids = kPartlyExported},
      {.pass = "weaken_compare_exchange",
       .forbids = kPartlyExported | kHiddenConstants | kWeakCompareExchange,
       .gives = kWeakCompareExchange},
      {.pass = "copy_result_structs", .needs = kWeakCompareExchange, .forbids = kPlaces},
      {.pass = "hide_constants", .forbids = kPlaces, .gives = kHiddenConstants},
      {.pass = "prove_uniformity", .forbids = kPartlyExported, .gives = kUniformBarriers},
      {.pass = "zero_variables_in_loops", .forbids = kPlaces},
      {.pass = "give_loops_an_exit", .forbids = kPlaces},
  });
}();

/// It does not compile for a pass that has no row.
consteval Contract contract_of(std::string_view pass) {
  return kContracts.at(std::ranges::find(kContracts, pass, &Contract::pass) - kContracts.begin());
}

}  // namespace lanework::passes

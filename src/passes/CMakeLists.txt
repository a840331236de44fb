lanework_library(passes
  SOURCES
    affine.cpp algebra.cpp dependence.cpp drop_needless_zeroing.cpp value_range.cpp range_analysis.cpp flattener.cpp fold_constant_variables.cpp hoist_constant_reads.cpp
    expand_narrow_floats.cpp inline_calls.cpp loops.cpp lower_memory.cpp lower_statements.cpp make_barriers_uniform.cpp neighbours.cpp pipeline.cpp
    promote_variables.cpp remove_dead_code.cpp rewrite.cpp scalarize.cpp simplify.cpp skipped_barriers.cpp
    spill_large_values.cpp split_displacements.cpp strides.cpp tidy_control_flow.cpp unroll_loops.cpp value_table.cpp
    make_coherent_accesses_atomic.cpp vectorize_accesses.cpp

    textures/codec.cpp textures/convert_typed_buffers.cpp textures/cube.cpp textures/image.cpp
    textures/lower_textures.cpp textures/sampling.cpp

    cpu/arrange_invocations.cpp cpu/distribute_loops.cpp cpu/drop_atomicity.cpp cpu/expand_math.cpp
    cpu/fuse_multiply_add.cpp cpu/gang.cpp cpu/gang_cost.cpp cpu/hoist_invariants.cpp cpu/interleave_variables.cpp
    cpu/interleave_vectors.cpp cpu/interval.cpp cpu/intervals.cpp cpu/lower.cpp
    cpu/access_policy.cpp cpu/narrow_reads.cpp cpu/pattern.cpp cpu/precondition.cpp cpu/reach.cpp
    cpu/regroup_indices.cpp cpu/shapes.cpp cpu/shared_code.cpp cpu/speculate.cpp cpu/speculate_on_patterns.cpp
    cpu/split_loops.cpp cpu/reductions.cpp cpu/uniform_words.cpp cpu/widen_halves.cpp
    cpu/derive_induction_variables.cpp cpu/forward_shuffled_reads.cpp cpu/tabulate_nibbles.cpp cpu/transpose_arrays.cpp
    cpu/flatten_branches.cpp cpu/freeze_buffers.cpp cpu/recombine_indices.cpp cpu/sink_reads.cpp cpu/spread_components.cpp

    gpu/batch_trips.cpp gpu/choose_grouping.cpp gpu/emulate_tensor_cores.cpp gpu/first_warp.cpp gpu/guards.cpp
    gpu/coarsen_threads.cpp gpu/lower.cpp gpu/pack_workgroups.cpp gpu/pad_tiles.cpp gpu/predicate_accesses.cpp
    gpu/recurrences.cpp gpu/access_policy.cpp gpu/zero_workgroup_memory.cpp

    tile/access_order.cpp tile/accesses.cpp tile/combinations.cpp tile/contiguity.cpp tile/distribute_tiles.cpp
    tile/elements.cpp tile/find_rereads.cpp tile/fusion.cpp tile/index_space.cpp tile/layouts.cpp tile/loaded_view.cpp
    tile/merge_reductions.cpp tile/pool_arrays.cpp tile/products.cpp tile/simplify_tiles.cpp tile/specialize.cpp
    tile/speculate_on_quotients.cpp tile/storage.cpp tile/whole_tiles.cpp tile/workgroup_shape.cpp
    tile/allocate_staging.cpp tile/narrow_factors.cpp tile/pipeline_loops.cpp tile/ring.cpp
    tile/split_deep_products.cpp
    tile/band_blocks.cpp tile/bulk_copies.cpp tile/lookahead.cpp tile/stage_factors.cpp tile/staging.cpp
    tile/tensor_cores.cpp tile/tensor_products.cpp tile/words.cpp

    text/compute_workgroup_index.cpp text/match_overloads.cpp text/pass_inputs_down.cpp text/sink_declarations.cpp
    text/specialize_functions.cpp text/tidy_arithmetic.cpp text/widen_scalars.cpp

    hlsl/address_by_bytes.cpp hlsl/check_bounds.cpp hlsl/compute_inputs.cpp hlsl/drop_unused_pointers.cpp
    hlsl/helpers.cpp hlsl/lower.cpp hlsl/match_interlocked.cpp hlsl/match_waves.cpp hlsl/ranges.cpp
    hlsl/replace_builtins.cpp hlsl/wrap_integers.cpp hlsl/zero_groupshared.cpp

    wgsl/copy_result_structs.cpp wgsl/declare_atomics.cpp wgsl/flatten_barriers.cpp wgsl/give_loops_an_exit.cpp
    wgsl/hide_constants.cpp wgsl/lower.cpp wgsl/match_texture_functions.cpp wgsl/pass_statics_down.cpp wgsl/prove_uniformity.cpp
    wgsl/separate_bindings.cpp wgsl/uniformity.cpp wgsl/wait_at_fences.cpp wgsl/weaken_compare_exchange.cpp
    wgsl/zero_variables_in_loops.cpp
  USES lanework_ir)

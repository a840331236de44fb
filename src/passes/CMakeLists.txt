lanework_library(passes
  SOURCES
    algebra.cpp expand_math.cpp fact.cpp facts.cpp fuse_multiply_add.cpp gang.cpp hoist_constant_reads.cpp
    inline_calls.cpp interleave_variables.cpp lower.cpp lower_memory.cpp lower_statements.cpp
    make_barriers_uniform.cpp merge_accesses.cpp arrange_invocations.cpp interval.cpp intervals.cpp precondition.cpp speculate.cpp reach.cpp gang_cost.cpp hoist_invariants.cpp regroup_indices.cpp split_loops.cpp interleave_vectors.cpp distribute_loops.cpp drop_atomicity.cpp speculate_on_patterns.cpp strides.cpp tallies.cpp pattern.cpp promote_variables.cpp remove_dead_code.cpp
    rewrite.cpp scalarize.cpp shapes.cpp shared_code.cpp simplify.cpp spill_large_values.cpp
    split_displacements.cpp tidy_control_flow.cpp unroll_loops.cpp value_table.cpp zero_workgroup_memory.cpp
    batch_trips.cpp choose_grouping.cpp dependence.cpp drop_needless_zeroing.cpp guards.cpp
    jam_workgroups.cpp first_warp.cpp pack_workgroups.cpp pad_tiles.cpp predicate_accesses.cpp progressions.cpp widen_accesses.cpp
  USES lanework_ir)

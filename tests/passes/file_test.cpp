// Runs each pass alone on the cases in files/PASS.ir; docs/extending.md gives the format.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "base/diagnostic.h"
#include "base/error.h"
#include "base/file.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/uniform_words.h"
#include "passes/gpu/passes.h"
#include "passes/hlsl/passes.h"
#include "passes/pipeline.h"
#include "passes/text/passes.h"
#include "passes/textures/passes.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

constexpr std::string_view kBecomes = "// Becomes:\n";
constexpr std::string_view kNextCase = "\n// ----\n";
constexpr uint32_t kLanes = 8;
constexpr uint32_t kSubgroupSize = 32;

#define PASS(name, ...) {#name, [](ir::Module& module) { RUN(name __VA_OPT__(, ) __VA_ARGS__); }}
#define VARIANT(name, variant, ...) {#name "_" #variant, [](ir::Module& module) { RUN(name, __VA_ARGS__); }}

/// An empty precondition for a pass to add to. The files show only what happens to the module.
Precondition& precondition() {
  static Precondition latest;
  return latest = {};
}

TileTarget on_hopper() {
  TileTarget target = kTilesOnGpu;
  target.multiplier = Multiplier::Warpgroup;
  target.has_bulk_copies = true;
  return target;
}

const std::map<std::string, void (*)(ir::Module&)> kPasses{
    PASS(simplify_tiles),
    PASS(merge_reductions),
    PASS(find_rereads),
    PASS(band_blocks),
    PASS(speculate_on_quotients, kTilesOnGpu),
    PASS(narrow_factors, on_hopper()),
    PASS(split_deep_products, kTilesForExport),
    PASS(stage_factors, on_hopper()),
    PASS(pipeline_loops, on_hopper(), 0),
    PASS(allocate_staging),
    PASS(emulate_tensor_cores),
    VARIANT(distribute_tiles, for_cpu, tiles_on_cpu(4, 16)),
    VARIANT(distribute_tiles, for_gpu, kTilesOnGpu),

    PASS(resolve_handles),
    PASS(lower_textures, ir::Handles()),
    PASS(inline_calls),
    PASS(lower_statements),
    PASS(fold_constant_variables),
    PASS(spill_large_values),
    PASS(lower_memory, Layout::Wgsl),
    PASS(make_coherent_accesses_atomic),
    PASS(scalarize, kSubgroupSize),
    PASS(expand_narrow_floats),
    PASS(promote_variables),
    PASS(simplify),
    PASS(tidy_control_flow),
    PASS(remove_dead_code),
    PASS(unroll_loops, Unrolling{}),
    PASS(drop_needless_zeroing, kSubgroupSize),
    PASS(make_barriers_uniform),
    PASS(split_displacements),
    PASS(hoist_constant_reads),
    VARIANT(vectorize_accesses, for_cpu, *cpu_access_policy(module, kLanes)),
    VARIANT(vectorize_accesses, for_gpu, *gpu_access_policy(module)),

    PASS(freeze_buffers),
    PASS(derive_induction_variables),
    PASS(forward_shuffled_reads, kSubgroupSize),
    PASS(widen_halves),
    PASS(expand_math),
    PASS(drop_atomicity),
    PASS(fix_words, std::array{KnownWord{{.slot = 0, .offset = 4}, 56}}),
    PASS(speculate, precondition()),
    PASS(narrow_reads, precondition()),
    PASS(split_off_tails),
    PASS(speculate_on_patterns, precondition()),
    PASS(arrange_invocations, GangPlan{}, /*is_whole=*/true),
    VARIANT(arrange_invocations, along_y, GangPlan{.runs_along_y = true}, /*is_whole=*/true),
    VARIANT(arrange_invocations, merged, GangPlan{.merged_workgroups = 4}, /*is_whole=*/false),
    VARIANT(arrange_invocations, padded, GangPlan{.padded_row = 12}, /*is_whole=*/true),
    PASS(recombine_indices),
    PASS(flatten_branches, kLanes),
    PASS(transpose_arrays, kLanes),
    PASS(hoist_invariants),
    PASS(unroll_strided_loops, kLanes),
    PASS(regroup_indices),
    PASS(distribute_loops, 8 * kLanes, VectorUnit{.lanes = kLanes}),
    PASS(tabulate_nibbles, kLanes),
    PASS(sink_reads, kLanes),
    PASS(spread_components),
    PASS(interleave_variables, kLanes),
    PASS(split_short_vectors, kLanes),
    PASS(read_pairs_as_words),
    PASS(fuse_multiply_add),
    PASS(interleave_vectors, kLanes),

    PASS(predicate_accesses),
    PASS(pad_tiles),
    PASS(zero_workgroup_memory),
    PASS(pack_workgroups, Packing{.workgroups = 4}),
    PASS(coarsen_threads, Coarsening{2, 1}),
    PASS(batch_trips),
    PASS(pad_vectors_of_three),

    PASS(widen_scalars, Scalar::U16),
    PASS(tidy_arithmetic),
    PASS(match_overloads),
    PASS(compute_workgroup_index),
    PASS(specialize_functions, is_unshared),
    PASS(separate_aliases),
    PASS(sink_declarations),
    PASS(pass_inputs_down),

    PASS(drop_unused_pointers),
    PASS(match_waves),
    PASS(compute_inputs),
    PASS(zero_groupshared),
    PASS(check_bounds),
    PASS(address_by_bytes),
    PASS(match_interlocked),
    PASS(wrap_integers),
    PASS(replace_builtins),

    PASS(separate_bindings),
    PASS(match_texture_functions, ir::Handles(), /*is_from_hlsl=*/true),
    PASS(wait_at_fences),
    PASS(declare_atomics),
    PASS(weaken_compare_exchange),
    PASS(copy_result_structs),
    PASS(hide_constants),
    PASS(prove_uniformity),
    PASS(zero_variables_in_loops),
    PASS(give_loops_an_exit),
};

TEST(PassFiles, CoverEveryPass) {
  for (const Contract& contract : kContracts) {
    const auto nearest = kPasses.lower_bound(std::string(contract.pass));
    EXPECT_TRUE(nearest != kPasses.end() && nearest->first.starts_with(contract.pass)) << contract.pass;
  }
}

TEST(PassContracts, StopAPassThatRunsOutOfOrder) {
  const auto failure = [](std::string_view form, const std::string& pass) -> std::string {
    ir::Module module = ir::parse(std::make_shared<Source>(
        "test", fmt::format("@workgroup_size(1) @form({})\nfn main() {{\n  return\n}}", form)));
    try {
      kPasses.at(pass)(module);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(failure("lowered", "tidy_control_flow"), "");
  EXPECT_TRUE(failure("inlined", "scalarize").find("scalarize runs too early: it needs the form places") !=
              std::string::npos);
  EXPECT_TRUE(failure("lowered, uniform_barriers", "tidy_control_flow")
                  .find("tidy_control_flow runs too late: it cannot take the form uniform_barriers") !=
              std::string::npos);
}

std::string text_of(const ir::Module& module) {
  const std::string text = ir::print(module, ir::SourceLines::Omitted);
  return text.substr(text.find_first_not_of('\n'));
}

/// Moves each pure instruction to just before its first use in its block. C++ leaves the order of a call's
/// arguments unspecified, so the order in which a pass emits these depends on the compiler that built it.
void schedule(ir::Block& block) {
  const std::vector<ir::Inst*> given = std::exchange(block.insts, {});
  std::set<const ir::Inst*> waiting(given.begin(), given.end());
  const std::function<void(ir::Inst*)> place = [&](ir::Inst* inst) {
    if (waiting.erase(inst) == 0) return;
    for (ir::Block& inner : inst->blocks) schedule(inner);
    ir::walk({.insts = {inst}}, [&](const ir::Inst& user) {
      for (const ir::Value* operand : user.operands) place(operand->def);
    });
    block.insts.push_back(inst);
  };
  for (ir::Inst* inst : given) {
    if (!inst->is(ir::kPure)) place(inst);
  }
  ir::Inst* terminator = block.terminator();
  block.insts.pop_back();
  std::ranges::for_each(given | std::views::reverse, place);
  block.insts.push_back(terminator);
}

std::string scheduled_text_of(ir::Module module) {
  for (ir::Function* function : module.functions) schedule(function->body);
  return text_of(module);
}

/// Blank lines stand for what comes before the part, so that messages have the file's line numbers.
ir::Module parse_part(const std::string& path, std::string_view file, std::string_view part) {
  const auto source = std::make_shared<Source>(
      path,
      std::string(std::ranges::count(file.substr(0, part.data() - file.data()), '\n'), '\n').append(part));
  try {
    return ir::parse(source);
  } catch (const CompileError& error) {
    throw std::runtime_error(render(error.diagnostic, *source));
  }
}

class PassFile : public testing::TestWithParam<std::string> {};

TEST_P(PassFile, GivesWhatItsCasesShow) {
  const std::string path = fmt::format("{}/tests/passes/files/{}.ir", LANEWORK_SOURCE_DIR, GetParam());
  const std::string file = read_text_file(path, UINT32_MAX).value_or("");
  const bool is_updating = std::getenv("LANEWORK_UPDATE_TESTS") != nullptr;
  std::string updated;
  bool changes_any = false;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + kNextCase.size()) {
    end = file.find(kNextCase, start);
    const std::string_view whole = std::string_view(file).substr(start, end - start);
    const std::string_view before = whole.substr(0, whole.find(kBecomes));

    ir::Module module = parse_part(path, file, before);
    kPasses.at(GetParam())(module);
    ir::verify(module, GetParam());
    const std::string made = text_of(module);
    ir::Module given = parse_part(path, file, before);
    given.form = module.form;  // Even a pass that finds nothing to do adds to the form.
    const bool changes = made != text_of(given);
    if (!is_updating) {
      EXPECT_EQ(scheduled_text_of(std::move(module)),
                scheduled_text_of(before == whole ? std::move(given)
                                                  : parse_part(path, file, whole.substr(before.size()))))
          << "in the case that starts:\n"
          << before;
    }

    changes_any |= changes;
    updated.append(before).append(changes ? std::string(kBecomes) + made : "");
    if (end != std::string::npos) updated += kNextCase;
  }
  EXPECT_TRUE(changes_any) << "no case shows what the pass is for";
  if (!is_updating) return;
  AtomicFile rewritten(path);
  rewritten.write(updated);
  rewritten.commit();
}

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  names.reserve(kPasses.size());
  for (const auto& [name, run] : kPasses) names.push_back(name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(, PassFile, testing::ValuesIn(pass_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace lanework::passes

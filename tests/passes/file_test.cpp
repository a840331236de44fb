// Runs each pass alone on the cases in files/PASS.ir; docs/development.md gives the format.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/diagnostic.h"
#include "base/file.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/cpu/passes.h"
#include "passes/gpu/passes.h"
#include "passes/hlsl/passes.h"
#include "passes/passes.h"
#include "passes/text/passes.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

constexpr std::string_view kBecomes = "// Becomes:\n";
constexpr std::string_view kNextCase = "\n// ----\n";
constexpr uint32_t kLanes = 8;
constexpr uint32_t kSubgroupSize = 32;

#define PASS(name, ...) {#name, [](ir::Module& module) { name(module __VA_OPT__(, ) __VA_ARGS__); }}

const std::map<std::string, void (*)(ir::Module&)> kPasses{
    PASS(inline_calls),
    PASS(lower_statements),
    PASS(spill_large_values),
    PASS(lower_memory, Layout::Wgsl),
    PASS(scalarize, kSubgroupSize),
    PASS(promote_variables),
    PASS(simplify),
    PASS(tidy_control_flow),
    PASS(remove_dead_code),
    PASS(unroll_loops, Unrolling{}),
    PASS(drop_needless_zeroing, kSubgroupSize),
    PASS(make_barriers_uniform),
    PASS(split_displacements),
    PASS(hoist_constant_reads),

    PASS(drop_atomicity),
    PASS(fuse_multiply_add),
    PASS(hoist_invariants),
    PASS(interleave_variables, kLanes),
    PASS(split_short_vectors, kLanes),
    {"vectorize_accesses_for_cpu",
     [](ir::Module& module) { vectorize_accesses(module, *cpu_access_policy(module, kLanes)); }},

    PASS(predicate_accesses),
    PASS(pad_vectors_of_three),
    {"vectorize_accesses_for_gpu",
     [](ir::Module& module) { vectorize_accesses(module, *gpu_access_policy(module)); }},
    PASS(zero_workgroup_memory),

    PASS(tidy_arithmetic),
    PASS(sink_declarations),
    PASS(pass_inputs_down),
    PASS(drop_unused_pointers),
    PASS(wrap_integers),
    PASS(separate_bindings),
    PASS(wait_at_fences),
    PASS(give_loops_an_exit),
    PASS(zero_variables_in_loops),
    PASS(hide_constants),
};

std::string text_of(const ir::Module& module) {
  const std::string text = ir::print(module, ir::SourceLines::Omitted);
  return text.substr(text.find_first_not_of('\n'));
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
  std::string updated;
  bool changes_any = false;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + kNextCase.size()) {
    end = file.find(kNextCase, start);
    const std::string_view whole = std::string_view(file).substr(start, end - start);
    const std::string_view before = whole.substr(0, whole.find(kBecomes));
    const std::string_view after = before == whole ? before : whole.substr(before.size());

    ir::Module module = parse_part(path, file, before);
    const std::string given = text_of(module);
    kPasses.at(GetParam())(module);
    ir::verify(module, GetParam());
    const std::string made = text_of(module);
    EXPECT_EQ(made, text_of(parse_part(path, file, after))) << "in the case that starts:\n" << before;

    changes_any |= made != given;
    updated.append(before).append(made == given ? "" : std::string(kBecomes) + made);
    if (end != std::string::npos) updated += kNextCase;
  }
  EXPECT_TRUE(changes_any) << "no case shows what the pass is for";
  if (!std::getenv("LANEWORK_UPDATE_TESTS")) return;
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

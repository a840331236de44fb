// What the GPU passes achieve together, what their cost models choose, and that they keep a kernel's results.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "back/cuda/emit.h"
#include "ir/verifier.h"
#include "passes/gpu/lower.h"
#include "passes/lowered.h"
#include "passes/passes.h"
#include "passes/pipeline.h"
#include "passes/rewrite.h"
#include "passes/simulator.h"
#include "random/compare.h"
#include "random/dice.h"
#include "random/generate.h"
#include "random/hlsl.h"
#include "random/loops.h"

namespace lanework::passes {
namespace {

using ir::Op;
using test::find;

struct Lowered {
  ir::Module plain;
  std::optional<GroupedKernel> large = lower_for_gpu(plain, {});

  const GroupedKernel& grouped() const { return large.value(); }
};

/// With no pass for a GPU but the zeroing of all its workgroup memory.
ir::Module barely_lowered(ir::Module module) {
  lower(module, {}, Layout::Wgsl);
  for (ir::Variable* variable : module.variables) variable->needs_zeroing = true;
  zero_workgroup_memory(module);
  return module;
}

Lowered lowered(std::string_view size, std::string_view body, std::string_view declarations = "") {
  return {test::kernel_of(declarations, size, body)};
}

/// The reads of `a` that take four scalars and have no bounds check.
size_t count_wide_reads(const ir::Module& module) {
  return std::ranges::count_if(find(module, Op::Read, "a"), [](const ir::Inst* read) {
    return read->results.size() == 4 && read->operands[1]->is_constant();
  });
}

TEST(GpuPasses, ReadsARowSixteenBytesAtATime) {
  const Lowered kernel =
      lowered("256", "var x = 0.0; for (var i = 0u; i < n; i++) { x += a[gid.x * n + i]; } out[gid.x] = x;");
  EXPECT_EQ(count_wide_reads(kernel.plain), 4 + 1);
}

TEST(GpuPasses, WidensOnlyAlignedNeighbours) {
  const auto wide_reads = [](const std::string& first) {
    const Lowered kernel =
        lowered("256", "let i = " + first + "; out[gid.x] = a[i] + a[i + 1] + a[i + 2] + a[i + 3];");
    return count_wide_reads(kernel.plain);
  };
  EXPECT_EQ(wide_reads("gid.x * 4"), 1);
  EXPECT_EQ(wide_reads("gid.x * 4 + 1"), 0);
  EXPECT_EQ(wide_reads("gid.x * n"), 0);
}

TEST(GpuPasses, ReadsAStructsMembersTogether) {
  const Lowered kernel =
      lowered("256", "let body = bodies[gid.x]; out[gid.x] = length(body.place) * f32(body.mass);", R"(
    struct Body { place: vec3f, mass: u32 }
    @group(0) @binding(3) var<storage> bodies: array<Body>;)");
  EXPECT_EQ(find(kernel.plain, Op::Read, "bodies").size(), 1);
}

TEST(GpuPasses, PacksSmallWorkgroups) {
  EXPECT_EQ(lowered("1", "out[gid.x] = 1;").grouped().packing.workgroups, 256);
  EXPECT_EQ(lowered("8, 8", "out[gid.x] = 1;").grouped().packing.workgroups, 4);
  EXPECT_FALSE(lowered("256", "out[gid.x] = 1;").large);
}

TEST(GpuPasses, TurnsWarpsToTheAxisThatIsDenseInMemory) {
  EXPECT_TRUE(lowered("1, 64", "out[gid.y * n + gid.x] = 1;").grouped().packing.interleaves);
  EXPECT_FALSE(lowered("1, 64", "out[gid.x * n + gid.y] = 1;").grouped().packing.interleaves);
}

TEST(GpuPasses, CoarsensAShortKernelUntilEnoughIsInFlight) {
  EXPECT_EQ(lowered("256", "out[gid.x] = a[gid.x];").grouped().coarsening, (Coarsening{4, 1}));
  EXPECT_FALSE(lowered("256", "out[gid.x * n] = a[gid.x];").large) << "its writes are scattered";
}

TEST(GpuPasses, GivesAMatrixProductRegisterTilesAndSharedTiles) {
  const Lowered kernel =
      lowered("16, 16", R"(
    var sum = 0.0;
    for (var t = 0u; t < n; t += 16) {
      rows[lid] = a[gid.y * n + t + lid % 16];
      columns[lid] = a[(t + lid / 16) * n + gid.x];
      workgroupBarrier();
      for (var i = 0u; i < 16; i++) { sum += rows[lid / 16 * 16 + i] * columns[i * 16 + lid % 16]; }
      workgroupBarrier();
    }
    out[gid.y * n + gid.x] = sum;)",
              "var<workgroup> rows: array<f32, 256>; var<workgroup> columns: array<f32, 256>;");
  EXPECT_EQ(kernel.grouped().coarsening, (Coarsening{4, 4}));
  EXPECT_EQ(std::ranges::count(kernel.grouped().module.variables, ir::Space::Workgroup, &ir::Variable::space),
            4 + 4);
}

TEST(GpuPasses, LeavesApartWorkgroupsThatMayWaitForEachOther) {
  const std::string_view flags = "@group(0) @binding(3) var<storage, read_write> flags: array<atomic<u32>>;";
  EXPECT_FALSE(
      lowered("1", "while atomicLoad(&flags[gid.x]) == 0 {} atomicStore(&flags[gid.x + 1], 1);", flags)
          .large);
  EXPECT_TRUE(lowered("1", "out[atomicAdd(&flags[0], 1)] = a[gid.x];", flags).large);
}

/// With `a` and `out` at one address.
Lowered in_place(std::string_view body, std::string_view declarations = "") {
  ir::Module module = test::kernel_of(declarations, "64", body);
  ir::Aliasing aliasing(module.buffers().size());
  aliasing[0] = aliasing[1] = 0;
  module.set_aliasing(aliasing);
  return {std::move(module)};
}

TEST(GpuPasses, ZeroEverythingIfAnAliasMaySteerABarrier) {
  const std::string_view body = "if a[0] > 0 { t[lid] = a[lid]; workgroupBarrier(); out[lid] = t[n]; }";
  const std::string_view tile = "var<workgroup> t: array<f32, 64>;";
  const auto is_zeroed = [](const Lowered& kernel) { return find(kernel.plain, Op::Write, "t").size() > 1; };
  EXPECT_FALSE(is_zeroed(lowered("64", body, tile)));
  EXPECT_TRUE(is_zeroed(in_place(body, tile)));
}

TEST(GpuPasses, WidenAccessesInPlaceUnlessAReadFollowsItsWrite) {
  const auto wide_reads = [](std::string_view body) { return count_wide_reads(in_place(body).plain); };
  EXPECT_EQ(wide_reads("for (var k = 0u; k < 4; k++) { out[gid.x * 4 + k] = 2 * a[gid.x * 4 + k]; }"), 1);
  EXPECT_EQ(wide_reads("for (var k = 0u; k < 4; k++) { out[gid.x * 4 + k + 1] = 2 * a[gid.x * 4 + k]; }"), 0);
}

TEST(GpuPasses, MakeABatchsReadsFirstInPlace) {
  const auto reads_before_a_write = [](std::string_view update) {
    const Lowered kernel = in_place(fmt::format("for (var i = gid.x; i < n; i += 4096) {{ {} }}", update));
    const uint32_t first_write = find(kernel.plain, Op::Write, "out").front()->id;
    size_t reads = 0;
    bool has_written = false;
    ir::walk(kernel.plain.entry().body, [&](const ir::Inst& inst) {
      has_written |= inst.id == first_write;
      reads += !has_written && inst.op == Op::Read && inst.place.variable->name == "a" ? 1 : 0;
    });
    return reads;
  };
  EXPECT_EQ(reads_before_a_write("out[i] = 2 * a[i];"), 16);
  EXPECT_EQ(reads_before_a_write("out[i + 4096] = 2 * a[i];"), 1);
}

/// Any grouping that is allowed, whether or not it would be chosen.
GroupedKernel grouped_at_random(const ir::Module& module, uint64_t seed) {
  random::Dice dice(seed);
  GroupedKernel kernel{copy_of(module), {}, {1U << dice.below(3), 1U << dice.below(2)}};
  const bool shares = uses(module, ir::kBarrier) || uses(module, ir::kSubgroup) ||
                      std::ranges::count(module.variables, ir::Space::Workgroup, &ir::Variable::space) != 0;
  if (!shares) {
    const uint32_t rows = module.invocations() / module.workgroup_size[0];
    kernel.packing = {1U << dice.below(3), dice.percent(50)};
    if (kernel.packing.interleaves && rows % 2 == 0) kernel.packing.parts = 2;
  }
  pack_workgroups(kernel.module, kernel.packing);
  simplify(kernel.module);
  coarsen_threads(kernel.module, kernel.coarsening);
  return kernel;
}

void expect_forms_agree(const random::Text& draft, uint64_t seed) {
  const std::string source = random::render(draft);
  std::vector<random::Round> rounds = random::rounds_of(source);
  const auto program = test::read_program(source);
  const auto whole = [&] {
    ir::Module module = program->make_kernel(0, {});
    std::vector<runtime::BoundBuffer> bound;
    for (const ir::Variable* buffer : module.buffers()) {
      const std::span<std::byte> memory = test::memory_of(buffer->name, rounds[0].inputs, rounds[0].views);
      bound.push_back({memory.data(), memory.size()});
    }
    module.set_aliasing(runtime::aliasing_of(bound, runtime::writable_slots(module)));
    return module;
  };
  const Lowered kernel{whole()};
  ir::Module reference = barely_lowered(whole());
  if (test::is_hlsl(source)) make_barriers_uniform(reference);
  const GroupedKernel any_grouping = grouped_at_random(reference, seed);
  for (const random::Round& round : rounds) {
    const cuda::Triple workgroups{round.workgroups.x, round.workgroups.y, round.workgroups.z};
    const auto results = [&](const ir::Module& module, const cuda::Launch& launch) {
      ir::verify(module, "the test");
      return test::simulate(module, round.inputs, workgroups, launch.blocks_for(workgroups), round.views);
    };
    const auto results_of = [&](const GroupedKernel& form) {
      return results(form.module, cuda::launch_of(form));
    };

    SCOPED_TRACE("seed " + std::to_string(seed) + round.label);
    const test::Buffers expected = results(reference, {});
    EXPECT_NO_THROW(EXPECT_TRUE(results(kernel.plain, {}) == expected));
    EXPECT_NO_THROW(EXPECT_TRUE(!kernel.large || results_of(kernel.grouped()) == expected));
    EXPECT_NO_THROW(EXPECT_TRUE(test::is_hlsl(source) || results_of(any_grouping) == expected));
  }
}

void expect_forms_agree_on(const std::string& body) {
  expect_forms_agree(R"(// seed 1
    // workgroups 7 1 1
    @group(0) @binding(0) var<storage> a: array<u32>; // length 100
    @group(0) @binding(1) var<storage, read_write> out: array<u32>; // length 112
    @compute @workgroup_size(16) fn main(@builtin(global_invocation_id) gid: vec3u) {)" +
                         body + "}",
                     1);
}

TEST(GpuPasses, KeepTheCheckOfAnIndexThatWrapsBackIntoBounds) {
  expect_forms_agree_on(
      "for (var k = 0u; k < gid.x % (arrayLength(&a) - 92); k++) { out[gid.x] += a[k * 0x55555556]; }");
}

TEST(GpuPasses, MoveNoReadUpPastAWriteThatMovesDown) {
  expect_forms_agree_on("let i = gid.x * 4; out[i] = 7; out[i + 1] = out[i + 3]; out[i + 2] = out[i];");
}

TEST(GpuPasses, MaskAReadThatOnlyAGuardKeepsInBounds) {
  expect_forms_agree_on("if gid.x < arrayLength(&a) { out[gid.x] = a[gid.x]; }");
}

/// Each of --gtest_repeat's rounds takes new seeds.
uint64_t next_seed() {
  static uint64_t seed = 0;
  return seed++;
}

TEST(GpuPasses, KeepTheResultsOfRandomLoops) {
  for (int i = 0; i < 50; ++i) {
    const uint64_t seed = next_seed();
    expect_forms_agree(random::generate_loops(seed), seed);
  }
}

TEST(GpuPasses, KeepTheResultsOfTypicalPrograms) {
  for (int i = 0; i < 8; ++i) {
    const uint64_t seed = next_seed();
    expect_forms_agree(random::generate_typical(seed), seed);
  }
}

TEST(GpuPasses, KeepTheResultsOfRandomHlsl) {
  for (int i = 0; i < 100; ++i) {
    const uint64_t seed = next_seed();
    expect_forms_agree(random::generate_hlsl(seed), seed);
  }
}

TEST(GpuPasses, KeepTheResultsOfRandomPrograms) {
  for (int i = 0; i < 30; ++i) {
    const uint64_t seed = next_seed();
    expect_forms_agree(random::generate(seed), seed);
  }
}

}  // namespace
}  // namespace lanework::passes

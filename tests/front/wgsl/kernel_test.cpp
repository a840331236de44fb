#include <regex>
#include <thread>

#include "front/wgsl/compile.h"
#include "ir/printer.h"

namespace lanework::test {
namespace {

ir::Constant u32(uint32_t value) { return {Scalar::U32, value}; }

constexpr const char* kTiled = R"(
    @id(7) override width: u32;
    override area = width * 2;
    override unused = 1.5;
    @group(1) @binding(0) var<uniform> other: u32;
    @group(0) @binding(3) var<storage, read_write> out: array<u32>;
    var<workgroup> tile: array<u32, area>;
    fn never_called() { _ = other; }
    fn put(i: u32) { out[i] = tile[3] + i / (width - 3); }
    @compute @workgroup_size(width, 2) fn main() { put(0); }
    @fragment fn shade() { never_called(); })";

TEST(WgslInterface, ListsWhatEachEntryPointUses) {
  const auto program = wgsl::read(source_of(kTiled));
  const ir::Interface& interface = program->interface();
  ASSERT_EQ(interface.entries.size(), 2U);
  EXPECT_EQ(interface.entries[0].workgroup_size, (std::array<uint32_t, 3>{0, 2, 1}));
  EXPECT_EQ(interface.entries[0].bindings, std::vector<uint32_t>{1});
  EXPECT_EQ(interface.entries[0].overrides, (std::vector<uint32_t>{0, 1}));
  EXPECT_EQ(interface.entries[1].stage, ir::EntryInfo::Stage::Fragment);
  EXPECT_EQ(interface.entries[1].bindings, std::vector<uint32_t>{0});
  EXPECT_EQ(interface.bindings[1].binding, 3U);
  EXPECT_TRUE(interface.bindings[1].writable);
  EXPECT_EQ(to_string(interface.bindings[1].type), "array<u32>");
  EXPECT_EQ(interface.overrides[0].id, 7U);
  EXPECT_FALSE(interface.overrides[0].has_default);
  EXPECT_EQ(interface.overrides[2].type, Scalar::F32);
}

TEST(WgslInterface, ManyEntryPoints) {
  std::string text;
  for (int i = 0; i < 150; ++i)
    text += fmt::format("override o{0} = 1; @compute @workgroup_size(o{0}) fn e{0}() {{}}", i);
  const auto program = wgsl::read(source_of(text));
  for (uint32_t i = 0; i < 150; ++i)
    EXPECT_EQ(program->interface().entries[i].overrides, std::vector<uint32_t>{i});
}

TEST(WgslKernel, HoldsOnlyWhatTheEntryPointReaches) {
  const ir::Module kernel = kernel_of(kTiled, {{0, u32(4)}});
  EXPECT_EQ(kernel.workgroup_size, (std::array<uint32_t, 3>{4, 2, 1}));
  ASSERT_EQ(kernel.variables.size(), 2U);
  EXPECT_EQ(kernel.variables[0]->name, "out");
  EXPECT_EQ(to_string(kernel.variables[1]->type), "array<u32, 8>");
  ASSERT_EQ(kernel.functions.size(), 2U);
  EXPECT_EQ(kernel.functions[0]->name, "put");
}

TEST(WgslKernel, OverridesCanMakeItInvalid) {
  EXPECT_EQ(kernel_error_of(kTiled), "the override 'width' has no default, and was given no value");
  EXPECT_EQ(kernel_error_of(kTiled, {{0, u32(0)}}), "an array's count must be positive, not 0");
  EXPECT_EQ(kernel_error_of(kTiled, {{0, u32(1)}}), "index 3 is out of bounds for 'array<u32, 2>'");
  EXPECT_EQ(kernel_error_of(kTiled, {{0, u32(3)}}), "division by zero");
  EXPECT_EQ(kernel_error_of(kTiled, {{0, u32(513)}}),
            "a workgroup of 513 x 2 x 1 passes the limit of 1024 invocations");
}

TEST(WgslKernel, AGivenValueReplacesTheDefault) {
  const std::string text = "override zero = 0u; override a = 1 / zero;" + in_main("_ = a;");
  EXPECT_EQ(kernel_error_of(text), "division by zero");
  EXPECT_EQ(kernel_error_of(text, {{1, u32(5)}}), "");
}

TEST(WgslKernel, RefusesRendering) {
  EXPECT_EQ(kernel_error_of("@fragment fn shade() {}"),
            "'shade' cannot run: it is a fragment entry point, and only compute is supported");
  EXPECT_EQ(kernel_error_of("@group(0) @binding(0) var t: texture_multisampled_2d<f32>;" +
                            in_main("_ = textureDimensions(t);")),
            "'main' cannot run: multisampled textures are not supported");
}

TEST(WgslKernel, CanBeMadeOnSeveralThreads) {
  const auto program = wgsl::read(source_of(kTiled));
  std::vector<std::string> printed(4);
  const auto print = [&](uint32_t i) { return ir::print(program->make_kernel(0, {{0, u32(4 + i)}})); };
  {
    std::vector<std::jthread> threads;
    threads.reserve(printed.size());
    for (uint32_t i = 0; i < printed.size(); ++i) threads.emplace_back([&, i] { printed[i] = print(i); });
  }
  for (uint32_t i = 0; i < printed.size(); ++i) EXPECT_EQ(printed[i], print(i));
}

TEST(WgslKernel, EveryInstructionHasItsPlaceInTheSource) {
  const ir::Module kernel = kernel_of(in_main(R"(
      var v = vec3(lane);
      for (var i = 0; i < 4 && lane > 0; i++) {
        switch i { case 1 { continue; } default { v.zx += v.yy; } }
        if i == 2 { break; } else if i == 3 { return; }
      })"));
  ir::walk(kernel.entry().body,
           [](const ir::Inst& inst) { EXPECT_TRUE(inst.origin.span.known()) << name_of(inst.op); });
}

TEST(WgslKernel, AContinueLeavesAScopeThatOpensAfterEarlierDeclarations) {
  const std::string printed = ir::print(kernel_of(in_main(R"(
      loop {
        let odd = lane % 2 == 1;
        if odd { continue; }
        continuing { break if odd; }
      })")));
  EXPECT_EQ(std::regex_replace(printed, std::regex(" *//.*"), ""), R"(
@workgroup_size(8, 1, 1) @barriers(proven_uniform)
fn main() {
  %lane.1: u32 = input local_invocation_index
  loop ^1 {
    %2: u32 = rem %lane.1, 2u
    %odd.3: bool = eq %2, 1u
    scope ^2 {
      if ^3 %odd.3 {
        exit ^2
      }
      exit ^2
    }
    if ^4 %odd.3 {
      exit ^1
    }
    repeat ^1
  }
  return
}
)");
}

}  // namespace
}  // namespace lanework::test

// What the generated text looks like. Whether it is right is tested by running it, in tests/devices.
#include <gtest/gtest.h>

#include "lanework/lanework.h"

namespace lanework {
namespace {

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool lacks(std::string_view text, std::string_view part) { return !holds(text, part); }

/// The CUDA for a kernel whose body starts on line 4.
std::string cuda_for(const std::string& body, const KernelOptions& options = {}) {
  const std::string head =
      R"(enable subgroups; diagnostic(off, subgroup_uniformity); @group(0) @binding(0) var<storage, read_write> output: array<vec4f>;
    @group(0) @binding(1) var<storage, read_write> input: array<vec4f>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
  )";
  return Module::from_wgsl(head + body + "}", "k.wgsl").emit(Format::Cuda, options);
}

TEST(CudaText, KeepsTheSourcesNamesAndLines) {
  const std::string code = cuda_for("let v = input[i];\n\n let area = v.x * v.y;\n output[i].x = area;");
  EXPECT_PRED2(holds, code, "\"k.wgsl\"");
  EXPECT_PRED2(holds, code, "#line 6\n  const f32 area = ");
  EXPECT_PRED2(holds, code, "__launch_bounds__(64) main_kernel(");
}

TEST(CudaText, RestrictsOnlyBuffersThatAreNotWritten) {
  const std::string code = cuda_for("output[i] = input[i];");
  EXPECT_PRED2(holds, code, "const u8* __restrict__ input");
  EXPECT_PRED2(holds, code, " u8* output");
  EXPECT_PRED2(holds, code, "read_if<vec4<f32>>(");
}

TEST(CudaText, TakesASmallBufferAsAParameterUnlessItIsIndexed) {
  const auto reading = [](const std::string& element) {
    const std::string head = R"(@group(0) @binding(0) var<storage, read_write> output: u32;
      @group(0) @binding(1) var<uniform> sizes: vec4u; @compute @workgroup_size(1) fn main() { output = )";
    return Module::from_wgsl(head + element + "; }").emit(Format::Cuda);
  };
  EXPECT_PRED2(holds, reading("sizes.y"), "__grid_constant__");
  EXPECT_PRED2(lacks, reading("sizes[output]"), "__grid_constant__");
}

TEST(CudaText, HoldsOnlyTheHelpersThatItUses) {
  EXPECT_PRED2(lacks, cuda_for("output[i] = input[i];"), "reduce_angle");
  EXPECT_PRED2(holds, cuda_for("output[i] = sin(input[i]);"), "f32 reduce_angle(");
}

TEST(CudaText, StrictModeNamesTheRounding) {
  const std::string body = "output[i].x = input[i].x * input[i].y + 1;";
  const KernelOptions strict{.strict = true};
  EXPECT_PRED2(holds, cuda_for(body, strict), "__fmul_rn");
  EXPECT_PRED2(lacks, cuda_for(body), "__fmul_rn");
}

TEST(CudaText, TracksLanesOnlyAroundSubgroupOperations) {
  const std::string loop =
      "var sum = 0.0; for (var k = i; k < arrayLength(&input); k += 64) { sum += input[k].x; }";
  EXPECT_PRED2(lacks, cuda_for(loop + "output[i].x = subgroupAdd(sum);"), "ballot");
  EXPECT_PRED2(holds, cuda_for(loop + "if sum > 0 { output[i].x = subgroupAdd(sum); }"), "ballot(kAllLanes");
}

TEST(CudaText, NeedsNoBallotWhereLanesStayTogether) {
  const std::string body =
      "for (var k = 0u; k < arrayLength(&input); k++) { output[i].x += subgroupAdd(input[k].x); }";
  EXPECT_PRED2(lacks, cuda_for(body), "ballot");
}

TEST(CudaText, HidesACountersStartOnlyFromAWrapGuard) {
  EXPECT_PRED2(holds, cuda_for("for (var k = i; k >= i; k += 3) { output[k].x += 1; }"), "= opaque(i)");
  EXPECT_PRED2(lacks, cuda_for("for (var k = i; k < i + 900; k += 3) { output[k].x += 1; }"), "= opaque(");
}

TEST(CudaText, HidesASignedIndexFromNvrtc) {
  EXPECT_PRED2(holds, cuda_for("output[(i + 1737) * 0x40000001] = vec4f(1);"), "output + opaque(");
}

TEST(CudaText, KeepsALoopThatOnlySpins) {
  EXPECT_PRED2(holds, cuda_for("var x = i; while x != 1 { x = x * x + 2; } output[i].x = 1;"), "pmevent");
}

TEST(CudaText, SaysHowToLaunchTheGroupedKernel) {
  const std::string code = cuda_for("output[group.x * 64 + i] = vec4f(1);");
  EXPECT_PRED2(holds, code, "__launch_bounds__(256) main_kernel_grouped(");
  EXPECT_PRED2(holds, code, "on a grid of ceil(ceil(x / 4) * 1 / 1) by ceil(y / 1) by z");
}

TEST(CudaText, LetsABatchedLoopHaveRegistersAndNoFurtherUnrolling) {
  const std::string code =
      cuda_for("for (var k = i; k < arrayLength(&input); k += 64) { output[i] += input[k]; }");
  EXPECT_PRED2(holds, code, "__launch_bounds__(64, 1) main_kernel(");
  EXPECT_PRED2(holds, code, "#pragma unroll 1");
}

TEST(CudaText, LimitsRegistersOnlyWhereATileFitsThem) {
  const auto with_factor = [](const std::string& factor) {
    return cuda_for(R"(var sums: array<vec4f, 16>; var held: array<vec4f, 16>;
      for (var d = 0u; d < 16; d++) { held[d] = input[i * 16 + d]; }
      for (var k = 0u; k < group.x; k++) {
        for (var d = 0u; d < 16; d++) { sums[d] += input[k + d] * )" +
                    factor + R"(; }
        workgroupBarrier();
      }
      for (var d = 0u; d < 16; d++) { output[i * 16 + d] = sums[d]; })");
  };
  EXPECT_PRED2(holds, with_factor("held[0]"), "__launch_bounds__(64, 8) main_kernel(");
  EXPECT_PRED2(holds, with_factor("held[d]"), "__launch_bounds__(64) main_kernel(");
}

TEST(CudaText, RefusesAnotherSubgroupSize) {
  try {
    cuda_for("output[i] = input[i];", {.subgroup_size = 8});
    FAIL() << "it was accepted";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::InvalidCall);
    EXPECT_PRED2(holds, error.what(), "32");
  }
}

}  // namespace
}  // namespace lanework

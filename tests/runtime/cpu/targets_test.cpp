// The machine code for each kind of vector unit, whichever this machine has.
#include <gtest/gtest.h>

#include "passes/lowered.h"
#include "runtime/cpu/compile.h"

namespace lanework::cpu {
namespace {

std::string assembly(const llvm::Target& target, std::string_view body) {
  return assembly_of(test::kernel_of("", "64", body), {}, target);
}

bool has_line_with(const std::string& text, std::string_view instruction, std::string_view operand) {
  for (size_t at = text.find(instruction); at != std::string::npos; at = text.find(instruction, at + 1)) {
    if (text.find(operand, at) < text.find('\n', at)) return true;
  }
  return false;
}

constexpr std::string_view kAxpy = "out[gid.x] += a[gid.x] * f32(n);";
constexpr const char* kX86 = "x86_64-pc-linux-gnu";

TEST(Targets, TakeTheirWidthFromFeaturesNotFromTheModel) {
  EXPECT_TRUE(has_line_with(assembly({kX86, "x86-64", ""}, kAxpy), "mulps", "xmm"));
  EXPECT_TRUE(has_line_with(assembly({kX86, "x86-64", "+avx2,+fma"}, kAxpy), "vfmadd", "ymm"));
  EXPECT_TRUE(
      has_line_with(assembly({kX86, "x86-64", "+avx2,+fma,+avx512f,+evex512"}, kAxpy), "vfmadd", "zmm"));
  EXPECT_TRUE(
      has_line_with(assembly({"aarch64-unknown-linux-gnu", "generic", "+neon"}, kAxpy), "fmla", ".4s"));
}

TEST(Targets, GainNoFeaturesFromTheModel) {
  const std::string text = assembly({kX86, "sapphirerapids", "+avx2,+fma"},
                                    "if a[gid.x] > 0 { out[gid.x] += a[lid * n] * f32(n); }");
  EXPECT_TRUE(has_line_with(text, "vfmadd", "ymm"));
  EXPECT_EQ(text.find("%zmm"), std::string::npos);
  EXPECT_EQ(text.find("%k1"), std::string::npos);
}

TEST(Targets, MakePackedDotProductsByVnni) {
  constexpr std::string_view kDot = "out[gid.x] = f32(dot4I8Packed(bitcast<u32>(a[gid.x]), n));";
  EXPECT_TRUE(has_line_with(assembly({kX86, "x86-64", "+avx2"}, kDot), "vpmaddwd", "ymm"));
  EXPECT_TRUE(has_line_with(assembly({kX86, "x86-64", "+avx2,+avxvnni"}, kDot), "vpdpbusd", "ymm"));
  EXPECT_TRUE(has_line_with(assembly({kX86, "x86-64", "+avx512f,+avx512vl,+avx512vnni,+evex512"}, kDot),
                            "vpdpbusd", "zmm"));
}

TEST(Targets, MultiplyBytesDirectlyWhereOneSideHasNoSign) {
  constexpr std::string_view kDot = "out[gid.x] = f32(dot4I8Packed(bitcast<u32>(a[gid.x]) & 0x0F0F0F0F, n));";
  EXPECT_TRUE(has_line_with(assembly({kX86, "x86-64", "+avx2"}, kDot), "vpmaddubsw", "ymm"));
}

TEST(Targets, KeepALoopInNeonRegisters) {
  const std::string text = assembly({"aarch64-unknown-linux-gnu", "generic", "+neon"}, R"(
    var sum = 0.0;
    for (var k = 0u; k < n; k++) { sum += a[k] * a[k * n + gid.x]; }
    out[gid.x] = sqrt(sum);)");
  EXPECT_TRUE(has_line_with(text, "fmla\tv", ".4s"));
  EXPECT_TRUE(has_line_with(text, "fsqrt\tv", ".4s"));
  EXPECT_TRUE(has_line_with(text, "ldp\tq", "[x") || has_line_with(text, "ldr\tq", "[x"));
  for (const char* scalar : {"fmadd\ts", "fmul\ts", "fadd\ts", "fsqrt\ts"})
    EXPECT_EQ(text.find(scalar), std::string::npos) << scalar;
  EXPECT_FALSE(has_line_with(text, "ld1\t", ".s }[")) << "a vector is loaded lane by lane";
}

TEST(Targets, KeepHalvesInVectorsWithoutAUnitForThem) {
  const auto kernel = wgsl::read(std::make_shared<Source>("test", R"(
    enable f16;
    @group(0) @binding(0) var<storage, read_write> h: array<f16>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) gid: vec3u) {
      let x = h[gid.x];
      h[gid.x] = select(max(x * x + 1, floor(x)), sqrt(x), f32(x) < 0.5 && bool(x)) + f16(u32(x));
    })"));
  const std::string text = assembly_of(kernel->make_kernel(0, {}), {}, {kX86, "x86-64", "+avx2,+fma,+f16c"});
  EXPECT_TRUE(has_line_with(text, "vsqrtps", "ymm"));
  for (const char* scalar : {"vsqrtss", "vroundss", "vucomiss", "213ss", "231ss"})
    EXPECT_EQ(text.find(scalar), std::string::npos) << scalar;
}

TEST(Targets, ComputeTranscendentalsWithoutALibrary) {
  const std::string text = assembly({kX86, "x86-64", "+avx2,+fma"},
                                    "let x = a[gid.x]; out[gid.x] = pow(sin(x), tanh(x)) + atan(x);");
  for (size_t at = text.find("@PLT"); at != std::string::npos; at = text.find("@PLT", at + 1))
    EXPECT_TRUE(text.substr(0, at).ends_with(llvm::kGeneralSymbol));
  EXPECT_TRUE(has_line_with(text, "vdivps", "ymm"));
}

}  // namespace
}  // namespace lanework::cpu

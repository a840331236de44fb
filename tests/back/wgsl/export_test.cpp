#include "support/export.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "lanework/tile.h"
#include "support/judges.h"

namespace lanework::test {
namespace {

constexpr std::string_view kOut = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n\n";

std::string export_of(const std::string& source) { return Module::from_wgsl(source).emit(Format::Wgsl); }

/// A source that is as a person would write it comes back as it is.
void expect_unchanged(std::string source) {
  source.erase(0, 1);
  EXPECT_EQ(export_of(source), source);
}

std::string kernel_with(std::string_view body, std::string_view before = {}) {
  return fmt::format("{}{}@compute @workgroup_size(1)\nfn main() {{{}}}\n", kOut, before, body);
}

void expect_same_results(const std::string& source) {
  const Module module = Module::from_wgsl(source);
  const Buffers inputs{{"out", bytes_of<uint32_t>({3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3})}};
  const Buffers expected = run(Device("interp"), module, inputs);
  for (const std::string& judge : present_judges())
    EXPECT_EQ(run_export(judge, module, inputs), expected) << judge;
}

TEST(ReadableExport, KeepsDeclarations) {
  expect_unchanged(R"(
enable f16;

struct Inner {
  @size(32) tint: vec3h,
  @align(64) frame: mat3x2f,
}

struct Params {
  inner: Inner,
  größe: u32,
}

const table = array<f32, 3>(0.1, -2.0, 1e+30);

@group(1) @binding(2) var<uniform> params: Params;
@group(0) @binding(0) var<storage, read_write> step: array<atomic<i32>>;
@group(0) @binding(1) var<storage, read> _spare: vec2u;
var<private> seed: u32 = 0x9e3779b9u;

fn shade(color: ptr<function, vec3h>, by: f16) -> f16 {
  (*color).x *= by;
  return dot(*color, vec3h(0.5h));
}

@compute @workgroup_size(8, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
  _ = &_spare;
  var color = params.inner.tint.zyx;
  let shown = vec4f(vec3f(color).xy, table[id.x], f32(shade(&color, 2.0h)));
  atomicAdd(&step[params.größe ^ seed], i32(shown.w));
}
)");
}

TEST(ReadableExport, KeepsStatements) {
  expect_unchanged("\n" + kernel_with(R"(
  var total = 0u;
  for (var i = 0u; i < 8u; i++) {
    if i == 2u {
      continue;
    }
    if out[i] > 4u && (i < 3u || i > 5u) {
      total += i;
    } else if out[i] == 1u {
      break;
    } else {
      out[i + 1u] <<= 1u;
    }
  }
  for (var i = 9; i > -2147483648; i -= 3) {
    switch i {
      case 1, -2: {
        return;
      }
      default: {
        total--;
      }
    }
  }
  while out[0] != total {
    out[0] /= 2u;
  }
  loop {
    let next = total * 3u;
    if next > 9u {
      continue;
    }
    out[1] = next;
    continuing {
      total = next;
      break if total % 2u == 0u;
    }
  }
)"));
}

TEST(ReadableExport, ProvesNothingThatWgslCanSee) {
  expect_unchanged("\n" + kernel_with(R"(
  var i = out[0];
  out[i] += twice(i);
  for (i = twice(8u); i > 0u; i >>= 1u) {
    workgroupBarrier();
  }
)",
                                      "fn twice(x: u32) -> u32 {\n  return x * 2u;\n}\n\n"));
}

TEST(ReadableExport, HasOnlyTheParenthesesThatAreNeeded) {
  expect_unchanged("\n" + kernel_with(R"(
  let a = out[0];
  let b = i32(out[1]);
  out[0] = a + a * a - (a - a) + (a + a) * a / (a % a);
  out[1] = (a & a & ~a) | ((a << 1u) >> (a + a));
  out[2] = u32(-(-b) - -b < b + b && !(a < (a >> 1u)));
  out[3] = u32(select((a < a), a > a, a < a));
)"));
}

TEST(ReadableExport, MultipliesOutSmallWholePowers) {
  const std::string text = Module::from_wgsl(kernel_with(R"(
  let v = vec2f(f32(out[0]));
  let cube = pow(v, vec2f(3));
  out[0] = u32(cube.x + pow(v.y, 0) + pow(v.y, 2.5));
)"))
                               .emit(Format::Wgsl);
  EXPECT_TRUE(text.find("let cube = v * v * v;") != std::string::npos) << text;
  EXPECT_TRUE(text.find("cube.x + 1.0 + pow(v.y, 2.5)") != std::string::npos) << text;
}

TEST(ReadableExport, RenamesOnlyWhatItMust) {
  EXPECT_EQ(
      export_of(kernel_with("let max = out[0]; { let max = max + 1; var vec2f = max; out[1] = vec2f; }")),
      kernel_with(R"(
  let max_1 = out[0];
  let max_2 = max_1 + 1u;
  var vec2f_1 = max_2;
  out[1] = vec2f_1;
)"));
}

TEST(ReadableExport, WritesATileKernelWithoutSubgroups) {
  const Module module = Module::from_tiles("halve", [] {
    using namespace tile;
    Variable x = gather(input<float, 1>("x"), iota<32>());
    loop(0, parameter<int32_t>("match"), [&](const Index&) {
      leave_if(max(x) < 1);
      x = x * 0.5;
    });
    scatter(output<float, 1>("y"), iota<32>(), x);
  });
  const std::string source(exported(Format::Wgsl, module).text());
  for (const char* part :
       {"  match_1: i32,\n", "@workgroup_size(32)\nfn halve(", "for (var i = 0; i < sizes.match_1; i++) {",
        "if workgroupUniformLoad(&agreed) {\n      break;"}) {
    EXPECT_NE(source.find(part), std::string::npos) << part << " is not in\n" << source;
  }
  EXPECT_EQ(source.find("subgroup"), std::string::npos);
}

TEST(Dawn, RefusesWhatIsNotUniform) {
  if (const std::string why = why_judge_is_absent("dawn"); !why.empty()) GTEST_SKIP() << why;
  EXPECT_NE(refusal_by("dawn", kernel_with("if out[0] == 1 { workgroupBarrier(); }")).find("uniform"),
            std::string::npos);
}

TEST(Export, KeepsTheOrderOfLoadsAndCalls) {
  expect_same_results(
      kernel_with(R"(
    out[0] += bump();
    out[bump() % 4 + 4] += out[0];
    out[8] = out[0] * bump() + out[0];
    var v = vec4u(1, 2, 3, 4);
    v[turn(&v)] += turn(&v);
    out[9] = vec4u(v)[turn(&v)];
    v.xy = v.yx;
    out[10] = dot(v, vec4u(1, 10, 100, 1000));
    out[11] = u32((out[0] > 1 && bump() > 99) || bump() > 1) + out[0];)",
                  "fn bump() -> u32 { out[0]++; return out[0]; }\n"
                  "fn turn(v: ptr<function, vec4u>) -> u32 { *v = v.yzwx; return v.x % 4; }\n"));
}

TEST(Export, HidesWhatAConstantExpressionMayNotDo) {
  expect_same_results(kernel_with(R"(
    let zero = 0u; let far = 33u; let least = -2147483648; let huge = 3e38f; let minus = -1;
    out[0] = out[0] / zero + 7u % zero;
    out[1] = (out[1] << far) + (0xFFFFFFFFu << (far - 2));
    out[2] = u32(least / minus) + clamp(out[2], far, zero) * 0;
    out[3] = extractBits(out[3], far - 2, far);
    if out[4] == 0 { out[4] = u32(huge * huge) + vec2(out[0])[far] + out[minus]; })"));
}

TEST(Export, CopiesTheStructsOfBuiltinsOnlyToKeepThem) {
  const std::string source = kernel_with(R"(
    let tried = atomicCompareExchangeWeak(&word, 1, 2);
    var parts = array(frexp(f32(out[0])), frexp(8.0f));
    out[0] = tried.old_value + u32(tried.exchanged) + u32(parts[out[1]].exp);)",
                                         "var<workgroup> word: atomic<u32>;\n");
  expect_same_results(source);
  EXPECT_NE(export_of(source).find("let tried = atomicCompareExchangeWeak(&word, 1u, 2u);"),
            std::string::npos);
}

TEST(Export, KeepsLongChainsFlat) {
  constexpr int kLinks = 3000;
  std::string chain, sum = "out[2]", all = "out[3] > 0";
  for (int i = 0; i < kLinks; ++i) {
    chain += fmt::format("if out[i] == {} {{ out[i + 8] = {}; if i == 5 {{ break; }} }} else ", i, i + 1);
    sum += fmt::format(" + out[{}]", i % 16);
    all += fmt::format(" && out[3] != {}", i + 9);
  }
  const std::string source = kernel_with(fmt::format(
      "for (var i = 0; i < 8; i++) {{ {} {{}} }} out[2] = {}; out[3] = u32({});", chain, sum, all));
  const Module module = Module::from_wgsl(source);
  const Buffers inputs{{"out", bytes_of<uint32_t>({3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3})}};
  for (const char* judge : {"wgsl", "hlsl"})
    EXPECT_EQ(run_export(judge, module, inputs), run(Device("interp"), module, inputs)) << judge;
  const std::string text = export_of(source);
  EXPECT_LT(text.size(), 3 * source.size());
  EXPECT_EQ(why_judge_is_absent("dawn").empty() ? refusal_by("dawn", text) : "", "");
}

TEST(Export, NestsAsDeeplyAsTheSource) {
  std::string body = "out[1]++;";
  for (int depth = 0; depth < 250; ++depth)
    body = fmt::format("if out[0] == 0 {{}} else if out[0] > 1 {{ {} }} else {{ return; }}", body);
  EXPECT_NO_THROW(exported(Format::Wgsl, Module::from_wgsl(kernel_with(body))));
}

}  // namespace
}  // namespace lanework::test

// The printer and the parser of the IR.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/diagnostic.h"
#include "front/wgsl/wgsl.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "passes/cpu/lower.h"
#include "passes/gpu/lower.h"
#include "passes/hlsl/lower.h"
#include "passes/wgsl/lower.h"
#include "random/generate.h"
#include "random/loops.h"

namespace lanework::ir {
namespace {

std::string text_of(const Module& module) { return print(module, SourceLines::Omitted); }
Module parsed(std::string text) { return parse(std::make_shared<Source>("test.ir", std::move(text))); }

/// Its first line.
std::string error_in(const std::string& text) {
  try {
    parsed(text);
    return "no error";
  } catch (const CompileError& error) {
    const std::string message = render(error.diagnostic, Source("test.ir", text));
    return message.substr(0, message.find('\n'));
  }
}

constexpr std::string_view kWhole = R"(struct !Pair { a: f16, @align(16) @size(32) b: vec2<i32> }
struct !Pair.2 { pairs: array<!Pair, 2>, count: atomic<u32> }
@group(1) @binding(2) @alias(0) var<storage> $x.0: array<mat2x3<f32>>
@group(0) @binding(0) @alias(0) var<storage, read_write> $y.1: !Pair.2
@unzeroed var<workgroup> $tile.2: array<f32, 4>
var<constant> $table.3: array<f32, 4> = array<f32, 4>(-0f, 1e-45f, -inff, f32(0x7fc00001))

fn f(%p.1: ptr<storage, !Pair.2, read_write>) -> !Pair {
  return !Pair(0.5h, vec2<i32>())
}

@workgroup_size(4, 2, 1) @barriers(uniform)
fn f.2() {
  %2: !Pair = call f $y.1
  %3: u32 = input workgroup_id.y
  %4: u32 = arrayLength $x.0
  %last.5: i32 = loop ^1 @rolled %i.6 = -1i {
    switch ^2 %i.6 case 1 2 {
      exit ^1 %i.6
    } case 7 {
      exit ^2
    }
    repeat ^1 2i
  }
  return
}
)";

constexpr std::string_view kLowered = R"(@group(0) @binding(0) var<storage> $x.0: array<f32>

@workgroup_size(4, 1, 1) @form(lowered, signed_indices)
fn main() {
  %1: u32 = arrayLength $x.0[*4 +0]
  %2: f32, %3: f32 = read $x.0[*4 -8] @safe_when_masked 2i, true
  return
}
)";

TEST(IrText, PrintsWhatItRead) {
  for (const std::string_view text : {kWhole, kLowered}) EXPECT_EQ(text_of(parsed(std::string(text))), text);
}

TEST(IrText, NamesNeedNoNumbers) {
  EXPECT_EQ(text_of(parsed(
                "// A comment.\r\nfn main() {\r\n\r\n %one: u32 = add 0u, 1u // Another.\r\n return\r\n}")),
            "\n@workgroup_size(1, 1, 1)\nfn main() {\n  %one.1: u32 = add 0u, 1u\n  return\n}\n");
}

TEST(IrText, AnErrorNamesItsPlace) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"%a: u32 = selct 1u, 2u", "2:11: error: unknown operation 'selct'; did you mean 'select'?"},
      {"%a: u33 = add 1u, 2u", "2:5: error: unknown type 'u33'"},
      {"%a: u32 = add %a, 2u", "2:15: error: '%a' is not defined here"},
      {"%a: u32 = add 1u 2u", "2:18: error: expected the end of the line, but found '2u'"},
      {"%a: u32 = add 1u, 4294967296u",
       "2:19: error: expected a number that its suffix can hold, but found '4294967296u'"},
      {"%a: u32 = add 1u, 2i", "2:11: error: operand types differ"},
      {"%a: u32 = extract", "2:11: error: the wrong number of operands"},
      {"%a: u32 = not 1u\n%a: u32 = not 1u", "3:1: error: '%a' is defined twice"},
      {"scope ^s {\n%a: u32 = not 1u\nexit ^s\n}\n%b: u32 = not %a", "6:15: error: '%a' is not defined here"},
      {"scope ^s {\nexit ^s\n}\nexit ^s", "5:6: error: '^s' is not defined here"},
      {"return", "2:1: error: a block's last instruction must alone end it"},
  };
  for (const auto& [body, error] : cases)
    EXPECT_EQ(error_in("fn main() {\n" + std::string(body) + "\nreturn\n}"), "test.ir:" + std::string(error));
}

TEST(IrText, TextThatLacksAnyPartIsReadOrRefused) {
  for (const std::string_view text : {kWhole, kLowered}) {
    size_t refused = 0;
    for (size_t start = 0; start < text.size(); ++start) {
      for (const size_t length : {size_t{1}, size_t{4}, size_t{9}, text.size()})
        refused += error_in(std::string(text).erase(start, length)).starts_with("test.ir") ? 1 : 0;
    }
    EXPECT_GT(refused, 2 * text.size());
  }
}

TEST(IrText, MustBeInTheFormThatItDeclares) {
  const std::array<std::string_view, 3> cases[] = {
      {"flat", "", "2:26: error: there is no form 'flat'"},
      {"inlined", "scope ^s {\nreturn\n}", "5:1: error: an early return in the form 'inlined'"},
      {"inlined", "write $y[*4 +0] 0u, true, 1u", "4:1: error: a place outside the form 'places'"},
      {"lowered", "%n: u32 = arrayLength $y", "4:11: error: a pointer in the form 'places'"},
      {"lowered", "%n: u32 = arrayLength $y[]", "4:11: error: an array's length needs its stride"},
      {"lowered", "%v: vec2<u32> = construct 1u, 2u",
       "4:17: error: a composite value in the form 'scalarized'"},
      {"lowered", "%b: bool = gt 1u, 2u",
       "4:12: error: arithmetic that is not primitive in the form 'scalarized'"},
      {"lowered", "%h: bf16 = convert 1f",
       "4:12: error: a conversion that the form 'native_conversions' lacks"},
      {"lowered", "write $y[*4 +0] 0i, true, 1u",
       "4:1: error: a signed index outside the form 'signed_indices'"},
      {"expanded_math", "%e: f32 = exp 1f", "4:11: error: a transcendental in the form 'expanded_math'"},
      {"native_scalars", "%b: u8 = convert 1u", "4:10: error: a scalar that the form 'native_scalars' lacks"},
  };
  for (const auto& [form, body, error] : cases) {
    EXPECT_EQ(error_in(fmt::format("@group(0) @binding(0) var<storage, read_write> $y: array<u32>\n"
                                   "@workgroup_size(1) @form({})\nfn main() {{\n{}\nreturn\n}}",
                                   form, body)),
              "test.ir:" + std::string(error));
  }
}

/// The text must come back as it went, and the passes must find nothing missing from it.
void expect_round_trips(const Program& program) {
  const auto whole = [&] { return program.make_kernel(0, {}); };
  const auto reread = [](const Module& module) {
    const std::string text = text_of(module);
    Module copy = parsed(text);
    EXPECT_EQ(text_of(copy), text);
    return copy;
  };
  Module original = whole();
  Module copy = reread(original);
  passes::lower_for_gpu(original, {});
  passes::lower_for_gpu(copy, {});
  EXPECT_EQ(text_of(reread(copy)), text_of(original));
  reread(passes::lower_for_cpu(whole(), {}, {.lanes = 8}).usual().module);
  for (const bool is_wgsl : {false, true}) {
    Module exported = whole();
    is_wgsl ? passes::lower_for_wgsl(exported) : passes::lower_for_hlsl(exported);
    reread(exported);
  }
}

TEST(IrText, RandomProgramsComeBackWhole) {
  for (uint64_t seed = 0; seed < 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    for (const auto& draft :
         {random::generate(seed), random::generate_typical(seed), random::generate_loops(seed)})
      expect_round_trips(*wgsl::read(std::make_shared<Source>("test", random::render(draft))));
  }
}

}  // namespace
}  // namespace lanework::ir

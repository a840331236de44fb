// A typical program's shape, parameters and declarations.
#include <algorithm>
#include <bit>

#include "random/generate.h"
#include "random/typical.h"

namespace lanework::random {
namespace {

constexpr uint32_t kRounds = 6;
constexpr uint32_t kMostInvocations = 5000;

// The parameters that bound loops or keep stores disjoint never get extreme values: count, step, items, pitch
// and half.
constexpr std::string_view kPrelude = R"(struct Parameters {
w: u32, h: u32, n: u32, stride: u32, offset: u32, divisor: u32, shift: u32, first: u32, last: u32,
count: u32, step: u32, items: u32, pitch: u32, half: u32, bias: u32,
}
struct Record { a: u32, b: vec2u, c: f32 }
@group(0) @binding(0) var<#0> p: Parameters;
@group(0) @binding(1) var<storage, read_write> reach: array<atomic<u32>, 64>;
const probing = false;
fn note(binding: u32, index: I) {
if probing && u32(index) < 24000 { atomicMax(&reach[binding], u32(index) + 1); }
}
)";

}  // namespace

Text TypicalWriter::choose(std::initializer_list<Choice> choices) {
  uint32_t total = 0;
  for (const Choice& choice : choices) total += choice.weight;
  uint32_t drawn = dice_.below(total);
  const Choice* choice = choices.begin();
  for (; drawn >= choice->weight; ++choice) drawn -= choice->weight;
  return choice->make();
}

void TypicalWriter::choose_shape() {
  using Size = std::array<uint32_t, 3>;
  is_flat_ = dice_.percent(55);
  if (is_flat_) {
    size_[0] = dice_.one_of({1, 2, 4, 7, 8, 16, 24, 32, 32, 33, 64, 64, 64, 100, 128, 256});
  } else {
    size_ = dice_.one_of<Size>({{8, 8, 1},
                                {8, 8, 1},
                                {16, 16, 1},
                                {16, 4, 1},
                                {32, 2, 1},
                                {4, 4, 1},
                                {2, 16, 1},
                                {1, 8, 1},
                                {1, 64, 1},
                                {1, 1, 1},
                                {16, 1, 1},
                                {5, 3, 1},
                                {3, 8, 1},
                                {12, 6, 1},
                                {4, 2, 2},
                                {4, 4, 4}});
  }
  is_signed_ = dice_.percent(45);
  has_barriers_ = invocations() > 1 && dice_.percent(30);
  has_halves_ = dice_.percent(15);
  accumulators_ = dice_.one_of({1, 1, 1, 2, 3, 14});
}

/// A comment with the workgroups and the parameters of one dispatch.
Text TypicalWriter::round(bool is_wild) {
  const uint32_t rows = is_flat_ ? 1 : dice_.between(1, 3);
  const uint32_t most =
      std::clamp(kMostInvocations / (invocations() * rows), 5U, invocations() < 16 ? 150U : 45U);
  const uint32_t columns = dice_.between(most / 3, most);
  const uint32_t width = columns * size_[0];
  const uint32_t height = rows * size_[1] * size_[2];

  const auto near = [&](uint32_t value) {
    const uint32_t less =
        dice_.one_of({0U, 0U, 1U, 2U, dice_.below(size_[0] + 1), dice_.below(value / 2 + 1)});
    return dice_.percent(15) ? value + dice_.below(4) : value - std::min(less, value - 1);
  };
  const auto limit = [&] {
    return dice_.one_of({0U, 1U << 31}) +
           dice_.one_of({0U, 1U, ~0U, dice_.below(60) - 40, 0 - dice_.below(width)});
  };
  const auto or_wild = [&](uint32_t value) {
    if (!is_wild || dice_.percent(65)) return value;
    return dice_.one_of({0U, limit(), limit(), 0 - value, 1U << dice_.between(16, 31),
                         UINT32_MAX / width + dice_.below(3), value + (1U << 31)});
  };
  const uint32_t w = near(width);
  const uint32_t first = is_wild ? limit() : dice_.below(4);
  const std::array values{
      or_wild(w),
      or_wild(near(height)),
      or_wild(near(width * height)),
      or_wild(dice_.one_of({1U, 2U, 3U, 4U, 16U, is_flat_ ? 5 : w})),
      or_wild(dice_.one_of({0U, 1U, dice_.below(40), 0 - dice_.below(40)})),
      or_wild(dice_.one_of({dice_.between(1, 9), dice_.between(10, 200), 1U << dice_.below(8)})),
      or_wild(dice_.below(5)),
      first,
      first + dice_.below(24) - (is_wild ? 3 : 0),
      dice_.one_of({dice_.below(6), dice_.below(14), 8U}),
      dice_.between(1, 4),
      near(width * height * dice_.between(1, 3)) + dice_.one_of({0U, dice_.below(width)}),
      width + dice_.one_of({0, 0, 1, 16}),
      dice_.percent(70) ? std::bit_ceil(invocations()) / 2 : dice_.below(invocations() + 2),
      kBias};
  Text text = fill("// round #0 #1 1 with", {columns, rows});
  for (const uint32_t value : values) text += fill(" #0", {value});
  return text + "\n";
}

TypicalWriter::Element TypicalWriter::any_element() {
  static constexpr Element kWord{"u32", "#0", "#0"};
  if (has_halves_ && dice_.percent(60)) {
    return dice_.one_of<Element>(
        {{"f16", "u32(i32(#0 * 64))", "f16(#0 % 1024)"},
         {"vec4h", "u32(i32(#0.x * 64) - i32(#0.w))", "vec4h(f16(#0 % 1024), 2, 3, 4)"},
         {"vec2h", "u32(i32(#0.x * 64) - i32(#0.y))", "vec2h(f16(#0 % 1024), 2)"}});
  }
  return dice_.one_of<Element>({kWord,
                                kWord,
                                kWord,
                                kWord,
                                {"f32", "bitcast<u32>(#0)", "f32(#0 % 4096)"},
                                {"u32", "(dot4U8Packed(#0, ~#0) + u32(dot4I8Packed(#0, 0x80FF7F02)))", "#0"},
                                {"vec2u", "(#0.x - #0.y)", "vec2u(#0, ~#0)"},
                                {"vec3u", "(#0.x + #0.y * #0.z)", "vec3u(#0, 1, ~#0)"},
                                {"vec4u", "dot(#0, vec4u(1, 3, 5, 7))", "(vec4u(1, 2, 3, 4) + #0)"},
                                {"vec4u", "#0.z", "(vec4u(1, 2, 3, 4) * #0)"},
                                {"Record", "(#0.a + #0.b.y)", "Record(#0, vec2u(~#0, 7), 1.5)"}});
}

TypicalWriter::Array TypicalWriter::declare(const char* stem, const Element& element, bool writable) {
  const Text name = fresh(stem);
  Array array{name, bindings_++, element};
  Text type = fill("array<#0>", {element.type});
  if (dice_.percent(8)) {
    type = fill("array<#0, #1>", {element.type, dice_.one_of({16U, 256U, 1000U, dice_.between(1, 3000)})});
  } else if (dice_.percent(10)) {
    declarations_ += removable(fill("struct Of_#0 { head: u32, rest: #1 }\n", {name, type}));
    type = "Of_" + name;
    array.name += ".rest";
  }
  declarations_ +=
      removable(fill("@group(0) @binding(#0) var<storage#1> #2: #3; // length #4\n",
                     {array.binding, writable ? ", read_write" : "", name, type, dice_.between(1, 300)}));
  array.type = type;
  return array;
}

/// Declares a read-only binding that aliases the array.
TypicalWriter::Array TypicalWriter::view_of(const Array& array) {
  const Text owner = array.name.substr(0, array.name.find('.'));
  Array view = array;
  view.name = "seen_" + array.name;
  declarations_ +=
      removable(fill("@group(0) @binding(#0) var<storage> seen_#1: #2; // length 9 // view #1 0\n",
                     {bindings_++, owner, array.type}));
  return view;
}

Text TypicalWriter::entry_point() {
  Text body = fill(
      "let x = I(gid.x);\nlet y = I(gid.y * #0 + gid.z);\nlet lane = I(index);\n"
      "let width = I(groups.x * #1);\nlet height = I(groups.y * #2);\nlet flat = #3;\n",
      {size_[2], size_[0], size_[1] * size_[2], is_flat_ ? "x" : "y * width + x"});
  Text total = "0u";
  for (uint32_t i = 0; i < accumulators_; ++i) {
    body += fill("var acc#0 = #0u;\n", {i});
    total += removable(fill(" + acc#0 * #1", {i, 2 * i + 1}));
  }
  if (!has_barriers_ && dice_.percent(60)) {
    body += removable(fill("if #0 { return; }\n", {dice_.percent(25) ? "!" + condition()
                                                   : is_flat_        ? "x >= I(p.n)"
                                                                     : "x >= I(p.w) || y >= I(p.h)"}));
  }
  body += statements(dice_.between(1, 3));
  if (has_barriers_) {
    for (uint32_t i = dice_.between(1, 2); i > 0; --i) {
      body += removable_whole(choose({{3, [&] { return tree(); }},
                                      {2, [&] { return tiled_loop(); }},
                                      {1, [&] { return histogram(); }}}));
    }
  }
  body += fill("acc0 = #0;\n", {total});
  accumulators_ = 1;
  body += removable(store(own_index()));
  return fill(
      "@compute @workgroup_size(#0, #1, #2)\n"
      "fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_id) lid: vec3u,\n"
      "    @builtin(local_invocation_index) index: u32, @builtin(workgroup_id) wid: vec3u,\n"
      "    @builtin(num_workgroups) groups: vec3u) {\n#3}\n",
      {size_[0], size_[1], size_[2], body});
}

Text TypicalWriter::program() {
  choose_shape();
  Text header = fill("// seed #0\n// subgroup_size 32\n", {seed_});
  for (uint32_t i = 0; i < kRounds; ++i) header += round(i >= kRounds / 2);
  header +=
      fill("#0alias I = #1;\nalias J = #2;\n",
           {has_halves_ ? "enable f16;\n" : "", is_signed_ ? "i32" : "u32", is_signed_ ? "u32" : "i32"});
  header += fill(kPrelude, {dice_.percent(80) ? "uniform" : "storage"});
  const Text entry = entry_point();
  return header + declarations_ + entry;
}

Text generate_typical(uint64_t seed) { return TypicalWriter(seed).program(); }

}  // namespace lanework::random

#include "random/loops.h"

#include <array>

#include "random/dice.h"
#include "random/draft.h"

namespace lanework::random {
namespace {

constexpr uint32_t kSlots = 24;  // Output elements per invocation.

class LoopWriter {
 public:
  explicit LoopWriter(uint64_t seed) : seed_(seed), dice_(seed) {}

  Text program() {
    size_ = dice_.one_of<std::array<uint32_t, 2>>({{1, 1}, {1, 64}, {2, 8}, {4, 4}, {8, 8}, {32, 1}, {3, 2}});
    const std::array groups{dice_.one_of({1U, 4U, 9U, invocations() < 8 ? 70U : 16U}), dice_.between(1, 5)};
    has_tile_ = dice_.percent(35);
    const uint32_t outputs = groups[0] * groups[1] * invocations() * kSlots;
    Text text = fill("// seed #0\n// workgroups #1 #2 1\n// subgroup_size 32\n",
                     {std::to_string(seed_), groups[0], groups[1]});
    text += "enable f16;\nstruct Item { place: vec3u, weight: f32, pair: vec2u, flag: u32, rank: i32 }\n";
    text += "@group(0) @binding(0) var<uniform> sizes: array<vec4u, 2>;\n";
    text += buffer(1, "> a: array<u32>", length());
    text += buffer(2, "> b: array<u32>", length());
    text += buffer(3, "> halves: array<f16>", length());
    text += buffer(4, "> items: array<Item>", length());
    text += buffer(5, ", read_write> out: array<u32>", outputs - dice_.one_of({0U, dice_.below(kSlots)}));
    invocations_in_all_ = outputs / kSlots;
    text += buffer(6, ", read_write> field: array<u32>",
                   invocations_in_all_ * dice_.between(1, 40) + dice_.below(9));
    text += "@group(0) @binding(7) var<storage> seen: array<u32>; // length 9 // view field 0\n";
    text += fill("var<workgroup> wide: array<u32, #0>;\n", {invocations() * dice_.one_of({16U, 32U})});
    text += fill("var<workgroup> tile: array<u32, #0>;\n@compute @workgroup_size(#1, #2)\n",
                 {2 * invocations(), size_[0], size_[1]});
    text +=
        "fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(workgroup_id) group: vec3u,\n"
        "@builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {\n";
    text += fill("let own = ((group.y * groups.x + group.x) * #0u + lane) * #1u;\nvar sum = 1u;\n",
                 {invocations(), kSlots});
    for (uint32_t i = dice_.below(3); i > 0; --i) text += removable(guard());
    for (uint32_t i = dice_.between(1, 3); i > 0; --i) text += removable_whole(part());
    return text + "out[own] = sum;\n}\n";
  }

 private:
  uint32_t invocations() const { return size_[0] * size_[1]; }
  uint32_t length() { return dice_.one_of({dice_.between(1, 100), dice_.between(100, 2000), 12000U}); }

  static Text buffer(uint32_t binding, const Text& declaration, uint32_t length) {
    return fill("@group(0) @binding(#0) var<storage#1; // length #2\n", {binding, declaration, length});
  }

  Text uniform() { return fill("sizes[#0][#1]", {dice_.below(2), dice_.below(4)}); }
  Text id() { return dice_.one_of({"gid.x", "gid.y", "gid.x", "gid.y", "group.x", "group.y", "lane"}); }

  Text guard() {
    const Text tested = has_tile_ ? dice_.one_of({"group.x", "group.y"}) : id();
    return fill("if #0 > #1 + #2u { return; }\n", {tested, uniform(), dice_.one_of({0U, 3U, 40U})});
  }

  /// Returns an index in terms of the induction variable `k`. It may be contiguous, aligned, widely strided,
  /// decreasing or wrapping.
  Text index(const Text& k) {
    const Text base = dice_.one_of<Text>({"0u", id(), id() + " * 4u", fill("#0 * #1", {id(), uniform()}),
                                          fill("#0 * 4u * #1", {id(), uniform()}), uniform()});
    const Text term = dice_.one_of<Text>({k, k, k, k + " * 4u", k + " * " + uniform(), "(70u - " + k + ")",
                                          k + " * 0x40000000u", "min(" + k + ", " + uniform() + ")"});
    return fill("#0 + #1#2", {base, term, dice_.one_of({"", "", "", " + 1u", " + 4u", " - 1u"})});
  }

  Text read(const Text& k) {
    switch (dice_.below(8)) {
      case 0: return fill("bitcast<u32>(f32(max(halves[#0], -9h)))", {index(k)});
      case 1:
        return fill("dot(items[#0].place, vec3u(1, 3, 5)) + bitcast<u32>(items[#0].weight)", {index(k)});
      case 2: return fill("items[#0].pair.y + 3u * items[#0].flag + u32(items[#0].rank)", {index(k)});
      case 3:
        return fill("a[(#0) * 4u] + 3u * a[(#0) * 4u + 1u] + 5u * a[(#0) * 4u + #1u]",
                    {index(k), dice_.between(2, 4)});
      case 4: return fill("a[b[#0] % 128u]", {index(k)});
      default: return fill("#0[#1]", {dice_.one_of({"a", "b"}), index(k)});
    }
  }

  Text statement(const Text& k) {
    Text use = fill("sum = sum * 31u + #0;\n", {read(k)});
    switch (dice_.below(12)) {
      case 0: return fill("if #0 < #1 {\n#2}\n", {id(), uniform(), use});
      case 1:
        return fill("if #0 + #1 < #2 {\n#3} else {\nout[own + 1u] ^= sum;\n}\n", {id(), k, uniform(), use});
      case 2: return fill("if #0 < #1u { out[own + #0] += sum; }\n", {k, kSlots});
      case 3:
        return fill("out[own + #0u] = sum;\nout[own + #1u] = #2;\n",
                    {dice_.between(2, 5), dice_.between(2, 5), read(k)});
      default: return use;
    }
  }

  Text loop() {
    const bool is_signed = dice_.percent(30);
    const Text type = is_signed ? "i32" : "u32";
    // Sometimes start near the type's maximum, where a careless trip count computation would wrap.
    const Text origin = dice_.percent(85) ? type + "(0)" : is_signed ? "0x7fffff00i" : "0xffffff00u";
    const Text first = dice_.one_of<Text>({"0u", "0u", "0u", "lane", uniform() + " / 4u"});
    const Text step = dice_.one_of<Text>({"1u", "1u", "1u", "3u", "4u", uniform() + " % 4u + 1u"});
    Text body = fill("let k = u32(i - #0);\n", {origin});
    for (uint32_t i = dice_.between(1, 3); i > 0; --i) body += removable(statement("k"));
    if (dice_.percent(20))
      body += fill("if sum % 16u == 0u { #0; }\nsum++;\n", {dice_.one_of({"break", "continue"})});
    return fill(
        "for (var i = #0 + #1(#2)#3; i #4 #0 + #1(#5); i += #1(#6)) {\n#7}\n",
        {origin, type, first, is_signed && dice_.percent(50) ? " - 5" : "", dice_.one_of({"<", "<", "<="}),
         fill("#0#1", {uniform(), dice_.one_of({"", " + 16u"})}), step, body});
  }

  /// A loop that stages data in workgroup memory. Some of the tile may keep its initial zeros.
  Text tiled_loop() {
    return fill(
        "for (var k = 0u; k < #0 % 4u; k++) {\n#1tile[lane] = #2;\n#3workgroupBarrier();\n"
        "sum = sum * 31u + tile[(lane + #4) % #5u];\nworkgroupBarrier();\n}\n",
        {uniform(), dice_.percent(25) ? "if lane % 3u != 0u { tile[lane] = 1u; }\n" : "", read("k"),
         dice_.percent(50) ? fill("tile[lane + #0u] = sum;\n", {invocations()}) : "",
         dice_.one_of<Text>({"1u", uniform()}), invocations() * dice_.between(1, 2)});
  }

  /// Strided accesses to a larger tile, which the GPU passes would pad to avoid bank conflicts.
  Text strided_exchange() {
    const uint32_t stride = dice_.one_of({2U, 8U, 16U, 20U, 32U});
    const Text column = dice_.one_of<Text>({"0u", "1u", uniform() + " % 2u", uniform()});
    return fill(
        "wide[lane * #0u + #1] = sum;\nworkgroupBarrier();\n"
        "sum += wide[lane] + 3u * wide[(lane ^ 1u) * #0u + 1u] + 5u * wide[lane / 2u * #0u + "
        "#1];\nworkgroupBarrier();\n",
        {stride, column});
  }

  /// A grid-stride loop that reads and writes one buffer, perhaps through two bindings. It may have a
  /// loop-carried dependence through memory.
  Text in_place() {
    const Text next = fill("i + #0u", {invocations_in_all_});
    const Text from = dice_.one_of({"seen", "seen", "field"});
    const Text step = dice_.percent(50) ? fill("#0u", {invocations_in_all_})
                                        : fill("groups.x * groups.y * #0u", {invocations()});
    Text body = fill("field[#0] = #1[#2] * 3u + sum;\n", {dice_.one_of<Text>({"i", "i", "i", next}), from,
                                                          dice_.one_of<Text>({"i", "i", "i", next})});
    if (dice_.percent(30)) body += removable(fill("sum += #0[i];\n", {from}));
    if (dice_.percent(15)) body += removable("if sum % 64u == 0u { break; }\n");
    return fill(
        "for (var i = own / #0u; i < #1; i += #2) {\n#3}\n",
        {kSlots,
         dice_.percent(60) ? "arrayLength(&field)" : fill("#0 * #1u", {uniform(), invocations_in_all_}), step,
         body});
  }

  Text part() {
    if (dice_.percent(20)) return in_place();
    if (has_tile_ && dice_.percent(35)) return strided_exchange();
    if (has_tile_ && dice_.percent(60)) return tiled_loop();
    return dice_.percent(75) ? loop() : statement("gid.x");
  }

  const uint64_t seed_;
  Dice dice_;
  std::array<uint32_t, 2> size_{};
  uint32_t invocations_in_all_ = 0;
  bool has_tile_ = false;
};

}  // namespace

Text generate_loops(uint64_t seed) { return LoopWriter(seed).program(); }

}  // namespace lanework::random

// Groupshared memory is accessed only in a *phase*: a barrier, then statements in which either each thread
// writes its own elements or all threads only read. To keep phases totally ordered, only one side of a branch
// contains any, and nothing jumps out of that side.
#include "random/hlsl.h"

#include <array>
#include <utility>

#include "random/dice.h"

namespace lanework::random {
namespace {

constexpr uint32_t kSlots = 4;  // Output elements per thread.

class HlslWriter {
 public:
  explicit HlslWriter(uint64_t seed) : seed_(seed), dice_(seed) {}

  Text program() {
    const auto [x, y] = dice_.one_of<std::array<uint32_t, 2>>(
        {{1, 1}, {7, 1}, {32, 1}, {48, 1}, {64, 1}, {64, 1}, {128, 1}, {256, 1}, {8, 8}, {16, 4}, {5, 9}});
    threads_ = x * y;
    const uint32_t groups = dice_.between(1, 4);
    Text text =
        fill("// seed #0\n// workgroups #1 1 1\n// subgroup_size 32\n", {std::to_string(seed_), groups});
    text += "StructuredBuffer<uint> sizes; // length 8\n";
    text += fill("StructuredBuffer<uint> data; // length #0\n", {dice_.between(1, 600)});
    text += fill("StructuredBuffer<float> reals; // length #0\n", {dice_.between(1, 600)});
    text += fill("RWStructuredBuffer<uint> result; // length #0\n", {groups * threads_ * kSlots});
    text +=
        fill("StructuredBuffer<uint> seen; // length 9#0\n", {dice_.percent(30) ? " // view result 0" : ""});
    text +=
        fill("groupshared uint tile[#0];\ngroupshared uint counts[8];\n", {threads_ * dice_.between(1, 2)});
    text += "static uint me, id, group;\n";
    text += fill("void helper(inout uint sum) {\nuint own[6] = {1, 2, 3, 4, 5, sum};\n#0}\n",
                 {statements(dice_.between(1, 2))});
    has_helper_ = true;
    text +=
        fill("[numthreads(#0, #1, 1)]\nvoid main(uint index : SV_GroupIndex, uint3 place : SV_GroupID) {\n",
             {x, y});
    text += fill("me = index;\ngroup = place.x;\nid = group * #0 + me;\nuint sum = data[id];\nuint own[6];\n",
                 {threads_});
    if (dice_.percent(50))
      text += removable(fill("if (id >= #0 + #1u) return;\n", {uniform(), (groups - 1) * threads_}));
    return text + statements(dice_.between(2, 4)) + fill("result[id * #0] = sum;\n}\n", {kSlots});
  }

 private:
  /// What the statement being written may hold.
  struct Context {
    bool phases = true;
    bool may_return = true;
    bool may_break = false;
    uint32_t depth = 0;
  };

  Text uniform() { return fill("sizes[#0]", {dice_.below(8)}); }
  Text real() { return fill("reals[#0]", {leaf()}); }

  Text leaf() {
    return dice_.one_of<Text>(
        {"me", "me", "id", "group", "sum", "data[id]", uniform(), fill("#0u", {dice_.below(9)})});
  }

  Text number(uint32_t depth) {
    if (depth == 0) return leaf();
    const Text a = number(depth - 1);
    const Text b = number(dice_.below(depth));
    const char* pattern =
        dice_.one_of({"(#0 + #1)", "(#0 - #1)", "(#0 * #1)", "(#0 / #1)", "(#0 % #1)", "(#0 - #0 / #1 * #1)",
                      "(#0 >> #1)", "(#0 ^ #1)", "min(#0, #1)", "uint(int(#0) / int(#1))", "data[#0 / #1]",
                      "data[#0 % #1]", "own[(#0 + me) & 7u]", "uint(#2 * 3e9)", "uint(int(#2 * 1e9))",
                      "(isnan(#2) ? 0u : f32tof16(#2 * 7e3))", "uint(frac(#2 * 1e-9) * 16777216.0)",
                      "uint(int(fmod(#2, 0.3) * 1e6))", "uint(uint16_t(#0) / uint16_t(#1))"});
    return replaceable(fill(pattern, {a, b, real()}), "sum");
  }

  Text condition() {
    return fill(dice_.one_of({"me < #0", "id >= #0", "me % 3u == #0 % 3u", "group == #0 % 3u",
                              "#0 % 2u == 0u", "#1 % 4u == 0u", "#1 % 4u != 0u"}),
                {uniform(), number(1)});
  }

  Text accumulate(const Text& value) { return fill("sum = sum * 31u + #0;\n", {value}); }

  Text phase() {
    const Text barrier =
        dice_.one_of({"GroupMemoryBarrierWithGroupSync();\n", "AllMemoryBarrierWithGroupSync();\n"});
    const Text write = fill("tile[me + #0u] = #1;\n", {dice_.percent(80) ? 0 : threads_, number(1)});
    switch (dice_.below(8)) {
      case 0: return barrier + fill("if (#0) {\n#1}\n", {condition(), write});
      case 1: return barrier + fill("InterlockedAdd(counts[(#0 + sum) % 9u], #1);\n", {number(1), number(1)});
      case 2: return barrier + accumulate(fill("counts[(#0 + sum) % 9u]", {leaf()}));
      case 3:  // A wave passes a fence together.
        return barrier + "tile[me] = sum;\nGroupMemoryBarrier();\n" +
               accumulate(fill("tile[me ^ #0u]", {dice_.between(1, 31)}));
      case 4:
        return fill(
            "for (uint stride = #0u; stride > 0u; stride >>= 1) {\n#1if (me < stride) tile[me] += tile[me + "
            "stride];\n}\n",
            {dice_.one_of({2, 16, 32}), barrier});
      case 5:
        return barrier +
               accumulate(fill("tile[#0]", {dice_.one_of<Text>(
                                               {"0", "me", "me ^ 1u", "(" + number(1) + " + sum) % 300u"})}));
      default:
        return barrier + write + barrier + accumulate(fill("tile[(me + #0) % #1u]", {uniform(), threads_}));
    }
  }

  Text nested(Context inner) {
    inner.depth = context_.depth + 1;
    const Context outer = std::exchange(context_, inner);
    Text text = statements(dice_.between(1, 2));
    context_ = outer;
    return text;
  }

  Text branch() {
    const Context with_phases{.phases = context_.phases, .may_return = false};
    Context without = context_;
    without.phases = false;
    const bool is_first = dice_.percent(70);
    return fill("if (#0) {\n#1} else {\n#2}\n", {condition(), nested(is_first ? with_phases : without),
                                                 nested(is_first ? without : with_phases)});
  }

  Text loop() {
    Context inner = context_;
    inner.may_break = true;
    return fill("for (uint k#0 = 0; k#0 < #1; k#0++) {\n#2}\n",
                {context_.depth, dice_.one_of<Text>({"2u", uniform() + " % 4u", number(1) + " % 4u"}),
                 nested(inner)});
  }

  Text statement() {
    const uint32_t kind = dice_.below(100);
    if (kind < 35 && context_.phases) return phase();
    if (kind < 50 && context_.depth < 2) return branch();
    if (kind < 62 && context_.depth < 2) return loop();
    if (kind < 70 && context_.may_break)
      return fill("if (#0) #1;\n", {condition(), dice_.one_of({"break", "continue"})});
    if (kind < 73 && context_.may_return) return fill("if (#0) return;\n", {condition()});
    if (kind < 78 && context_.phases && has_helper_) return "helper(sum);\n";
    if (kind < 80) return dice_.one_of<Text>({"DeviceMemoryBarrier();\n", accumulate("WaveActiveSum(sum)")});
    if (kind < 84) return fill("own[(#0 + sum) % 7u] = #1;\n", {number(1), number(1)});
    if (kind >= 92) return accumulate(number(2));
    const Text slot = fill("id * #0 + #1", {kSlots, dice_.between(1, kSlots - 1)});
    return fill("result[#0] = seen[#0] + #1;\n", {slot, number(2)}) + accumulate("seen[" + slot + "]");
  }

  Text statements(uint32_t count) {
    Text text;
    for (uint32_t i = 0; i < count; ++i) text += removable_whole(statement());
    return text;
  }

  const uint64_t seed_;
  Dice dice_;
  uint32_t threads_ = 1;
  bool has_helper_ = false;
  Context context_;
};

}  // namespace

Text generate_hlsl(uint64_t seed) { return HlslWriter(seed).program(); }

}  // namespace lanework::random

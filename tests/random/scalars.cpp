#include "random/scalars.h"

#include <fmt/format.h>

#include <vector>

#include "base/hlsl_words.h"
#include "random/dice.h"

namespace lanework::random {
namespace {

using enum ScalarType;

/// Each thread writes only its own elements, so there are no races. Floats are never bitcast, because a NaN's
/// bits are unspecified.
class ScalarWriter {
 public:
  ScalarWriter(uint64_t seed, bool has_64_bits) : seed_(seed), dice_(seed), has_64_bits_(has_64_bits) {
    if (has_64_bits) std::ranges::copy(std::array{I64, U64, U64, I64, F64}, std::back_inserter(types_));
  }

  Text program() {
    const uint32_t groups = dice_.between(1, 5);
    const uint32_t all = groups * threads_;
    Text text = fill("// seed #0\n// workgroups #1 1 1\n// subgroup_size 32\n", {seed_, groups});
    text += "struct Mixed {\n";
    for (uint32_t i = 0; i < kMembers; ++i) {
      members_.push_back({dice_.one_of(types_), dice_.between(1, 4)});
      text += fill("#0#1 m#2;\n", {name(members_[i].type), members_[i].width, i});
    }
    text += "};\nConstantBuffer<Mixed> given;\n";
    const auto length = [&](uint32_t needed) {
      return dice_.percent(70) ? needed : dice_.between(1, needed);
    };
    text += fill(
        "StructuredBuffer<Mixed> records;  // length #0\nRWStructuredBuffer<Mixed> results;  // length #1\n"
        "ByteAddressBuffer raw;  // length #2\nRWByteAddressBuffer raw_out;  // length #3\n"
        "RWByteAddressBuffer raw_sums;  // length #4\nRWStructuredBuffer<#5> sums;  // length 4\n"
        "groupshared #5 group_sum;\ngroupshared #6 tile[#7];\n",
        {length(all), length(all), length(8 * all), length(8 * all), dice_.between(5, 8), name(counted_),
         name(tiled_), threads_});
    Text locals;
    Text stores;
    for (uint32_t i = 0; i < kLocals; ++i) {
      const Scalar type = locals_.emplace_back(dice_.one_of(types_));
      text += fill("StructuredBuffer<#0> in#1;  // length #2\nRWStructuredBuffer<#0> out#1;  // length #3\n",
                   {name(type), i, length(4 * all), length(4 * all)});
      locals += fill("#0 v#1 = in#1[id];\n", {name(type), i});
      stores += removable(fill("out#0[4 * id] = v#0;\n", {i}));
    }
    return text + fill(
                      "[numthreads(#0, 1, 1)]\nvoid main(uint id : SV_DispatchThreadID, uint lane : "
                      "SV_GroupIndex) {\n"
                      "#1#2 own[5] = (#2[5])0;\n#3tile[lane] = #4;\nGroupMemoryBarrierWithGroupSync();\n"
                      "v0 += (#5)tile[(lane + 1) % #0] + (#5)group_sum;\n#6#7}\n",
                      {threads_, locals, name(owned_),
                       removable(fill("InterlockedAdd(group_sum, #0);\n", {value(counted_)})) + block(0),
                       value(tiled_), name(locals_[0]), block(0), stores});
  }

 private:
  static constexpr uint32_t kMembers = 4;
  static constexpr uint32_t kLocals = 6;

  struct Member {
    Scalar type;
    uint32_t width;
  };

  static Text name(Scalar type) { return Text(hlsl_name_of(type)); }

  Scalar any_integer() {
    const Scalar type = dice_.one_of(types_);
    return is_float(type) ? any_integer() : type;
  }

  Text literal(Scalar type) {
    if (is_float(type))
      return fill("(#0)#1", {name(type), dice_.one_of<Text>({"0.5", "-3.0", "0.1", "1e3", "4.0", "7e9"})});
    const Bits any = Bits{dice_.word()} << 32 | dice_.word();
    const Bits bits = dice_.one_of<Bits>({dice_.below(9), dice_.below(70), Bits{1} << dice_.below(64), any,
                                          ~Bits{0}, sign_bit(type), UINT32_MAX});
    return fmt::format("({}){:#x}u", name(type), bits & all_ones(type));
  }

  Text index() {
    switch (dice_.below(6)) {
      case 0: return fill("#0 * id + #1", {dice_.between(1, 4), dice_.below(4)});
      case 1: return fill("(#0)id * #1 + (#0)(lane / 4)", {name(any_integer()), dice_.between(1, 3)});
      case 2: return fill("(uint)#0 % 64", {value(any_integer(), 2)});
      case 3: return dice_.one_of<Text>({"3", "id / 2", "id - lane"});
      default: return "id";
    }
  }

  Text member(const Text& record) {
    const uint32_t which = dice_.below(kMembers);
    return fill("#0.m#1[#2]", {record, which, dice_.below(members_[which].width)});
  }

  Text leaf() {
    const uint32_t local = dice_.below(kLocals);
    const Scalar loaded = any_integer();
    switch (dice_.below(9)) {
      case 0: return fill("in#0[#1]", {local, index()});
      case 1: return member(fill("records[#0]", {index()}));
      case 2: return member("given");
      case 3: return fill("raw.Load<#0>(#1 * (uint)(#2))", {name(loaded), size_of(loaded), index()});
      case 4: return dice_.one_of<Text>({"id", "lane", "(int)lane - 9", fill("own[(uint)v#0 % 5]", {local})});
      default: return fill("v#0", {local});
    }
  }

  Text value(Scalar type, uint32_t depth = 0) {
    return replaceable(fill("(#0)(#1)", {name(type), expression(type, depth)}), fill("(#0)1", {name(type)}));
  }

  Text expression(Scalar type, uint32_t depth) {
    const auto operand = [&] { return dice_.percent(25) ? literal(type) : value(type, depth + 1); };
    const auto one_of = [&](std::initializer_list<const char*> words) { return Text(dice_.one_of(words)); };
    const uint32_t choice = depth >= 3 ? 0 : dice_.below(is_float(type) ? 7 : 12);
    switch (choice) {
      case 0: return leaf();
      case 1: return value(dice_.one_of(types_), depth + 1);
      case 2: return fill("#0 ? #1 : #2", {condition(depth + 1), operand(), operand()});
      case 3: return fill("#0(#1)", {one_of({"abs", "-", "sign"}), value(type, depth + 1)});
      case 4:
      case 5:
      case 6: return fill("#0 #1 #2", {value(type, depth + 1), one_of({"+", "-", "*", "/"}), operand()});
      case 7: return fill("#0 #1 #2", {value(type, depth + 1), one_of({"&", "|", "^", "%"}), operand()});
      case 8:
        return fill("#0 #1 #2",
                    {value(type, depth + 1), one_of({"<<", ">>"}),
                     dice_.percent(60) ? std::to_string(dice_.below(70)) : value(U32, depth + 1)});
      case 9: return fill("#0(#1, #2)", {one_of({"min", "max"}), operand(), operand()});
      case 10:
        return fill("#0(#1)", {one_of({"~", "countbits", "reversebits", "firstbithigh", "firstbitlow"}),
                               value(type, depth + 1)});
      default:
        return fill("(#0)#1 * #2 + (#0)lane",
                    {name(type), one_of({"id", "(id & 7)", "((int)lane - 3)"}), dice_.below(5000)});
    }
  }

  Text condition(uint32_t depth) {
    const Scalar type = dice_.one_of(types_);
    return replaceable(
        fill("#0 #1 #2", {value(type, depth + 1), dice_.one_of<Text>({"<", "<=", ">", "==", "!="}),
                          dice_.percent(40) ? literal(type) : value(type, depth + 1)}),
        "true");
  }

  Text block(uint32_t depth) {
    Text text;
    for (uint32_t count = dice_.between(1, depth == 0 ? 6 : 3); count > 0; --count)
      text += removable(statement(depth));
    return text;
  }

  Text statement(uint32_t depth) {
    const uint32_t local = dice_.below(kLocals);
    const Scalar type = locals_[local];
    const Scalar integer = any_integer();
    switch (dice_.below(depth >= 2 ? 9 : 12)) {
      case 0: return fill("#0 = #1;\n", {member("results[id]"), value(dice_.one_of(types_))});
      case 1: return fill("results[id] = records[#0];\n", {index()});
      case 2:
        return fill("out#0[4 * id + 1] = #1;\nout#0[4 * id + 2] = #2;\nout#0[4 * id + 3] = v#0;\n",
                    {local, value(type), value(type)});
      case 3:
        return fill("raw_out.Store<#0>(32 * id + #1, #2);\n",
                    {name(integer), size_of(integer) * dice_.below(4), value(integer)});
      case 4: return fill("own[#0 % 5] = #1;\n", {value(U32, 2), value(owned_)});
      case 5: return atomic();
      case 6: return wave(local);
      case 9: return fill("if (#0) {\n#1} else {\n#2}\n", {condition(1), block(depth + 1), block(depth + 1)});
      case 10: return loop(integer, local, depth);
      case 11:
        return fill(
            "switch (#0 & (#1)0x300000003) {\ncase 1:\n#2break;\ncase 2:\n#3break;\ndefault:\nv#4 = #5;\n}\n",
            {value(integer, 2), name(integer), block(depth + 1), block(depth + 1), local, value(type)});
      default: return fill("v#0 = #1;\n", {local, value(type)});
    }
  }

  /// A counted loop whose induction variable may start near the end of its type's range.
  Text loop(Scalar type, uint32_t local, uint32_t depth) {
    const Text start =
        dice_.percent(50)
            ? "0"
            : fmt::format("({}){:#x}u", name(type),
                          (wrap_to(type, highest_integer(type)) >> dice_.below(2) * bits_in(type) / 2) - 60);
    return fill(
        "for (#0 i#1 = #2; i#1 < (#0)#2 + (#0)#3; i#1 += #4) {\nv#5 += (#6)i#1 + (#6)in#5[(uint)(i#1 - "
        "(#0)#2) + id];\n#7}\n",
        {name(type), depth, start, dice_.percent(50) ? "(lane % 7)" : std::to_string(dice_.below(40)),
         dice_.between(1, 3), local, name(locals_[local]), block(depth + 1)});
  }

  /// An atomic update. Each location only ever gets one kind of operation, so the order does not matter.
  Text atomic() {
    const uint32_t which = dice_.below(4);
    const Text operation = std::array{"Add", "Min", "Max", "Xor"}[which];
    if (dice_.percent(50)) return fill("Interlocked#0(sums[#1], #2);\n", {operation, which, value(counted_)});
    return fill("raw_sums.Interlocked#0#1(#2, #3);\n",
                {operation, bits_in(counted_) == 64 ? "64" : "", 8 * which, value(counted_)});
  }

  Text wave(uint32_t local) {
    const Scalar type = dice_.one_of(types_);
    std::vector<Text> functions{"WaveActiveSum", "WavePrefixSum", "WaveReadLaneFirst", "WaveActiveProduct"};
    if (is_integer(type)) functions.insert(functions.end(), {"WaveActiveMin", "WaveActiveMax"});
    if (is_unsigned(type)) functions.insert(functions.end(), {"WaveActiveBitAnd", "WaveActiveBitXor"});
    if (dice_.percent(20))
      return fill("v#0 = WaveReadLaneAt(v#0, (lane * #1) % 32);\n", {local, dice_.below(4)});
    return fill("v#0 = (#1)#2(#3);\n",
                {local, name(locals_[local]), dice_.one_of(functions), value(type, 1)});
  }

  uint64_t seed_;
  Dice dice_;
  bool has_64_bits_;
  std::vector<Scalar> types_{I16, U16, I32, U32, F16, F32};
  const uint32_t threads_ = dice_.one_of({1U, 7U, 32U, 48U, 64U, 128U});
  const Scalar counted_ = integer_of(has_64_bits_ ? 64 : 32, dice_.percent(50));
  const Scalar tiled_ = dice_.one_of({I16, F16, has_64_bits_ ? U64 : U16, has_64_bits_ ? F64 : F32});
  const Scalar owned_ = dice_.one_of({U16, I16, has_64_bits_ ? I64 : I32, has_64_bits_ ? F64 : F16});
  std::vector<Member> members_;
  std::vector<Scalar> locals_;
};

}  // namespace

Text generate_scalars(uint64_t seed, bool has_64_bits) { return ScalarWriter(seed, has_64_bits).program(); }

}  // namespace lanework::random

// Integers that an optimising compiler analyses: uniform values, functions of the invocation ids, and indices
// built from them.
#include <algorithm>
#include <bit>

#include "random/writer.h"

namespace lanework::random {
namespace {

Text cast(Scalar to, const Text& value) { return fill(to == kI32 ? "i32(#0)" : "u32(#0)", {value}); }
Text from_u32(Scalar to, const Text& value) { return to == kU32 ? value : cast(to, value); }

}  // namespace

Text Writer::number(Scalar scalar, uint32_t value) {
  if (scalar == kU32) return fill("#0u", {value});
  return fill(value >> 31 != 0 ? "i32(#0)" : "#0i", {static_cast<int32_t>(value)});
}

/// Returns a value that is uniform across the dispatch, and at most kLargestSize.
Text Writer::any_size() { return fill("sizes[#0].#1", {dice_.below(2), dice_.one_of({"x", "y", "z", "w"})}); }

Text Writer::workgroup_number() const {
  return fill("(wid.x + #0u * (wid.y + #1u * wid.z))", {groups_[0], groups_[1]});
}

Text Writer::uniform(uint32_t depth) {
  if (depth > 0 && dice_.percent(40)) {
    return dice_.percent(60)
               ? fill("(#0 #1 #2u)", {uniform(depth - 1), dice_.one_of({"+", "-", "*", "*", "/", "%", "&"}),
                                      dice_.one_of({1, 2, 3, 4, 7, 8, 16, 32})})
               : fill("(#0 #1 #2)",
                      {uniform(depth - 1), dice_.one_of({"+", "-", "*", "^", "%"}), uniform(0)});
  }
  std::vector<Text> values{any_size(), any_size(), dice_.one_of({"wid.x", "wid.x", "wid.y", "wid.z"})};
  for (const Place& place : scope_) {
    if (place.uniform)
      values.insert(values.end(), 2, place.type == u32_ ? place.text : cast(kU32, place.text));
  }
  return dice_.one_of(values);
}

Text Writer::uniform_condition() {
  return dice_.percent(50)
             ? fill("(#0 % #1u #2 0u)", {uniform(), dice_.between(2, 3), dice_.one_of({"==", "!="})})
             : fill("(#0 #1 #2)", {uniform(), dice_.one_of({"<", ">=", "!="}), uniform()});
}

Text Writer::affine_leaf(Scalar scalar) {
  std::vector<Text> values;
  for (const char* id : {"lane", "lane", "lid.x", "lid.x", "gid.x", "gid.x",
                         dice_.one_of({"lid.y", "lid.z", "gid.y", "gid.z"})}) {
    values.push_back(from_u32(scalar, id));
  }
  for (const Place& place : scope_) {
    if (place.affine)
      values.insert(values.end(), 3, place.type->scalar == scalar ? place.text : cast(scalar, place.text));
  }
  return dice_.one_of(values);
}

Text Writer::affine(Scalar scalar, uint32_t depth) {
  if (depth == 0) return affine_leaf(scalar);
  const Text x = affine(scalar, depth - 1);
  const auto with = [&](const char* pattern, const Text& other) { return fill(pattern, {x, other}); };
  const auto small = [&] {
    return number(scalar, dice_.one_of({1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 31, 32, 64}));
  };
  const auto some_uniform = [&] { return from_u32(scalar, uniform()); };
  const auto near_wrap = [&] {
    return number(scalar, dice_.one_of({0x80000000U, 0U}) - dice_.between(1, 40));
  };
  const Text text = choose({
      {20, [&] { return with(dice_.one_of({"(#0 + #1)", "(#0 + #1)", "(#0 - #1)", "(#1 - #0)"}), small()); }},
      {16, [&] { return with("(#0 * #1)", small()); }},
      {14, [&] { return with(dice_.one_of({"(#0 / #1)", "(#0 % #1)"}), small()); }},
      {8,
       [&] {
         return with(dice_.one_of({"(#0 >> #1)", "(#0 >> #1)", "(#0 << #1)"}),
                     number(kU32, dice_.one_of({1, 1, 2, 2, 3, 4, 5, 28, 31})));
       }},
      {8,
       [&] {
         return with(dice_.one_of({"(#0 & #1)", "(#0 & #1)", "(#0 & ~#1)", "(#0 | #1)", "(#0 ^ #1)"}),
                     number(scalar, dice_.one_of({1, 1, 2, 3, 3, 4, 7, 8, 15, 31})));
       }},
      {16,
       [&] {
         return with(dice_.one_of({"(#0 + #1)", "(#0 + #1)", "(#0 - #1)", "(#1 - #0)", "(#0 + #1 * 4)",
                                   "(#0 + #1 * 16)"}),
                     some_uniform());
       }},
      {7,
       [&] {
         return with(dice_.one_of({"(#0 * #1)", "(#0 / #1)", "(#0 % #1)", "(#0 & #1)", "(#0 >> u32(#1))"}),
                     some_uniform());
       }},
      {8,
       [&] {
         return with(dice_.one_of({"(#0 + #1)", "(#0 + #1)", "(#0 - #1)", "(#0 * 8 + #1)", "(#0 | #1)"}),
                     affine(scalar, depth - 1));
       }},
      {5,
       [&] {
         return with(dice_.one_of({"(#0 + #1)", "(#0 + #1)", "(#0 * #1)", "(#0 / #1)", "(#0 % #1)"}),
                     near_wrap());
       }},
      {5,
       [&] {
         return with(dice_.one_of({"min(#0, #1)", "max(#0, #1)", "select(#0, #1, #0 > #1)"}),
                     dice_.percent(50) ? small() : some_uniform());
       }},
      {scalar == kI32 ? 3U : 0U, [&] { return with(dice_.one_of({"(-#0)", "abs(#0 - #1)"}), small()); }},
      {4, [&] { return cast(scalar, affine(scalar == kI32 ? kU32 : kI32, depth)); }},
  });
  return replaceable(text, types_.scalar(scalar)->name + "()");
}

Text Writer::bounded(const Text& index, Scalar scalar, uint32_t length) {
  switch (dice_.below(4)) {
    case 0: return fill(scalar == kI32 ? "clamp(#0, 0, #1)" : "min(#0, #1)", {index, length - 1});
    case 1: return fill("(#0 & #1)", {index, std::bit_floor(length) - 1});
    default: return fill("(#0 % #1u)", {scalar == kU32 ? index : cast(kU32, index), length});
  }
}

Text Writer::index(uint32_t length, uint32_t depth, bool may_be_constant) {
  const Scalar scalar = dice_.one_of({kU32, kU32, kI32});
  if (may_be_constant && dice_.percent(length <= 6 ? 45 : 10)) return number(scalar, dice_.below(length));
  const bool is_wild = wild_ && dice_.percent(60);
  if (depth > 0 && dice_.percent(25)) {
    const Text value = expression(types_.scalar(scalar), depth - 1);
    if (!is_wild) return bounded(value, scalar, length);
    return dice_.percent(15) ? value : fill("(#0 % #1)", {value, length + 2});
  }
  const Text value = dice_.percent(20) ? from_u32(scalar, uniform()) : affine(scalar, dice_.below(4));
  if (!is_wild) return bounded(value, scalar, length);
  return length <= 6 && dice_.percent(70) ? fill("(#0 % #1)", {value, length + 1}) : value;
}

Identity Writer::local_identity() {
  const uint32_t count = invocations();
  const uint32_t part = dice_.one_of({2, 2, 3, 4, 8});
  const uint32_t rows = (count + part - 1) / part;
  const uint32_t pitch = size_[0] + dice_.below(3);
  switch (dice_.below(11)) {
    case 0: return {fill("(#0u - lane)", {count - 1}), count};
    case 1: return {fill("(lane ^ #0u)", {dice_.below(std::bit_ceil(count))}), std::bit_ceil(count)};
    case 2:
      return {fill("((lane + #0) % #1u)", {dice_.percent(50) ? any_size() : number(kU32, part), count}),
              count};
    case 3: return {fill("(lane % #0u * #1u + lane / #0u)", {part, rows}), part * rows};
    case 4: return {"((lane >> 1u) * 3u + (lane & 1u) * 2u)", count / 2 * 3 + 3};
    case 5: return {fill("(lid.y + #0u * (lid.x + #1u * lid.z))", {size_[1], size_[0]}), count};
    case 6:
    case 7:
      return {fill("(lid.x + #0u * (lid.y + #1u * lid.z))", {pitch, size_[1]}), pitch * size_[1] * size_[2]};
    default: return {"lane", count};
  }
}

Identity Writer::global_identity() {
  if (dice_.percent(40)) {
    const uint32_t pitch = size_[0] * groups_[0] + dice_.one_of({0, 0, 1, 5});
    const uint32_t height = size_[1] * groups_[1];
    return {fill("(gid.x + #0u * (gid.y + #1u * gid.z))", {pitch, height}),
            pitch * height * size_[2] * groups_[2]};
  }
  const Identity local = local_identity();
  return {dice_.percent(80) ? fill("(#0 * #1u + #2)", {workgroup_number(), local.extent, local.text})
                            : fill("(#0 * #1u + #2)", {local.text, workgroups(), workgroup_number()}),
          local.extent * workgroups()};
}

// Every step is injective, on all 32-bit values or on the small ones that reach it, so no two invocations
// share an index.
Ownership Writer::ownership(const Identity& identity, uint32_t slots, bool wild) {
  const Scalar scalar = dice_.one_of({kU32, kU32, kI32});
  const Text id = from_u32(scalar, identity.text);
  const Text slot = cast(scalar, "#0");
  const uint32_t stride = slots + dice_.one_of({0, 0, 0, 1});
  Ownership owned{.slots = slots, .extent = identity.extent * stride};
  owned.pattern = dice_.percent(65) ? fill("(#0 * #1 + #2)", {id, stride, slot})
                                    : fill("(#0 + #1 * #2)", {id, slot, identity.extent});
  const auto wrap = [&](const char* pattern, const Text& other) {
    owned.pattern = fill(pattern, {owned.pattern, other});
  };
  if (dice_.percent(10)) wrap("(#1 - #0)", number(scalar, owned.extent - 1));
  if (dice_.percent(20)) {
    wrap("(#0 + #1)", from_u32(scalar, any_size()));
    owned.extent += wild ? 8 : kLargestSize;
  }
  if (wild && dice_.percent(35))
    wrap("(#0 - #1)",
         dice_.percent(50) ? from_u32(scalar, any_size()) : number(scalar, dice_.between(1, 20)));
  if (dice_.percent(12)) wrap(scalar == kI32 ? "(#0 * 4 / 4)" : "((#0 << 2u) >> 2u)", "");
  if (wild && dice_.percent(6)) wrap("(#0 * #1)", number(scalar, dice_.one_of({0x80000001U, 0x40000001U})));
  return owned;
}

}  // namespace lanework::random

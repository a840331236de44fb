// Uniform control flow, and the phases inside it (see writer.h).
#include <algorithm>
#include <bit>
#include <utility>

#include "random/writer.h"

namespace lanework::random {

Text Writer::barrier() const {
  const auto has_tile_in = [&](Place::Space space) {
    return std::ranges::any_of(
        shared_, [=](const SharedArray& array) { return array.is_tile && array.space == space; });
  };
  return Text(has_tile_in(Place::kStorage) ? "storageBarrier();\n" : "") +
         (has_tile_in(Place::kWorkgroup) ? "workgroupBarrier();\n" : "");
}

void Writer::open_tiles() {
  for (SharedArray& tile : shared_) {
    if (!tile.is_tile) continue;
    // Until something has been written there is little to read.
    if (dice_.percent(phases_ == 0 ? 15 : 55)) {
      tile.readable = true;
    } else if (tile.element->kind == Type::kAtomic && dice_.percent(70)) {
      tile.update = dice_.one_of(
          {"atomicAdd", "atomicAdd", "atomicSub", "atomicMin", "atomicMax", "atomicOr", "atomicXor"});
    } else {
      const Identity identity = local_identity();
      tile.ownership = ownership(identity, std::max(1U, std::min(4U, tile.length / invocations())), wild_);
      if (!wild_ && tile.ownership->extent > tile.length) tile.ownership = Ownership{.pattern = "lane"};
    }
  }
  ++phases_;
}

void Writer::close_tiles() {
  for (SharedArray& tile : shared_) {
    if (!tile.is_tile) continue;
    tile.readable = false;
    tile.ownership.reset();
    tile.update.clear();
  }
}

Text Writer::phase_body(uint32_t count) {
  open_tiles();
  Text text;
  for (const SharedArray& tile : shared_) {
    if (!tile.is_tile || tile.element->kind == Type::kAtomic || !dice_.percent(70)) continue;
    text += removable(tile.ownership ? assignment_to(own_element(tile))
                                     : observe(element(tile, index(tile.length, 1)).text, tile.element));
  }
  text += statements(count);
  close_tiles();
  return text;
}

Text Writer::phase() {
  // A jump that only some invocations took would make later barriers non-uniform.
  const Context outer = std::exchange(context_, {.nesting = context_.nesting, .trips = context_.trips});
  const SharedArray* tile = shared_array(
      [](const SharedArray& array) { return array.is_tile && array.element->kind != Type::kAtomic; });
  const uint32_t has_tile = tile != nullptr ? 1 : 0;
  const Text text = choose({
      {70, [&] { return barrier() + phase_body(dice_.between(1, 4)); }},
      {12 * has_tile, [&] { return barrier() + strided_fill(*tile); }},
      {8 * has_tile, [&] { return barrier() + lone_writer(*tile); }},
      {10 * has_tile, [&] { return tree_reduction(*tile); }},
  });
  context_ = outer;
  return removable_whole(text);
}

Text Writer::strided_fill(const SharedArray& tile) {
  const Text counter = fresh("k");
  const uint32_t most = tile.length + (wild_ ? 9 : 0);
  const Text end = dice_.percent(60) ? number(kU32, most) : fill("min(#0 * 5u, #1u)", {uniform(), most});
  return fill("for (var #0 = lane; #0 < #1; #0 += #2u) {\n#3}\n",
              {counter, end, invocations(), scoped(inside(tile.length / invocations() + 1), [&] {
                 scope_.push_back({.text = counter, .type = u32_, .affine = true});
                 return assignment_to(element(tile, counter));
               })});
}

Text Writer::tree_reduction(const SharedArray& tile) {
  if (!tile.element->is_plain() || tile.element->scalar == kBool) return {};
  const Text stride = fresh("stride");
  const uint32_t half = std::bit_floor(invocations()) / (wild_ ? dice_.between(1, 2) : 2);
  return fill("for (var #0 = #1u; #0 > 0u; #0 #2) {\n#3if lane < #0 {\n#4 #5= #6;\n}\n}\n",
              {stride, half, dice_.one_of({">>= 1u", "/= 2u"}), barrier(), element(tile, "lane").text,
               dice_.one_of({"+", "+", "-"}), element(tile, "lane + " + stride).text});
}

Text Writer::lone_writer(const SharedArray& tile) {
  const Text writer = dice_.percent(60) ? "0u" : bounded(uniform(), kU32, invocations());
  return fill("if lane == #0 {\n#1#2}\n",
              {writer, removable(assignment_to(element(tile, index(tile.length, 1)))),
               removable(observe(element(tile, index(tile.length, 1)).text, tile.element))});
}

Text Writer::uniform_load() {
  const SharedArray* tile = shared_array([](const SharedArray& array) {
    return array.space == Place::kWorkgroup && array.element->kind != Type::kAtomic;
  });
  if (tile == nullptr) return {};
  const bool is_integer = tile->element->kind == Type::kScalar && (tile->element->scalar & kInts) != 0;
  const Text chosen = wild_ && dice_.percent(30) ? uniform() : bounded(uniform(), kU32, tile->length);
  const Place& value =
      scope_.emplace_back(Place{.text = fresh("v"), .type = tile->element, .uniform = is_integer});
  return fill("let #0 = workgroupUniformLoad(&#1[#2]);\n", {value.text, tile->name, chosen});
}

Text Writer::uniform_statements(uint32_t count) {
  Text text;
  for (uint32_t i = 0; i < count && (i == 0 || statements_left_ > -8); ++i)
    text += removable(uniform_statement());
  return text;
}

Text Writer::uniform_block(const Context& context) {
  return removable(scoped(context, [&] { return uniform_statements(dice_.between(1, 3)); }));
}

Text Writer::uniform_statement() {
  const uint32_t nests = statements_left_ > 0 && context_.nesting < 3 ? 1 : 0;
  --statements_left_;
  return choose({
      {50, [&] { return phase(); }},
      {12, [&] { return declaration(); }},
      {8, [&] { return assignment(); }},
      {8, [&] { return uniform_load(); }},
      {20, [&] { return call_statement(true); }},
      {context_.may_break ? 10U : 1U, [&] { return jump(uniform_condition()); }},
      {20 * nests,
       [&] {
         const uint32_t trips = dice_.between(1, 4);
         return counted_loop(dice_.percent(50) ? number(kU32, trips) : bounded(uniform(), kU32, trips + 1),
                             trips, true);
       }},
      {10 * nests,
       [&] {
         return fill("if #0 {\n#1} else {\n#2}\n", {uniform_condition(), uniform_block(inside()),
                                                    dice_.percent(50) ? uniform_block(inside()) : ""});
       }},
      {2 * nests, [&] { return switch_statement(uniform(), kU32, [&] { return uniform_block(inside()); }); }},
  });
}

}  // namespace lanework::random

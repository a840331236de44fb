// The statements of a typical program.
#include <algorithm>
#include <bit>

#include "random/typical.h"

namespace lanework::random {

Text TypicalWriter::statements(uint32_t count) {
  Text text;
  for (uint32_t i = 0; i < count; ++i) text += statement();
  return text;
}

Text TypicalWriter::statement() {
  const uint32_t nests = depth_ < 2 ? 1 : 0;
  const uint32_t outermost = loops_ == 0 ? nests : 0;
  return removable_whole(choose({
      {14, [&] { return load(index()); }},
      {3, [&] { return mark(); }},
      {2, [&] { return store(own_index()); }},
      {3, [&] { return reduction(); }},
      {2,
       [&] {
         return accumulate(
             fill(dice_.percent(50) ? "u32(#0)" : "select(0u, u32(#0), #1)", {position(2), condition()}));
       }},
      {3 * nests, [&] { return split_index(); }},
      {6 * nests, [&] { return branch(); }},
      {3 * nests, [&] { return by_workgroup(); }},
      {6 * nests, [&] { return counted_loop(); }},
      {2 * outermost, [&] { return wrapping_loop(); }},
      {2 * outermost, [&] { return grid_stride_loop(); }},
      {2 * outermost, [&] { return row_walk(); }},
  }));
}

/// Returns nested statements, with the given coordinates also in scope.
Text TypicalWriter::with(const std::vector<Text>& coordinates, uint32_t count) {
  locals_.insert(locals_.end(), coordinates.begin(), coordinates.end());
  ++depth_;
  Text text = statements(count);
  --depth_;
  locals_.resize(locals_.size() - coordinates.size());
  return text;
}

Text TypicalWriter::accumulate(const Text& value) {
  if (accumulators_ <= 3) return fill("#0 = #0 * 31 + #1;\n", {accumulator(), value});
  Text text;
  for (uint32_t i = 0; i < accumulators_; ++i) text += removable(fill("acc#0 += #1 ^ #0;\n", {i, value}));
  return text;
}

/// In the pattern, `#0` is the element and `#1` its index.
Text TypicalWriter::access(const Array& array, const Text& index, std::string_view pattern) {
  const Text name = fresh("at");
  Text text = fill(pattern, {fill("#0[#1]", {array.name, name}), name});
  if (dice_.percent(12)) {
    const bool is_fixed =
        declarations_.find(fill("#0: array<#1, ", {array.name, array.element.type})) != Text::npos;
    if (!is_fixed) text = fill("if u32(#0) < arrayLength(&#1) {\n#2}\n", {name, array.name, text});
  }
  return fill("let #0 = #1;\nnote(#2, #0);\n#3", {name, index, array.binding, text});
}

Text TypicalWriter::load(const Text& index) {
  if (inputs_.empty() || dice_.percent(50)) inputs_.push_back(declare("in", any_element(), false));
  const Array array = dice_.percent(70) ? inputs_.back() : dice_.one_of(inputs_);
  const auto one = [&](const Text& at) {
    const Text value = fresh("v");
    return access(array, at, "let " + value + " = #0;\n" + accumulate(fill(array.element.digest, {value})));
  };
  if (dice_.percent(80)) return one(index);
  const Text centre = fresh("centre");
  Text text = fill(dice_.percent(60) ? "let #0 = #1;\n" : "let #0 = (#1) * 4;\n", {centre, index});
  for (const char* neighbour : {"", " + 1", " + 2", " + 3", " - 1", " - I(p.w)"}) {
    if (dice_.percent(60)) text += removable(one(centre + neighbour));
  }
  return text;
}

Text TypicalWriter::store(const Text& index) {
  const Array array = declare("out", any_element(), true);
  if (dice_.percent(15)) {
    const Text seen = accumulate(fill(array.element.digest, {view_of(array).name + "[#1]"}));
    return access(array, index, seen + "#0 = " + fill(array.element.make, {accumulator()}) + ";\n" + seen);
  }
  const Text value = dice_.percent(20)
                         ? fill("(#0 + #1)", {accumulator(), fill(array.element.digest, {"#0"})})
                         : accumulator();
  return access(array, index, "#0 = " + fill(array.element.make, {value}) + ";\n");
}

Text TypicalWriter::mark() {
  const Array array = declare("marks", any_element(), true);
  return access(array, index(), "#0 = " + fill(array.element.make, {"u32(#1)"}) + ";\n");
}

Text TypicalWriter::reduction() {
  const Text scalar = dice_.one_of({"u32", "i32"});
  const Array array = declare("reduction", {scalar == "u32" ? "atomic<u32>" : "atomic<i32>", "", ""}, true);
  const Text kind = dice_.one_of({"Add", "Add", "Sub", "Min", "Max", "And", "Or", "Xor"});
  const auto one = [&](const Text& operation) {
    const Text bin = fill(dice_.one_of({"#0", "#0 % 16", "#0 & 63", "I(#1 % 8)", "I(0)", "I(wid.x)"}),
                          {position(1), accumulator()});
    const Text operand = fill(operation == "And"  ? "~(1u << (#0 % 41))"
                              : operation == "Or" ? "1u << (#0 % 41)"
                                                  : "#0",
                              {fill("(#0 + u32(x))", {accumulator()})});
    return removable(access(array, bin, "atomic" + operation + "(&#0, " + scalar + "(" + operand + "));\n"));
  };
  const Text first = one(kind);
  return dice_.percent(25) ? first + one(kind == "Add" ? "Sub" : kind) : first;
}

/// Splits a flat index into a row and a column, and perhaps recombines them.
Text TypicalWriter::split_index() {
  const Text row = fresh("row");
  const Text column = fresh("column");
  const Text size = dice_.percent(75) ? parameter({"divisor", "divisor", "w"})
                                      : fill("#0", {dice_.one_of({4, 12, 16, 100})});
  Text text = fill(dice_.percent(60) ? "let #0 = #2 / #3;\nlet #1 = #2 % #3;\n"
                                     : "let #0 = #2 / #3;\nlet #1 = #2 - #0 * #3;\n",
                   {row, column, dice_.percent(60) ? "flat" : position(1), size});
  text += removable(load(fill(
      dice_.one_of({"#0 * #2 + #1", "#0 * (#2 + 1) + #1", "#1 * I(p.step) + #0", "(#0 + 1) * #2 + #1 - 1"}),
      {row, column, size})));
  return text + with({row, column}, dice_.below(3));
}

Text TypicalWriter::branch() {
  const Text test = condition();
  if (!has_barriers_ && dice_.percent(20))
    return fill("if !#0 {\n#1return;\n}\n", {test, with({}, dice_.below(2))});
  const Text taken = with({}, dice_.between(1, 2));
  return dice_.percent(25) ? fill("if #0 {\n#1} else {\n#2}\n", {test, taken, with({}, 1)})
                           : fill("if #0 {\n#1}\n", {test, taken});
}

/// Control flow that is uniform within a workgroup but differs between neighbouring ones, as when one
/// dispatch does two jobs.
Text TypicalWriter::by_workgroup() {
  const Text from = dice_.one_of({"1", "3", "6", "I(p.step)", "I(p.count)"});
  const Text k = fresh("k");
  const Text own = fresh("own");
  const bool loops = dice_.percent(30);
  const Text place = fill("let #0 = (I(wid.x) - #1) * #2 + I(lid.x);\n", {own, loops ? k : from, size_[0]});
  Text body =
      place + removable(load(fill(dice_.one_of({"#0", "#0 / 2", "#0 >> 1u", "#1"}), {own, divided(own)})));
  if (dice_.percent(40)) {
    const Text row = fill("(I(wid.x) - #0) * I(p.stride) + lane", {loops ? k : from});
    body += removable(fill("if lane < #0 {\n#1}\n", {amount(), load(row)}));
  }
  body += with({own}, dice_.below(2));
  if (loops) return fill("for (var #0: I = 0; #0 < min(I(wid.x), #1); #0++) {\n#2}\n", {k, from, body});
  return fill("if I(wid.x) >= #0 {\n#1} else {\n#2}\n", {from, body, with({}, 1)});
}

Text TypicalWriter::loop_body(const Text& counter) {
  ++loops_;
  locals_.push_back(counter);
  Text text;
  if (dice_.percent(25))
    text += removable(fill("if !#0 { #1; }\n", {condition(), dice_.one_of({"break", "continue"})}));
  text += removable(load(
      fill(dice_.one_of({"#0", "#1 + #0", "#1 + #0", "#1 - #0", "#0 * I(p.w) + #1", "#1 * I(p.count) + #0"}),
           {counter, position(dice_.below(2))})));
  text += with({}, dice_.below(2));
  if (dice_.percent(10)) text += removable(fill("if !#0 { break; }\n", {condition()}));
  locals_.pop_back();
  --loops_;
  return text;
}

/// A loop whose own condition ends it within a few dozen iterations.
Text TypicalWriter::counted_loop() {
  const Text k = fresh("k");
  const Text count =
      dice_.one_of({"I(p.count)", "I(p.count)", "3", "9", "I(p.count) + lane % 3", "x % 5", "min(x, 6)"});
  const Text step = dice_.one_of({"1", "1", "1", "2", "4", "I(p.step)", "1 + lane % 2"});
  const Text start = dice_.one_of({"0", "0", "0", "1", "lane % 4", "I(p.step)"});
  const Text header =
      fill(dice_.one_of(
               {"var #0: I = #3; #0 < #1; #0 += #2", "var #0: I = #3; #0 < #1; #0 += #2",
                "var #0: I = #3; #0 <= #1; #0 += #2", "var #0: I = 0; #0 != #1; #0++",
                "var #0: I = #1; #0 > 0; #0--", "var #0: I = #1; #0 >= #2; #0 -= #2",
                "var #0 = x; #0 < x + #1; #0 += #2", "var #0 = x; #0 < min(x + #1, width); #0++",
                "var #0: I = 1; #0 < #1; #0 *= 2", "var #0 = lane; #0 < I(p.count) * 9; #0 += #4",
                "var #0 = lane; #0 < I(p.count) * #4 / 3; #0 += #4",
                "var #0 = lane % 4 + I(p.step); #0 < 3 * I(p.count); #0 += I(p.step)",
                is_signed_ ? "var #0 = -I(p.step); #0 <= I(p.step); #0++" : "var #0: I = #1; #0 < 20; #0--"}),
           {k, count, step, start, std::max(invocations(), 8U)});
  if (dice_.percent(70)) return fill("for (#0) {\n#1}\n", {header, loop_body(k)});
  const Text second = fresh("j");
  const Text before = fill("var #0 = #1;\n", {second, position(1)});
  const Text body = loop_body(second);
  const Text stepping = fill(dice_.percent(75) ? "#0 += #1;\n" : "#0 -= #1;\n",
                             {second, dice_.percent(80) ? amount() : coordinate()});
  return fill("#0for (#1) {\n#2#3}\n#4",
              {before, header, body, stepping, dice_.percent(40) ? removable(load(second)) : ""});
}

/// A loop whose bounds may straddle 2^31 or 2^32, with an arbitrary step. A separate counter caps its
/// iterations.
Text TypicalWriter::wrapping_loop() {
  const Text k = fresh("k");
  const Text header = fill(
      dice_.one_of({"var #0 = I(p.first) + #2; #0 < I(p.last); #0 += #1",
                    "var #0 = I(p.first) + #2; #0 <= I(p.last); #0 += #1",
                    "var #0 = I(p.last) - #2; #0 > I(p.first); #0 -= #1",
                    "var #0 = I(p.last); #0 >= I(p.first) + #2; #0 -= #1",
                    "var #0 = I(p.first); #0 != I(p.last); #0 += #1"}),
      {k, dice_.one_of({"1", "3", "I(p.step)", "I(p.stride)"}), dice_.one_of({"0", "0", "lane", "x % 4"})});
  const Text fuel = fresh("fuel");
  return fill("var #0 = 0;\nfor (#1) {\n#0++;\nif #0 > 30 { break; }\n#2}\n",
              {fuel, header, loop_body(dice_.percent(70) ? fill("(#0 - I(p.first))", {k}) : k)});
}

Text TypicalWriter::grid_stride_loop() {
  const Text k = fresh("k");
  const Text header = fill(
      dice_.percent(70) ? "var #0 = flat; #0 < I(p.items); #0 += width * height"
                        : "var #0 = flat * I(p.step); #0 < min((flat + 1) * I(p.step), I(p.items)); #0++",
      {k});
  const Text body = dice_.percent(50) ? loop_body(k) : removable(load(k));
  return fill("for (#0) {\n#1#2}\n", {header, body, dice_.percent(60) ? removable(store(k)) : ""});
}

Text TypicalWriter::row_walk() {
  const Text k = fresh("k");
  const Text length = dice_.one_of({"I(p.count)", "I(p.count)", "(I(p.count) + 4)", "37"});
  const Text own = fill("flat * #0 + #1", {length, k});
  Text body = removable(load(dice_.percent(70) ? own : fill("#0 * I(p.stride) + #1", {coordinate(), k})));
  if (dice_.percent(40)) body += removable(load(k));
  if (dice_.percent(30)) body += removable(store(own));
  return fill("for (var #0: I = #1; #0 < #2; #0++) {\n#3}\n",
              {k, dice_.one_of({"0", "0", "1", "I(p.step)"}), length, body});
}

/// A tree reduction or scan. In each step, an invocation writes its own element, and reads one that no
/// invocation writes.
Text TypicalWriter::tree() {
  const Text tile = fresh("tile");
  declarations_ += removable(fill("var<workgroup> #0: array<u32, #1>;\n", {tile, invocations()}));
  const Text half = dice_.percent(55) ? fill("#0", {std::bit_ceil(invocations()) / 2}) : "I(p.half)";
  const Text step = fill(
      dice_.one_of(
          {"for (var s: I = #1; s > 0; s >>= 1) {\nif lane < s {\n#0[lane] += #0[lane + s] * 3;\n#3}\n",
           "for (var s: I = #1; s > 0; s /= 2) {\nif lane < s && lane + s < #2 {\n#0[lane] ^= #0[lane + s] + "
           "1;\n#3}\n",
           "for (var s: I = 1; s <= #1; s *= 2) {\nif lane % (2 * s) == 0 {\n#0[lane] += #0[lane + s] * "
           "3;\n#3}\n",
           "for (var s: I = 1; s <= #1; s *= 2) {\nlet at = 2 * s * lane;\nif at < #2 {\n#0[at] += #0[at + "
           "s] * 3;\n#3}\n",
           "for (var s: I = 1; s <= #1; s <<= 1) {\nvar t = 0u;\nif lane >= s {\nt = #0[lane - s];\n#3}\n"
           "workgroupBarrier();\n#0[lane] += t;\n"}),
      {tile, half, invocations(), dice_.percent(25) ? with({"s"}, 1) : ""});
  const Text group = "I(wid.y * groups.x + wid.x)";
  Text text = fill("#0[lane] = #1 + u32(x);\nworkgroupBarrier();\n", {tile, accumulator()});
  text += removable_whole(step + "workgroupBarrier();\n}\n");
  Text sum = accumulate(fill("#0[#1]", {tile, dice_.one_of({"0", "lane"})}));
  return text + choose({{2, [&] { return sum; }},
                        {2, [&] { return fill("if lane == 0 {\n#0#1}\n", {sum, removable(store(group))}); }},
                        {2, [&] { return fill("if lane < #0 {\n#1#2}\n", {amount(), sum, with({}, 1)}); }}});
}

Text TypicalWriter::tiled_loop() {
  const Text tile = fresh("tile");
  const Element element = any_element();
  const Text t = fresh("t");
  const uint32_t halo = dice_.one_of({0, 0, 2, 5});
  declarations_ +=
      removable(fill("var<workgroup> #0: array<#1, #2>;\n", {tile, element.type, invocations() + halo}));
  ++loops_;
  locals_.push_back(t);
  Text fetch = removable(
      load(dice_.percent(50)
               ? index()
               : fill("#0 * #1 + #2", {t, size_[0], dice_.one_of({"x", "lane", "y * I(p.w) + I(lid.x)"})})));
  fetch += fill("#0[lane] = #1;\n", {tile, fill(element.make, {accumulator()})});
  if (halo != 0 && halo <= invocations()) {
    fetch += removable_whole(
        fill("if lane < #0 {\n#1#2[lane + #3] = #4;\n}\n",
             {halo, removable(load(index())), tile, invocations(), fill(element.make, {accumulator()})}));
  }
  locals_.pop_back();
  --loops_;
  const Text at =
      fill(dice_.one_of({"lane + k", "k", "I(lid.y) * #0 + k", "k * #0 + I(lid.x)", "lane - k", "lane ^ k"}),
           {size_[0]});
  const Text use = removable(
      fill("for (var k: I = 0; k < #0; k++) {\nlet v = #1[#2];\n#3}\n",
           {dice_.one_of({"3", "8", "I(p.step)"}), tile, at, accumulate(fill(element.digest, {"v"}))}));
  return fill("for (var #0: I = 0; #0 < #1; #0++) {\n#2workgroupBarrier();\n#3workgroupBarrier();\n}\n",
              {t, dice_.one_of({"1", "I(p.step)", "(I(p.count) + 3) / 4"}), fetch, use});
}

Text TypicalWriter::histogram() {
  const Text bins = fresh("bins");
  const uint32_t count = dice_.one_of({1, 4, 16, 50, 256});
  declarations_ += removable(fill("var<workgroup> #0: array<atomic<u32>, #1>;\n", {bins, count}));
  const Array total = declare("reduction", {"atomic<u32>", "", ""}, true);
  Text text;
  if (dice_.percent(50))
    text += removable(fill("for (var k = lane; k < #0; k += #1) { atomicStore(&#2[k], 5); }\n",
                           {count, invocations(), bins})) +
            "workgroupBarrier();\n";
  const Text bin = fill(dice_.one_of({"#0 % #2", "#0 % #2", "#1 % #2", "#1", "0", "lane"}),
                        {accumulator(), position(1), count});
  const Text add = fill("atomic#0(&#1[#2], #3 | 1);\n",
                        {dice_.one_of({"Add", "Add", "Sub", "Max", "Xor"}), bins, bin, accumulator()});
  text += dice_.percent(40) ? fill("if #0 {\n#1}\n", {condition(), add}) : add;
  return text +
         fill("workgroupBarrier();\nfor (var k = lane; k < #0; k += #1) {\n#2}\n",
              {count, invocations(), access(total, "k", "atomicAdd(&#0, atomicLoad(&" + bins + "[k]));\n")});
}

}  // namespace lanework::random

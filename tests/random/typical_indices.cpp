// The indices and conditions of a typical program.
#include "random/typical.h"

namespace lanework::random {

Text TypicalWriter::parameter(std::initializer_list<const char*> names) {
  return fill("I(p.#0)", {dice_.one_of(names)});
}

/// Returns a bound that is about as large as the dispatch.
Text TypicalWriter::extent() {
  return choose({
      {8, [&] { return parameter({"w", "w", "n"}); }},
      {3, [&] { return fill("(#0 - #1)", {parameter({"w", "n"}), dice_.between(1, 3)}); }},
      {1, [&] { return fill("I(#0)", {dice_.between(1, 20 * size_[0])}); }},
      {1, [&] { return Text("width"); }},
  });
}

/// Returns a small uniform value.
Text TypicalWriter::amount() {
  return dice_.percent(65) ? fill("#0", {dice_.one_of({1, 1, 2, 3, 4, 8, 17})})
                           : parameter({"offset", "offset", "stride", "count"});
}

Text TypicalWriter::coordinate() {
  if (!locals_.empty() && dice_.percent(45)) return dice_.one_of(locals_);
  if (dice_.percent(15))
    return dice_.one_of({"lane", "I(lid.x)", "I(wid.x)", is_flat_ ? "lane" : "I(lid.y)"});
  return is_flat_ ? "x" : dice_.one_of({"x", "x", "x", "y", "flat"});
}

Text TypicalWriter::divided(const Text& dividend) {
  const Text divisor = dice_.percent(55) ? parameter({"divisor", "divisor", "w"})
                                         : fill("#0", {dice_.one_of({2, 3, 4, 8, 10, 16, 64})});
  return fill(dice_.one_of({"(#0 / #1)", "(#0 / #1)", "(#0 % #1)", "(#0 % #1)", "(#0 - #0 / #1 * #1)",
                            "((#0 + #1 - 1) / #1)", "I(J(#0) / J(#1))", "I(J(#0) % J(#1))"}),
              {dividend, divisor});
}

Text TypicalWriter::position(uint32_t depth) {
  if (depth == 0) return replaceable(coordinate(), "x");
  const Text inner = position(dice_.below(depth));
  const auto other = [&] { return position(dice_.below(depth)); };
  const auto bits = [&] { return dice_.percent(70) ? fill("#0u", {dice_.between(1, 3)}) : "p.shift"; };
  const Text made = choose({
      {8, [&] { return fill(dice_.one_of({"(#0 + #1)", "(#0 + #1)", "(#0 - #1)"}), {inner, amount()}); }},
      {5,
       [&] {
         return fill(dice_.one_of({"(#0 + #1)", "(#0 + #1)", "(#0 + #1)", "(#0 - #1)"}), {inner, other()});
       }},
      {3, [&] { return fill("(#0 * #1)", {inner, amount()}); }},
      {4, [&] { return fill("(#0 * #1 + #2)", {inner, amount(), other()}); }},
      {4,
       [&] {
         return fill(dice_.one_of({"clamp(#0, 0, #1)", "min(#0, #1)", "max(#0, #2)", "max(min(#0, #1), #2)",
                                   "I(clamp(J(#0), 0, J(#1)))"}),
                     {inner, extent(), amount()});
       }},
      {4, [&] { return divided(inner); }},
      {2,
       [&] { return fill(dice_.one_of({"(#0 >> #1)", "(#0 << #1)", "I(J(#0) >> #1)"}), {inner, bits()}); }},
      {2,
       [&] {
         return fill(dice_.one_of({"(#0 & #1)", "(#0 & ~I(#1))", "(#0 ^ #1)", "(#0 | #1)"}),
                     {inner, dice_.percent(70) ? fill("#0", {dice_.one_of({1, 3, 5, 15, 255})})
                                               : "(I(p.divisor) - 1)"});
       }},
      {2, [&] { return fill(dice_.one_of({"(#1 - #0)", "(#1 + ~#0)"}), {inner, extent()}); }},
      {1,
       [&] {
         return fill("select(#0, #1, #2)", {inner, dice_.percent(50) ? other() : amount(), comparison()});
       }},
      {1, [&] { return fill("(#0 + I(#1 % #2))", {inner, accumulator(), dice_.one_of({2, 7, 64})}); }},
      // A constant term that is larger than any buffer, and that a run-time term cancels.
      {2,
       [&] {
         return fill(dice_.percent(70) ? "(#0 - I(p.bias) + #1)" : "(#0 + I(p.bias) - #1)", {inner, kBias});
       }},
  });
  return replaceable(made, "x");
}

Text TypicalWriter::index() {
  if (is_flat_ || dice_.percent(40)) return position(dice_.between(0, 3));
  const Text row = replaceable(
      fill(dice_.one_of({"y", "y", "(y + #0)", "(y - 1)", "clamp(y - #0, 0, I(p.h) - 1)", "(y / 2)"}),
           {locals_.empty() ? "1" : dice_.one_of(locals_)}),
      "y");
  return fill(dice_.percent(80) ? "#0 * I(p.w) + #1" : "#1 * I(p.h) + #0", {row, position(dice_.below(3))});
}

/// Returns an index that is different in every invocation.
Text TypicalWriter::own_index() {
  const char* own =
      is_flat_ ? "x"
               : dice_.one_of({"flat", "(y * I(p.pitch) + x)", "(y * I(p.pitch) + x)", "(x * height + y)"});
  return fill(dice_.one_of({"#0", "#0", "#0", "#0", "#0 + #1", "#0 - #1", "#0 * 2 + 1", "#0 * I(p.step)",
                            "I(p.n) - 1 - #0", "#0 ^ 1"}),
              {own, amount()});
}

Text TypicalWriter::comparison() {
  const Text left = position(dice_.below(3));
  return choose({
      {6,
       [&] {
         return fill(dice_.one_of({"#0 < #1", "#0 < #1", "#0 <= #1", "#0 != #1", "J(#0) < J(#1)"}),
                     {left, extent()});
       }},
      {3,
       [&] {
         return fill(dice_.one_of({"#0 >= #1", "#0 > #1", "#0 != #1", "#0 >= 0", "#0 != 0"}),
                     {left, amount()});
       }},
      {2, [&] { return fill(dice_.one_of({"#0 == 0", "#0 == #1", "#0 >= #1"}), {left, extent()}); }},
      {2,
       [&] {
         return fill(
             dice_.one_of({"lane < #0", "lane >= #0", "lane == #0", "lane % 4 < #0", "I(lid.x) < #0"}),
             {amount()});
       }},
      {1, [&] { return fill("#0 < #1", {left, position(1)}); }},
      {1, [&] { return fill("#0 % 4 != 0", {accumulator()}); }},
      {is_flat_ ? 0U : 2U,
       [&] { return Text(dice_.one_of({"y < I(p.h)", "y > 0", "y + 1 < I(p.h)", "y != I(p.h) - 1"})); }},
  });
}

Text TypicalWriter::condition() {
  const auto one = [&] { return replaceable("(" + comparison() + ")", "true"); };
  if (dice_.percent(65)) return one();
  return replaceable(
      fill(dice_.one_of({"(#0 && #1)", "(#0 && #1)", "(#0 & #1)", "(#0 || #1)", "(#0 && !#1)"}),
           {one(), one()}),
      "true");
}

}  // namespace lanework::random

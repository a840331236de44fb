// Statements that contain no barrier, and so may appear in divergent control flow.
#include <algorithm>
#include <utility>

#include "random/writer.h"

namespace lanework::random {
namespace {

constexpr uint32_t kDeepestNesting = 4;
constexpr uint32_t kMostTrips = 150;

}  // namespace

/// Hashes a value into `trace`, so that it affects the program's output.
Text Writer::observe(const Text& value, const Type* type) {
  return fill("trace = trace * 31u + #0;\n", {digest(value, type)});
}

Text Writer::observe_from(size_t first) {
  Text text;
  for (size_t i = first; i < scope_.size(); ++i) {
    if (dice_.percent(scope_[i].writable ? 90 : 60))
      text += removable(observe(scope_[i].text, scope_[i].type));
  }
  return text;
}

Text Writer::scoped(Context context, const Make& make) {
  const size_t first = scope_.size();
  const Context outer = std::exchange(context_, context);
  Text text = make();
  text += observe_from(first);
  scope_.resize(first);
  context_ = outer;
  return text;
}

Writer::Context Writer::inside(uint32_t trips) const {
  Context context = context_;
  ++context.nesting;
  context.trips *= trips;
  return context;
}

Text Writer::statements(uint32_t count) {
  Text text;
  for (uint32_t i = 0; i < count && (i == 0 || statements_left_ > 0); ++i) text += removable(statement());
  return text;
}

Text Writer::block(const Context& context) {
  return removable(scoped(context, [&] { return statements(dice_.between(1, 4)); }));
}

Text Writer::statement() {
  --statements_left_;
  work_ += context_.trips;
  const uint32_t nests = statements_left_ > 0 && context_.nesting < kDeepestNesting ? 1 : 0;
  return choose({
      {22, [&] { return declaration(); }},
      {30, [&] { return assignment(); }},
      {8,
       [&] {
         const Place place = any_part(*root([](const Place&) { return true; }, 2));
         return observe(place.text, place.type);
       }},
      {6, [&] { return neighbouring_loads(); }},
      {8, [&] { return neighbouring_stores(); }},
      {10, [&] { return atomic_statement(); }},
      {10, [&] { return call_statement(false); }},
      {context_.may_break ? 14U : 4U, [&] { return jump(condition()); }},
      {14 * nests, [&] { return if_statement(); }},
      {11 * nests, [&] { return loop_statement(); }},
      {3 * nests,
       [&] {
         const Scalar scalar = any_scalar(kInts);
         return switch_statement(expression(types_.scalar(scalar)), scalar, [&] {
           Context context = inside();
           context.may_break = true;
           return block(context);
         });
       }},
  });
}

Text Writer::declaration() {
  Place place{.text = fresh("v"), .type = any_type(200)};
  const auto let = [&](const Text& value) { return fill("let #0 = #1;\n", {place.text, value}); };
  const Text text = choose({
      {20, [&] { return let(expression(place.type)); }},
      {4, [&] { return let(literal(place.type)); }},
      {18,
       [&] {
         place.type = types_.scalar(any_scalar(kInts));
         place.affine = true;
         return let(affine(place.type->scalar, dice_.between(1, 4)));
       }},
      {40,
       [&] {
         place.space = Place::kFunction;
         place.writable = true;
         return dice_.percent(25)
                    ? fill("var #0: #1;\n", {place.text, place.type->name})
                    : fill("var #0 = #1;\n",
                           {place.text, dice_.percent(20) ? literal(place.type) : expression(place.type)});
       }},
      {6,
       [&]() -> Text {
         // A pointer into a tile would outlive its phase.
         const auto pointee = root(
             [](const Place& candidate) {
               return candidate.writable && (candidate.space <= Place::kPrivate || !candidate.passable);
             },
             2);
         if (!pointee) return {};
         const Place target = any_part(*pointee);
         if (target.is_component) return {};
         const Text name = std::exchange(place, target).text;
         place.text = fill("(*#0)", {name});
         return fill("let #0 = &#1;\n", {name, target.text});
       }},
  });
  scope_.push_back(place);
  return text;
}

Text Writer::assignment() {
  const std::optional<Place> whole = root([](const Place& place) { return place.writable; }, 2);
  if (!whole) return {};
  const Place place = any_part(*whole);
  Text text = assignment_to(place);
  if (dice_.percent(25)) {
    // The same place, or one that may or may not overlap it.
    const Place loaded = dice_.percent(50) ? place : any_part(*whole);
    text += removable(observe(loaded.text, loaded.type));
  }
  return text;
}

Text Writer::assignment_to(const Place& place) {
  const Type* type = place.type;
  const char* operation = "";
  if (type->is_plain() && type->scalar != kBool && dice_.percent(45)) {
    const bool is_integer = (type->scalar & kInts) != 0;
    if (is_integer && type->kind == Type::kScalar && dice_.percent(15))
      return place.text + dice_.one_of({"++;\n", "--;\n"});
    operation =
        is_integer ? dice_.one_of({"+", "+", "-", "*", "^", "|", "&"}) : dice_.one_of({"+", "+", "-", "*"});
  }
  return fill("#0 #1= #2;\n", {place.text, operation, dice_.percent(8) ? literal(type) : expression(type)});
}

Text Writer::call_statement(bool has_barriers) {
  if (helpers_.empty() || calls_left_ <= 0) return {};
  const Helper& helper = helpers_[dice_.below(helpers_.size())];
  if (helper.has_barriers != has_barriers) return {};
  Text text;
  if (helper.pointer && helper.pointer->space == Place::kFunction && dice_.percent(60)) {
    Place place = *helper.pointer;
    place.text = fresh("v");
    text = fill("var #0 = #1;\n", {place.text, expression(place.type, 1)});
    scope_.push_back(place);
  }
  const Text invocation = call(helper, 1);
  if (invocation.empty()) return text;
  if (helper.result == nullptr) return text + invocation + ";\n";
  const Place& result = scope_.emplace_back(Place{.text = fresh("v"), .type = helper.result});
  return text + fill("let #0 = #1;\n", {result.text, invocation});
}

Text Writer::if_statement() {
  Text text = fill("if #0 {\n#1}", {condition(), block(inside())});
  while (dice_.percent(15)) text += fill(" else if #0 {\n#1}", {condition(), block(inside())});
  if (dice_.percent(40)) text += fill(" else {\n#0}", {block(inside())});
  return text + "\n";
}

Text Writer::switch_statement(const Text& selector, Scalar scalar, const Make& body) {
  std::vector<Text> labels{"default"};
  for (int value = scalar == kI32 ? -2 : 0; value < 5; ++value) {
    if (dice_.percent(50))
      labels.insert(labels.begin() + dice_.below(labels.size() + 1), std::to_string(value));
  }
  Text clauses;
  for (size_t i = 0; i < labels.size(); ++i) {
    Text label = labels[i];
    while (i + 1 < labels.size() && dice_.percent(35)) label += ", " + labels[++i];
    clauses += fill("case #0: {\n#1}\n", {label, body()});
  }
  return fill("switch #0 % 5 {\n#1}\n", {selector, clauses});
}

Text Writer::loop_statement() {
  const uint32_t trips =
      context_.trips == 1 && dice_.percent(10) ? dice_.between(9, 40) : dice_.between(1, 6);
  if (context_.trips * trips > kMostTrips) return {};
  if (dice_.percent(75)) {
    const Text limit = choose({
        {35, [&] { return number(kU32, trips); }},
        {20, [&] { return bounded(uniform(), kU32, trips + 1); }},
        {45,
         [&] { return bounded(dice_.percent(50) ? affine(kU32, 1) : expression(u32_, 1), kU32, trips + 1); }},
    });
    return counted_loop(limit, trips, false);
  }
  // A strided loop, in which each invocation starts at its own index.
  const Text counter = fresh("k");
  const Scalar scalar = any_scalar(kInts);
  const uint32_t step = dice_.one_of({invocations(), invocations(), size_[0], 16U, 64U});
  const Text end = dice_.percent(50) ? number(kU32, dice_.below(step * trips + 1))
                                     : fill("(#0 * 7u % #1u)", {uniform(), step * trips + 1});
  Context context = inside(trips);
  context.may_break = context.may_continue = true;
  return fill("for (var #0 = #1(#2); #0 < #1(#3); #0 += #4) {\n#5}\n",
              {counter, types_.scalar(scalar)->name, dice_.one_of({"lane", "lane", "lid.x", "gid.x"}), end,
               step, scoped(context, [&] {
                 scope_.push_back({.text = counter, .type = types_.scalar(scalar), .affine = true});
                 return block(context_);
               })});
}

Text Writer::counted_loop(const Text& limit, uint32_t trips, bool is_uniform) {
  const Text counter = fresh("k");
  const Type* type = types_.scalar(any_scalar(kInts));
  Context looping = inside(trips);
  looping.may_break = looping.may_continue = true;
  const Context continuing{.nesting = looping.nesting + 1, .trips = looping.trips};
  const auto body = [&](const Context& context) {
    return scoped(context_, [&] {
      scope_.push_back({.text = counter, .type = type, .uniform = is_uniform, .affine = true});
      return is_uniform ? uniform_block(context) : block(context);
    });
  };
  const auto loop = [&](const char* pattern, bool has_continuing = false) {
    return fill(pattern, {counter, type->name, limit, body(looping),
                          has_continuing && dice_.percent(50) ? body(continuing) : ""});
  };
  return choose({
      {45, [&] { return loop("for (var #0 = #1(); #0 < #1(#2); #0++) {\n#3}\n"); }},
      {10, [&] { return loop("for (var #0 = #1(#2); #0 > 0; #0--) {\n#3}\n"); }},
      {8, [&] { return loop("for (var #0 = #1(1) << min(#2, 6u); #0 > 1; #0 >>= 1u) {\n#3}\n"); }},
      {10, [&] { return loop("var #0 = #1();\nwhile #0 < #1(#2) {\n#0++;\n#3}\n"); }},
      {15,
       [&] {
         return loop("var #0 = #1();\nloop {\n{\n#3}\ncontinuing {\n#4#0++;\nbreak if #0 >= #1(#2);\n}\n}\n",
                     true);
       }},
      {12,
       [&] {
         return loop(
             "var #0 = #1();\nloop {\nif #0 >= #1(#2) {\nbreak;\n}\n#3continuing {\n#4#0 += 1;\n}\n}\n",
             true);
       }},
  });
}

Text Writer::jump(const Text& condition) {
  std::vector<Text> jumps;
  if (context_.may_break) jumps.insert(jumps.end(), 2, "break;\n");
  if (context_.may_continue) jumps.insert(jumps.end(), 2, "continue;\n");
  if (context_.may_return) jumps.push_back(return_statement());
  return jumps.empty() ? Text() : fill("if #0 {\n#1}\n", {condition, dice_.one_of(jumps)});
}

Text Writer::return_statement() {
  if (helper_ == nullptr)
    return removable(fill("traces[#0 * #1u + lane] = trace;\n", {workgroup_number(), invocations()})) +
           "return;\n";
  return helper_->result == nullptr ? "return;\n" : fill("return #0;\n", {expression(helper_->result)});
}

}  // namespace lanework::random

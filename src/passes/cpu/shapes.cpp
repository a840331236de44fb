#include "passes/cpu/shapes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "passes/range_analysis.h"

namespace lanework::passes {

using namespace ir;

// An optimistic fixed-point iteration. A loop's parameters start with the shapes of their initial values, and
// the loop is revisited until its back edge changes none of them. The whole function is revisited if an exit
// makes a construct divergent.
Shapes::Shapes(const Module& module, uint32_t lanes, bool spans_workgroup)
    : module_(module),
      lanes_(lanes),
      spans_workgroup_(spans_workgroup),
      uniform_(&*patterns_.insert({std::vector<Pattern::Lane>(lanes)}).first) {
  do {
    must_repeat_ = false;
    visit(module.entry().body);
  } while (must_repeat_);
}

ValueRange Shapes::range(const Value* value, uint32_t lane) const {
  if (value->is_constant()) return ValueRange::exactly(value->scalar(), value->bits());
  return PatternOperand{values_[value].shape.pattern, &values_[value].ranges, value->scalar()}.range(lane);
}

/// Interns a pattern. With more than a few classes the value becomes varying, since one vector instruction is
/// cheaper than a scalar one per class.
Shape Shapes::intern(Pattern pattern, bool guarded, Scalar scalar) {
  const size_t most_classes = !has_patterns(scalar) ? 1 : std::clamp<size_t>(lanes_ / 4, 1, kMostClasses);
  if (pattern.leaders().size() > most_classes || (guarded && !has_patterns(scalar))) return {};
  return {&*patterns_.insert(std::move(pattern)).first, guarded};
}

void Shapes::define(const Value* value, Shape shape, LeaderRanges ranges) {
  if (shape.pattern && ranges.empty())
    ranges.assign(shape.pattern == uniform_ ? 1 : lanes_, ValueRange::unknown(value->scalar()));
  values_[value] = {shape, true, std::move(ranges)};
}

void Shapes::merge(const Value* value, Shape incoming) {
  const Shape old = values_[value].shape;
  if (!values_[value].is_known || incoming.is_varying()) return define(value, incoming);
  if (old.is_varying() || old == incoming) return;
  define(value,
         intern(either(*old.pattern, *incoming.pattern), old.guarded || incoming.guarded, value->scalar()));
}

void Shapes::raise(bool& flag) { must_repeat_ |= !std::exchange(flag, true); }

void Shapes::visit(const Block& block) {
  for (const Inst* inst : block.insts) {
    if (inst->is(kConstruct)) {
      visit_construct(*inst);
    } else if (inst->op == Op::Exit) {
      visit_exit(*inst);
    } else if (inst->op == Op::Repeat) {
      for (size_t i = 0; i < inst->operands.size(); ++i) {
        const Shape before = of(block.parameters[i]);
        merge(block.parameters[i], of(inst->operands[i]));
        insts_[inst->target].parameters_changed |= of(block.parameters[i]) != before;
      }
    } else if (inst->is(kPrimitive)) {
      visit_primitive(*inst);
    } else if (inst->op == Op::Input) {
      visit_input(*inst);
    } else {
      for (const Value* result : inst->results)
        define(result, has_uniform_results(*inst) ? Shape{uniform_} : Shape{});
    }
  }
}

void Shapes::visit_construct(const Inst& inst) {
  if (inst.op == Op::If && !is_uniform(inst.operands[0])) insts_[&inst].diverges = true;
  for (size_t i = 0; inst.op == Op::Loop && i < inst.operands.size(); ++i) {
    merge(inst.blocks[0].parameters[i], of(inst.operands[i]));
  }
  open_.push_back(&inst);
  do {
    insts_[&inst].parameters_changed = false;
    if (inst.op == Op::Loop) learn_induction_variables(inst);
    for (const Block& block : inst.blocks) visit(block);
  } while (insts_[&inst].parameters_changed);
  open_.pop_back();
  for (const Value* result : inst.results) {
    if (diverges(inst)) merge(result, {});
    if (!values_[result].is_known) define(result, {uniform_});  // Nothing exits here.
  }
}

void Shapes::learn_induction_variables(const Inst& loop) {
  for (const InductionVariable& variable : induction_variables(loop)) {
    const Shape shape = of(variable.parameter);
    if (shape.is_varying() || !variable.step->is_constant()) continue;
    for (const uint32_t leader : shape.pattern->leaders())
      values_[variable.parameter].ranges[leader] =
          bits_kept_by_steps(variable, range(variable.first, leader), range(variable.step, 0));
    // No lane runs a uniform counter past its constant limit.
    if (is_uniform(variable.parameter) && variable.first->is_constant()) {
      ValueRange& known = values_[variable.parameter].ranges[0];
      known = both(variable.parameter->scalar(), known,
                   RangeAnalysis(module_).range_of(variable, exit_tests(loop)));
    }
  }
}

void Shapes::visit_exit(const Inst& exit) {
  const auto target = std::find(open_.rbegin(), open_.rend(), exit.target);
  if (std::any_of(open_.rbegin(), target, [&](const Inst* passed) { return diverges(*passed); })) {
    for (auto passed = open_.rbegin(); passed != target; ++passed) insts_[*passed].leaks = true;
    raise(insts_[exit.target].diverges);
  }
  for (size_t i = 0; i < exit.operands.size(); ++i) merge(exit.target->results[i], of(exit.operands[i]));
}

void Shapes::visit_primitive(const Inst& inst) {
  const Value* result = inst.result();
  insts_[&inst].guess = Guess::None;
  if (std::ranges::any_of(inst.operands, [&](const Value* operand) { return of(operand).is_varying(); }))
    return define(result, {});

  if (std::ranges::all_of(inst.operands, [&](const Value* operand) { return is_uniform(operand); })) {
    std::array<ValueRange, 3> ranges;
    std::ranges::transform(inst.operands, ranges.begin(),
                           [&](const Value* operand) { return range(operand, 0); });
    return define(result, {uniform_},
                  {derive(inst.op, inst.operands[0]->scalar(), result->scalar(),
                          {ranges.data(), inst.operands.size()})});
  }

  std::array<LeaderRanges, 3> constants;
  std::vector<PatternOperand> operands;
  bool guarded = false;
  for (const Value* operand : inst.operands) {
    const LeaderRanges& ranges = operand->is_constant() ? constants[operands.size()] = {range(operand, 0)}
                                                        : std::as_const(values_)[operand].ranges;
    operands.push_back(
        {of(operand).pattern, &ranges, operand->scalar(), operand->made_by(Op::AssumeRange) != nullptr});
    guarded |= of(operand).guarded;
  }
  DerivedPattern derived = derive_pattern(inst.op, result->scalar(), operands);
  const Shape shape =
      intern(std::move(derived.pattern), guarded || derived.guess != Guess::None, result->scalar());
  if (shape.pattern) insts_[&inst].guess = derived.guess;
  define(result, shape, std::move(derived.ranges));
}

void Shapes::visit_input(const Inst& input) {
  const bool is_local = input.input == Input::LocalInvocationIndex || input.input == Input::LocalInvocationId;
  if (!is_local) return define(input.result(), {uniform_});
  if (spans_workgroup_ || input.input == Input::LocalInvocationId) return define(input.result(), {});
  Pattern counting;
  for (uint32_t lane = 0; lane < lanes_; ++lane) counting.lanes.push_back({0, static_cast<int32_t>(lane)});
  const ValueRange gang = ValueRange::between(Scalar::U32, 0, (module_.invocations() - 1) / lanes_);
  const ValueRange first =
      derive(Op::Mul, Scalar::U32, Scalar::U32, std::array{gang, ValueRange::exactly(Scalar::U32, lanes_)});
  define(input.result(), intern(std::move(counting), false, Scalar::U32), {first});
}

bool Shapes::has_uniform_results(const Inst& inst) const {
  if (inst.op == Op::ArrayLength) return true;
  if (inst.op == Op::Read || inst.op == Op::AtomicLoad) {
    return inst.place.variable->space != Space::Function && is_uniform(inst.operands[0]) &&
           is_uniform(inst.operands[1]);
  }
  // In a kernel that uses subgroup operations, a gang is exactly one subgroup.
  if (!inst.is(kSubgroup) || spans_workgroup_) return false;
  if (inst.op == Op::SubgroupShuffle) return is_uniform(inst.operands[1]);
  return inst.op != Op::SubgroupElect &&
         (inst.op < Op::SubgroupInclusiveAdd || inst.op > Op::SubgroupExclusiveMul);
}

bool are_lanes_apart(const Shapes& shapes, const Inst& access, int64_t bytes) {
  const Pattern* pattern = shapes.of(access.operands[0]).pattern;
  if (!pattern) return true;
  return pattern->lanes.size() > 1 &&
         (pattern->lanes[1].leader != 0 ||
          std::abs(int64_t{pattern->lanes[1].offset}) * access.place.scale >= bytes);
}

}  // namespace lanework::passes

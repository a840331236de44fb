#include "back/llvm/gang_values.h"

#include <algorithm>

#include "back/llvm/primitives.h"
#include "passes/loops.h"
#include "passes/rewrite.h"

namespace lanework::llvm {

using ir::Inst;
using ir::Op;
using ir::Value;
using passes::Guess;
using passes::Pattern;
using passes::Shape;

namespace {

// The longest chain of instructions that is rematerialised rather than kept.
constexpr uint32_t kDeepestRecomputation = 12;

bool is_slow_division(const Inst& inst) {
  return (inst.op == Op::Div || inst.op == Op::Rem) && !inst.operands[1]->is_constant();
}

}  // namespace

std::vector<Ty> Held::part_types(Shape shape, Scalar scalar, uint32_t lanes) {
  std::vector<Ty> types(shape.is_varying() ? 0 : shape.pattern->leaders().size(), Ty::of(scalar));
  if (shape.guarded) types.push_back(kI1);
  if (shape.guarded || shape.is_varying()) types.push_back(Ty::of(scalar).times(lanes));
  return types;
}

Held Held::from_parts(Shape shape, const Vals& parts) {
  Held held{shape};
  auto next = parts.begin();
  for (const uint32_t leader : shape.is_varying() ? std::vector<uint32_t>{} : shape.pattern->leaders()) {
    held.leaders.resize(leader + 1);
    held.leaders[leader] = *next++;
  }
  if (shape.guarded) held.guard = *next++;
  if (next != parts.end()) held.vector = *next;
  return held;
}

Vals Held::parts() const {
  Vals parts = leaders;
  parts.insert(parts.end(), {guard, vector});
  std::erase_if(parts, [](const Val& part) { return !part; });
  return parts;
}

GangValues::GangValues(Code& code, const ir::Module& module, const passes::Shapes& shapes, uint32_t lanes,
                       const passes::VectorUnit& unit)
    : code_(code), shapes_(shapes), lanes_(lanes), unit_(unit) {
  const passes::LoopNest nest(module);
  ir::walk(module.entry().body, [&](const Inst& inst) {
    for (const Value* operand : inst.operands)
      enters_loop_[operand] |= nest.depth_of(inst) > nest.depth_of(operand);
    const Value* condition = inst.op == Op::Select     ? inst.operands[2]
                             : passes::is_access(inst) ? inst.operands[1]
                                                       : nullptr;
    if (condition && !shapes.is_uniform(condition))
      masks_loop_[condition] |= nest.depth_of(inst) > nest.depth_of(condition);
  });
  ir::walk(module.entry().body, [&](const Inst& inst) {
    if (!inst.is(ir::kPrimitive)) return;
    const Value* result = inst.result();
    const Shape shape = shapes.of(result);
    if (shape.is_varying() || is_float(result->scalar()) || is_slow_division(inst) ||
        (shape.guarded && enters_loop_[result] && !(holds_signs() && masks_loop_[result])))
      return;
    uint32_t depth = 0;
    for (const Value* operand : inst.operands) depth = std::max(depth, depths_[operand]);
    if (depth < kDeepestRecomputation) depths_[result] = depth + 1;
  });
}

GangValues::ValueCacheScope::~ValueCacheScope() {
  for (std::vector<Undo>& undo = values_.undo_; undo.size() > mark_; undo.pop_back()) {
    if (undo.back().cache) {
      (*undo.back().cache)[undo.back().value] = {};
    } else {
      values_.visible_[undo.back().value].reset();
    }
  }
}

void GangValues::define(const Value* value, Held held) {
  visible_[value] = std::move(held);
  undo_.push_back({value, nullptr});
}

void GangValues::define(const Value* value, const Val& val) {
  const Shape shape = shapes_.of(value);
  define(value, Held::from_parts(shape, {shape.is_varying() ? code_.splat(val, lanes_) : val}));
}

Held GangValues::held(const Value* value) {
  if (value->is_constant())
    return {shapes_.of(value), {constant(Ty::of(value->scalar()), static_cast<int64_t>(value->bits()))}};
  if (pinned_[value]) return *pinned_[value];
  if (!visible_[value]) recall(value);
  return *visible_[value];
}

Held GangValues::held_as(const Value* value, Shape shape) {
  Vals parts;
  for (const uint32_t leader : shape.is_varying() ? std::vector<uint32_t>{} : shape.pattern->leaders())
    parts.push_back(lane(value, leader));
  if (shape.guarded) parts.push_back(guard(value));
  if (shape.guarded || shape.is_varying()) parts.push_back(vector(value));
  return Held::from_parts(shape, parts);
}

Val GangValues::lane(const Value* value, uint32_t lane) {
  const Held from = held(value);
  const auto [leader, offset] = from.shape.pattern->lanes[lane];
  return offset == 0 ? from.leaders[leader] : code_.binary("add", from.leaders[leader], offset);
}

Val GangValues::guard(const Value* value) {
  return shapes_.of(value).guarded ? held(value).guard : ones(kI1);
}

Val GangValues::vector(const Value* value) {
  const Held from = held(value);
  if (from.vector) return from.vector;
  if (!vectors_[value]) {
    Val made = from.shape.guarded ? on_vectors(*value->def) : spread_out(from);
    vectors_[value] = std::move(made);
    undo_.push_back({value, &vectors_});
  }
  return vectors_[value];
}

// LLVM moves a vector of i1 between blocks a lane at a time. And if a load's mask is constant, LLVM 19 to 22
// may change its other bits, then treat every non-zero element as true, and so load the whole vector. So the
// words are opaque.
Val GangValues::mask(const Value* condition) { return holds_signs() ? signs(condition) : vector(condition); }

Val GangValues::signs(const Value* condition, uint32_t depth) {
  constexpr uint32_t kDeepest = 4;
  if (signs_[condition]) return signs_[condition];
  const Shape shape = shapes_.of(condition);
  const Inst* junction = condition->made_by(Op::And) ? condition->def : condition->made_by(Op::Or);
  Val words;
  if (shape.pattern && !shape.guarded) {
    Held wide = held(condition);
    for (const uint32_t leader : shape.pattern->leaders())
      wide.leaders[leader] = code_.cast("sext", wide.leaders[leader], kI32);
    words = spread_out(wide);
  } else if (junction && depth < kDeepest &&
             std::ranges::all_of(
                 junction->operands, [&](const Value* operand) { return visible_[operand].has_value(); })) {
    const Val first = signs(junction->operands[0], depth + 1);
    words = code_.binary(name_of(junction->op), first, signs(junction->operands[1], depth + 1));
  } else {
    words = code_.cast("sext", vector(condition), kI32.times(lanes_));
  }
  undo_.push_back({condition, &signs_});
  return signs_[condition] = code_.opaque(words);
}

Val GangValues::spread_out(const Held& held) {
  const std::vector<Pattern::Lane>& lanes = held.shape.pattern->lanes;
  Val vector = code_.splat(held.leaders[0], lanes_);
  for (const uint32_t leader : held.shape.pattern->leaders()) {
    if (leader == 0) continue;
    std::vector<int> sources(lanes_);
    for (uint32_t i = 0; i < lanes_; ++i)
      sources[i] = static_cast<int>(lanes[i].leader == leader ? lanes_ + i : i);
    vector = code_.shuffle(vector, code_.splat(held.leaders[leader], lanes_), sources);
  }
  std::vector<int64_t> offsets(lanes_);
  std::ranges::transform(lanes, offsets.begin(), &Pattern::Lane::offset);
  if (offsets == std::vector<int64_t>(lanes_)) return vector;
  return code_.binary("add", vector, constant_vector(kI32, offsets));
}

namespace {

/// The operand of a Dot4I8Packed in which no byte is negative, if a mask shows that.
std::optional<size_t> operand_without_signs(const Inst& dot) {
  for (size_t side = 0; side < 2 && dot.op == Op::Dot4I8Packed; ++side) {
    const Value* operand = dot.operands[side];
    const Inst* masking =
        (operand->made_by(Op::Bitcast) ? operand->def->operands[0] : operand)->made_by(Op::And);
    if (masking && masking->operands[1]->is_constant() && (masking->operands[1]->bits() & 0x80808080) == 0)
      return side;
  }
  return std::nullopt;
}

}  // namespace

Val GangValues::add_dot(const Inst& dot, const Vals& x, const Val& addend) {
  if (dot.op == Op::Dot2Bf16) return bf16_dot(code_, x[0], x[1], addend);
  if (const std::optional<size_t> side = operand_without_signs(dot))
    return mixed_packed_dot(code_, x[*side], x[1 - *side], unit_.has_vnni, unit_.lanes, addend);
  if (unit_.has_vnni) return packed_dot_on_vnni(code_, dot.op, x[0], x[1], unit_.lanes, addend);
  return code_.binary("add", addend, packed_dot_on_avx2(code_, dot.op, x[0], x[1]));
}

Val GangValues::on_vectors(const Inst& primitive) {
  Vals operands;
  for (const Value* operand : primitive.operands) operands.push_back(vector(operand));
  for (size_t side = 0; side < 2 && primitive.op == Op::Add; ++side) {
    // The instruction adds as well. LLVM then drops the one that did not.
    if (const Dot& dot = dots_[primitive.operands[side]];
        dot.result && dot.result.name == operands[side].name)
      return add_dot(*primitive.operands[side]->def, dot.operands, operands[1 - side]);
  }
  if (primitive.op == Op::Select) {
    const Value* condition = primitive.operands[2];
    if (masks_loop_[condition] || !shapes_.of(condition).is_varying()) operands[2] = mask(condition);
  }
  const bool is_of_bytes = primitive.op == Op::Dot4I8Packed || primitive.op == Op::Dot4U8Packed;
  if (is_of_bytes ? unit_.has_avx2() && lanes_ >= 8
                  : primitive.op == Op::Dot2Bf16 && unit_.has_bf16_dots && lanes_ >= unit_.lanes) {
    const Val result = add_dot(primitive, operands, zero((is_of_bytes ? kI32 : kF32).times(lanes_)));
    return (dots_[primitive.result()] = {result, operands}).result;
  }
  if (is_slow_division(primitive) && is_int32(primitive.result()->scalar()) &&
      shapes_.is_uniform(primitive.operands[1]) && lanes_ > 1) {
    return divide_by_scalar(code_, primitive.op, primitive.result()->scalar(), operands[0],
                            scalar(primitive.operands[1]));
  }
  return emit_primitive(code_, primitive.op, primitive.operands[0]->scalar(), primitive.result()->scalar(),
                        operands);
}

void GangValues::compute(const Inst& primitive) {
  compute_result(primitive);
  if (masks_loop_[primitive.result()] && holds_signs())
    signs(primitive.result());  // LLVM would not hoist the fence.
}

void GangValues::compute_result(const Inst& primitive) {
  const Value* result = primitive.result();
  Held held{shapes_.of(result)};
  if (held.shape.is_varying()) return define(result, on_vectors(primitive));

  Val holds = ones(kI1);
  for (const Value* operand : primitive.operands) holds = code_.both(holds, guard(operand));
  for (const uint32_t leader : held.shape.pattern->leaders()) {
    Vals operands;
    for (const Value* operand : primitive.operands) operands.push_back(lane(operand, leader));
    held.leaders.resize(leader + 1);
    held.leaders[leader] =
        emit_primitive(code_, primitive.op, primitive.operands[0]->scalar(), result->scalar(), operands);
    holds = code_.both(holds, check_guess(primitive, leader));
  }
  if (held.shape.guarded) held.guard = holds;
  define(result, held.shape.guarded && !is_cheap_to_recompute(result) ? with_vector(primitive, held) : held);
}

/// Returns a guarded value with its vector materialised. If the guard fails, the pattern is tested against
/// the vector, since it may hold anyway, as when a flat index is split at the end of a row and recombined.
Held GangValues::with_vector(const Inst& primitive, const Held& guessed) {
  const auto as_guessed = [&] {
    Held held = guessed;
    held.vector = spread_out(held);
    return held.parts();
  };
  const auto in_full = [&] {
    const ValueCacheScope scope(*this);
    Held held = guessed;
    held.vector = on_vectors(primitive);
    // With a failed guard, only lane 0's scalar and its range are still valid, so other leaders cannot be
    // used.
    if (held.leaders.size() > 1) return held.parts();
    const Val agrees = code_.compare("eq", held.vector, spread_out(held));
    held.guard = code_.compare("eq", code_.cast("bitcast", agrees, Ty::integer(lanes_)), -1);
    return held.parts();
  };
  return Held::from_parts(guessed.shape, code_.choose(guessed.guard, as_guessed, in_full));
}

Val GangValues::check_guess(const Inst& primitive, uint32_t leader) {
  const Guess guess = shapes_.guess(primitive);
  if (guess == Guess::None) return ones(kI1);
  const Pattern& classes = *shapes_.of(primitive.result()).pattern;
  const Value* a = primitive.operands[0];
  const Value* b = primitive.operands[1];
  if (guess == Guess::FirstWins || guess == Guess::SecondWins) {
    if ((guess == Guess::FirstWins) != (primitive.op == Op::Min)) std::swap(a, b);
    return ordered(a, b, false, classes, leader);
  }
  if (guess == Guess::SameOutcome) {
    const Val below = ordered(a, b, primitive.op != Op::Le, classes, leader);
    return code_.binary("or", below, ordered(b, a, primitive.op != Op::Lt, classes, leader));
  }

  const auto [least, most] = shapes_.of(a).pattern->spread(classes, leader);
  if (most - least > INT32_MAX) return zero(kI1);
  const Val first = code_.binary("add", lane(a, leader), least);
  Val non_negative = code_.compare("ule", first, INT32_MAX - (most - least));
  if (guess == Guess::NonNegative) return non_negative;
  // Use the same operands as the leader's own division, so that LLVM merges the two.
  const Val divisor = lane(b, leader);
  const Val rest = emit_primitive(code_, Op::Rem, a->scalar(), a->scalar(), {lane(a, leader), divisor});
  const Val fits = code_.both(code_.compare("sge", rest, -least),
                              code_.compare("slt", code_.binary("add", rest, most), divisor));
  return code_.both(non_negative, fits);
}

/// Emits a test that `lesser` stays below `greater` in every lane of the leader's class, and that neither
/// patterned value wraps.
Val GangValues::ordered(const Value* lesser, const Value* greater, bool strictly, const Pattern& classes,
                        uint32_t leader) {
  const bool is_signed = lesser->scalar() == Scalar::I32;
  const passes::ValueRange limits = passes::ValueRange::unknown(lesser->scalar());
  const auto [a_least, a_most] = shapes_.of(lesser).pattern->spread(classes, leader);
  const auto [b_least, b_most] = shapes_.of(greater).pattern->spread(classes, leader);
  const Val a = code_.cast(is_signed ? "sext" : "zext", lane(lesser, leader), kI64);
  const Val b = code_.cast(is_signed ? "sext" : "zext", lane(greater, leader), kI64);
  Val holds = code_.compare(strictly ? "slt" : "sle", a, code_.binary("add", b, b_least - a_most));
  if (shapes_.range(lesser, leader).low + a_least < limits.low)
    holds = code_.both(holds, code_.compare("sge", a, static_cast<int64_t>(limits.low) - a_least));
  if (shapes_.range(greater, leader).high + b_most > limits.high)
    holds = code_.both(holds, code_.compare("sle", b, static_cast<int64_t>(limits.high) - b_most));
  return holds;
}

Val GangValues::surely_all(const Value* condition, uint32_t depth) {
  const Shape shape = shapes_.of(condition);
  if (shapes_.is_uniform(condition)) return scalar(condition);
  if (const Inst* conjunction = condition->made_by(Op::And); conjunction && depth < 4) {
    const Val first = surely_all(conjunction->operands[0], depth + 1);
    return code_.both(first, surely_all(conjunction->operands[1], depth + 1));
  }
  if (shape.is_varying()) return code_.compare("eq", bits(condition), -1);

  const Inst* test = condition->made_by(Op::Lt);
  const bool is_order = test && is_int32(test->operands[0]->scalar()) && is_cheap_to_recompute(condition);
  Val all = is_order ? guard(test->operands[0]) : guard(condition);
  if (is_order) all = code_.both(all, guard(test->operands[1]));
  for (const uint32_t leader : shape.pattern->leaders()) {
    all =
        code_.both(all, is_order ? ordered(test->operands[0], test->operands[1], true, *shape.pattern, leader)
                                 : lane(condition, leader));
  }
  return all;
}

Val GangValues::bits(const Value* condition) {
  const Ty type = Ty::integer(lanes_);
  const auto from_vector = [&] {
    const ValueCacheScope scope(*this);
    return Vals{code_.cast("bitcast", vector(condition), type)};
  };
  const Held from = held(condition);
  if (from.shape.is_varying() || lanes_ > 64) return from_vector()[0];
  const auto from_leaders = [&] {
    Val bits = zero(type);
    for (const uint32_t leader : from.shape.pattern->leaders()) {
      uint64_t members = 0;
      for (uint32_t i = 0; i < lanes_; ++i)
        members |= uint64_t{from.shape.pattern->lanes[i].leader == leader} << i;
      bits = code_.binary(
          "or", bits,
          code_.select(from.leaders[leader], constant(type, static_cast<int64_t>(members)), zero(type)));
    }
    return Vals{bits};
  };
  return code_.choose(guard(condition), from_leaders, from_vector)[0];
}

}  // namespace lanework::llvm

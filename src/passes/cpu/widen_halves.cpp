// A CPU has no f16 arithmetic, and a conversion costs more than the operation that it serves.
#include <algorithm>
#include <array>

#include "passes/cpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool is_half(const Value* value) { return value->scalar() == Scalar::F16; }

/// Whether a more accurate operand can only make the result more accurate.
bool is_continuous(Op op) {
  constexpr std::array kOps{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Fma, Op::Neg, Op::Abs, Op::Min, Op::Max};
  return std::ranges::count(kOps, op) != 0;
}

/// The values to which an Exit, a Repeat or a Loop passes its operands.
const Values* receivers_of(const Inst& inst) {
  if (inst.op == Op::Exit) return &inst.target->results;
  if (inst.op == Op::Repeat) return &inst.target->blocks[0].parameters;
  return inst.op == Op::Loop ? &inst.blocks[0].parameters : nullptr;
}

/// Finds the values and variables whose bits may be seen. They must stay f16, since a conversion changes a
/// signalling NaN.
class SeenBits {
 public:
  explicit SeenBits(const Module& module) {
    while (std::exchange(has_changed_, false))
      walk(module.entry().body, [&](const Inst& inst) { visit(inst); });
  }

  bool operator[](const Value* value) const { return values_[value]; }
  bool operator[](const Variable* variable) const {
    return variables_[variable] ||
           (variable->space != Space::Workgroup && variable->space != Space::Function);
  }

 private:
  void visit(const Inst& inst) {
    const Variable* variable = inst.place.variable;
    if (is_access(inst)) {
      const bool is_plain = (inst.op == Op::Read || inst.op == Op::Write) && is_half(scalars_of(inst)[0]);
      if (!is_plain || std::ranges::any_of(inst.results, [&](const Value* read) { return values_[read]; }))
        raise(variables_[variable]);
    }
    const Values* receivers = receivers_of(inst);
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      const bool is_seen = receivers               ? values_[(*receivers)[i]]
                           : inst.op == Op::Select ? values_[inst.result()]
                           : inst.op == Op::Write  ? (*this)[variable]
                                                   : !inst.is(kPrimitive) || inst.op == Op::Bitcast;
      if (is_seen && is_half(inst.operands[i])) raise(values_[inst.operands[i]]);
    }
  }

  void raise(bool& flag) { has_changed_ |= !std::exchange(flag, true); }

  SideTable<Value, bool> values_;
  SideTable<Variable, bool> variables_;
  bool has_changed_ = true;
};

class Widener {
 public:
  explicit Widener(Module& module) : module_(module), is_seen_(module) {}

  void run() {
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) { visit(inst, builder); });
    for (Variable* variable : module_.variables) {
      if (is_widened_[variable])
        variable->type =
            module_.types.array(scalar_type(Scalar::F32), static_cast<uint32_t>(variable->type->size / 2));
    }
  }

 private:
  /// What a value that was an f16 has become.
  enum class State : uint8_t { Kept, Exact, Unrounded };

  void visit(Inst& inst, Builder& builder) {
    const bool is_arithmetic = is_continuous(inst.op) || (inst.op == Op::Select && !is_seen_[inst.result()]);
    const bool accesses_wide = is_access(inst) && !is_seen_[inst.place.variable];
    const bool extends = inst.op == Op::Convert && inst.result()->scalar() == Scalar::F32;
    if (inst.is(kConstruct)) {
      for (Value* result : inst.results) {
        if (!is_seen_[result]) widen(result, State::Unrounded);
      }
      for (Value* parameter : inst.blocks[0].parameters) {
        if (!is_seen_[parameter]) widen(parameter, State::Exact);
      }
    }
    const Values* receivers = receivers_of(inst);
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      const State wanted = receivers                  ? states_[(*receivers)[i]]
                           : is_arithmetic            ? State::Unrounded
                           : accesses_wide || extends ? State::Exact
                                                      : State::Kept;
      inst.operands[i] = as(inst.operands[i], wanted, builder);
    }
    if (is_arithmetic) widen(inst.result(), State::Unrounded);
    if (accesses_wide) {
      is_widened_[inst.place.variable] = true;
      inst.place.scale *= 2;
      inst.place.displacement *= 2;
      for (Value* result : inst.results) widen(result, State::Exact);
    }
    keep(inst, builder);
  }

  void widen(Value* value, State state) {
    if (!is_half(value)) return;
    value->type = scalar_type(Scalar::F32);
    states_[value] = state;
  }

  /// `simplify` merges the conversions that this repeats.
  Value* as(Value* value, State wanted, Builder& builder) {
    const State state = states_[value];
    if (state == wanted || (state == State::Exact && wanted == State::Unrounded)) return value;
    if (state == State::Kept && !is_half(value)) return value;
    Value* half = builder.convert(value, Scalar::F16);
    return wanted == State::Kept ? half : builder.convert(half, Scalar::F32);
  }

  Module& module_;
  const SeenBits is_seen_;
  SideTable<Value, State> states_;
  SideTable<Variable, bool> is_widened_;
};

}  // namespace

bool widen_halves(Module& module) {
  bool computes = false;
  walk(module.entry().body,
       [&](const Inst& inst) { computes |= is_continuous(inst.op) && is_half(inst.result()); });
  if (computes) Widener(module).run();
  return computes;
}

}  // namespace lanework::passes

// Type legalisation by promotion: holds narrow scalars in 32 bits, for languages that lack them.
#include <fmt/format.h>

#include <map>

#include "base/diagnostic.h"
#include "passes/emitter.h"
#include "passes/narrow_floats.h"
#include "passes/text/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr ScalarSet kNarrow = (scalars_of_size(1) | scalars_of_size(2)) & ~scalar_set(Scalar::F16);

/// A narrow integer is held as its value, and a narrow float as its bits.
Scalar held_as(Scalar scalar) {
  return contains(kNarrow, scalar) ? integer_of(32, is_signed(scalar)) : scalar;
}

Bits held_bits(Scalar scalar, Bits bits) {
  return is_signed(scalar) ? wrap_to(held_as(scalar), to_integer(scalar, bits)) : bits;
}

/// An Emitter whose terms keep their narrow types, while the IR values behind them have the widened types.
class WideningEmitter final : public Emitter {
 public:
  explicit WideningEmitter(Builder& builder) : Emitter(builder), plain_(builder) {}

  Term constant(Scalar scalar, Bits bits) override {
    return {scalar, Emitter::constant(held_as(scalar), held_bits(scalar, bits)).handle};
  }

  Term apply(Op op, Scalar result, std::span<const Term> operands) override {
    const Scalar from = operands[0].scalar;
    const bool is_cast = op != Op::Select && (contains(kNarrow, from) || contains(kNarrow, result));
    return {result, (is_cast ? term(cast(op, value(operands[0]), from, result))
                             : Emitter::apply(op, held_as(result), operands))
                        .handle};
  }

  /// Emits a Convert or a Bitcast to or from a narrow type.
  Value* cast(Op op, Value* held, Scalar from, Scalar to) {
    const Type* halves = vector_type(Scalar::F16, 2);
    if (op == Op::Convert && is_float(from)) {
      return value(to == Scalar::F32 ? decode_float(from, plain_(held)) : encode_float(to, plain_(held)));
    }
    if (to == Scalar::F16)
      return builder_.extract(builder_.emit(Op::Bitcast, halves, {held}), builder_.u32(0));
    if (from == Scalar::F16)
      held = builder_.emit(Op::Bitcast, scalar_type(Scalar::U32),
                           {builder_.construct(halves, {held, builder_.zero(held->type)})});
    const Number wide = plain_(held).to(held_as(to));
    const bool fits =
        !is_signed(from) && (from == Scalar::Bool || bits_in(from) + (is_signed(to) ? 1 : 0) <= bits_in(to));
    if (fits || !contains(kNarrow, to)) return value(wide);
    const uint32_t spare = 32 - bits_in(to);
    return value(is_signed(to) ? wide << spare >> spare : wide & static_cast<double>(all_ones(to)));
  }

 private:
  Emitter plain_;
};

class Widener {
 public:
  Widener(Module& module, Scalar stored) : module_(module), stored_(stored) {}

  void run() {
    for (Variable* variable : module_.variables) {
      variable->type = widen(variable->type, variable->is_buffer());
      if (variable->initializer.type()) variable->initializer = widen(variable->initializer);
      retype(variable->pointer);
    }
    for (Function* function : module_.functions) {
      if (function->result) function->result = widen(function->result, false);
      for (Value* parameter : function->body.parameters) retype(parameter);
      walk(function->body, [&](Inst& inst) { retype(inst); });
    }
    replace_all(module_, [&](const Inst& inst, Builder& builder) { return replacement(inst, builder); });
  }

 private:
  /// An instruction's types before widening.
  struct Signature {
    std::vector<const Type*> operands;
    const Type* result = nullptr;
    bool is_narrow = false;
  };

  const Type* widen(const Type* type, bool is_stored) {
    if (type->is(Type::Kind::Pointer)) {
      const bool is_buffer = type->space == Space::Storage || type->space == Space::Uniform;
      return module_.types.pointer(type->space, widen(type->element, is_buffer), type->access);
    }
    if ((type->made_of & kNarrow) == 0) return type;
    if (type->is(Type::Kind::Array)) return module_.types.array(widen(type->element, is_stored), type->count);
    if (!type->is(Type::Kind::Struct)) return with_scalar(type, is_stored ? stored_ : held_as(type->scalar));
    const Type*& known = structs_[{type, is_stored}];
    if (known) return known;
    std::vector<Member> members = type->members;
    for (Member& member : members) {
      member.type = widen(member.type, is_stored);
      if (!is_stored) member = {member.name, member.type};
    }
    return known = module_.types.structure(type->name, std::move(members));
  }

  Constant widen(const Constant& constant) {
    const Type* type = widen(constant.type(), false);
    if (type == constant.type()) return constant;
    if (constant.is_zero()) return Constant::zero(type);
    if (type->is_scalar()) return {type->scalar, held_bits(constant.type()->scalar, constant.bits())};
    auto& [original, widened] = constants_[constant.identity()];
    if (original.type()) return widened;
    original = constant;
    std::vector<Constant> parts;
    for (uint32_t i = 0; i < type->count; ++i) parts.push_back(widen(constant.part(i)));
    return widened = {type, std::move(parts)};
  }

  void retype(Value* value) { originals_[value] = std::exchange(value->type, widen(value->type, false)); }

  void retype(Inst& inst) {
    Signature& signature = signatures_[&inst];
    for (Value*& operand : inst.operands) {
      const Type* type =
          signature.operands.emplace_back(operand->is_constant() ? operand->type : originals_[operand]);
      signature.is_narrow |= (type->made_of & kNarrow) != 0;
      if (operand->is_constant() && (type->made_of & kNarrow) != 0)
        operand = module_.constant(widen(operand->constant));
    }
    for (Value* result : inst.results) {
      signature.result = result->type;
      signature.is_narrow |= (result->type->made_of & kNarrow) != 0;
      retype(result);
    }
    for (const Block& block : inst.blocks) {
      for (Value* parameter : block.parameters) retype(parameter);
    }
  }

  std::optional<Value*> replacement(const Inst& inst, Builder& builder) {
    const Signature& signature = signatures_[&inst];
    if (!signature.is_narrow) return std::nullopt;
    const Values& operands = inst.operands;
    if (inst.is(kArithmetic)) {
      Values parts = WideningEmitter(builder).expand(inst.op, signature.result, operands, signature.operands);
      return parts.size() == 1 ? parts[0] : builder.construct(inst.result()->type, std::move(parts));
    }
    if (inst.op == Op::Load && operands[0]->type->element != inst.result()->type)
      return move(builder.load(operands[0]), signature.result, false, builder);
    if (inst.op != Op::Store || operands[0]->type->element == operands[1]->type) return std::nullopt;
    builder.store(operands[0], move(operands[1], signature.operands[1], true, builder));
    return nullptr;
  }

  /// Converts a value between its 32-bit form and the form in which a buffer stores it. `type` is its type
  /// before widening.
  Value* move(Value* value, const Type* type, bool into_buffer, Builder& builder) {
    if ((type->made_of & kNarrow) == 0) return value;
    if (!type->is_scalar()) {
      return assemble(builder, widen(type, into_buffer), [&](Builder& at, Value* index) {
        return move(at.extract(value, index), type->part(index->is_constant() ? index->bits() : 0),
                    into_buffer, at);
      });
    }
    if (!into_buffer) return WideningEmitter(builder).cast(Op::Bitcast, value, stored_, type->scalar);
    if (is_integer(stored_)) return builder.convert(value, stored_);
    return WideningEmitter(builder).cast(Op::Bitcast, value, type->scalar, stored_);
  }

  Module& module_;
  Scalar stored_;
  SideTable<Value, const Type*> originals_;
  SideTable<Inst, Signature> signatures_;
  std::map<std::pair<const Type*, bool>, const Type*> structs_;
  /// Maps a constant's identity to the original and the widened constant. Keeping the original alive stops
  /// its address from being reused.
  std::map<const void*, std::pair<Constant, Constant>> constants_;
};

}  // namespace

void refuse_scalars(const Module& module, ScalarSet lacking, std::string_view language) {
  const auto check = [&](const Type* type, ScalarSet refused, Span span) {
    if ((type->made_of & refused) == 0) return;
    const Scalar scalar = first_of(type->made_of & refused);
    throw CompileError(
        span, fmt::format("{} has no {}-bit {}, so this '{}' cannot be exported", language, bits_in(scalar),
                          is_float(scalar) ? "floats" : "integers", name_of(scalar)));
  };
  for (const Variable* variable : module.variables)
    check(variable->type, lacking | (variable->is_buffer() ? scalars_of_size(1) : 0), variable->span);
  for (const Function* function : module.functions) {
    walk(function->body, [&](const Inst& inst) {
      for (const Values* values : {&inst.operands, &inst.results}) {
        for (const Value* value : *values)
          check(value->type->is(Type::Kind::Pointer) ? value->type->element : value->type, lacking,
                inst.origin.span);
      }
    });
  }
}

void widen_scalars(Module& module, Scalar stored) { Widener(module, stored).run(); }

}  // namespace lanework::passes

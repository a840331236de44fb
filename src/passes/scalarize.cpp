#include "ir/expand.h"
#include "passes/emitter.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

void list_scalars(const Constant& constant, Module& module, Values& scalars) {
  if (constant.type()->is_scalar()) return scalars.push_back(module.constant(constant));
  for (uint32_t i = 0; i < constant.type()->count; ++i) list_scalars(constant.part(i), module, scalars);
}

void list_types(const Type* type, std::vector<const Type*>& types) {
  if (type->is_scalar()) return types.push_back(type);
  for (uint32_t i = 0; i < type->count; ++i) list_types(type->part(i), types);
}

class Scalarizer {
 public:
  Scalarizer(Module& module, uint32_t subgroup_size) : module_(module), subgroup_size_(subgroup_size) {}

  void run() {
    const uint32_t before = module_.inst_count();
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      visit(inst, builder);
      check_size(module_, module_.inst_count() - before);
    });
  }

 private:
  const Values& scalars_of(const Value* value) {
    Values& scalars = scalars_[value];
    if (value->is_constant() && scalars.empty()) list_scalars(value->constant, module_, scalars);
    return scalars;
  }

  Values flatten(const Values& values) {
    Values flat;
    for (const Value* value : values) {
      const Values& scalars = scalars_of(value);
      flat.insert(flat.end(), scalars.begin(), scalars.end());
    }
    return flat;
  }

  void define(const Value* value, Values scalars) {
    for (Value* scalar : scalars) {
      if (scalar->name.empty() && !scalar->is_constant()) scalar->name = value->name;
    }
    scalars_[value] = std::move(scalars);
  }

  /// Replaces each of an instruction's results or parameters by one value per scalar.
  template <typename Add>
  void split(Values& definitions, Add add) {
    for (const Value* whole : std::exchange(definitions, {})) {
      std::vector<const Type*> types;
      list_types(whole->type, types);
      Values scalars;
      for (const Type* type : types) scalars.push_back(add(type));
      define(whole, std::move(scalars));
    }
  }

  void visit(Inst& inst, Builder& builder) {
    if (inst.op == Op::Construct) return define(inst.result(), flatten(inst.operands));
    if (inst.op == Op::Extract) return define(inst.result(), extract(inst, builder));
    if (inst.op == Op::Input) return define(inst.result(), input(inst.input, builder));
    if (inst.is(kArithmetic)) return define(inst.result(), arithmetic(inst, builder));
    if (inst.is(kSubgroup) && !inst.operands.empty() && inst.op != Op::SubgroupBallot) {
      return define(inst.result(), subgroup(inst, builder));
    }
    inst.operands = flatten(inst.operands);
    split(inst.results, [&](const Type* type) { return module_.add_result(&inst, type); });
    for (Block& block : inst.blocks) {
      split(block.parameters, [&](const Type* type) { return module_.add_parameter(block, type, &inst); });
    }
    keep(inst, builder);
  }

  Values extract(const Inst& inst, Builder& builder) {
    const Type* type = inst.operands[0]->type;
    const Values whole = scalars_of(inst.operands[0]);
    Value* index = scalars_of(inst.operands[1])[0];
    const uint64_t count = inst.result()->type->scalars;
    if (index->is_constant() && index->bits() < type->count) {
      auto first = whole.begin();
      for (uint32_t i = 0; i < index->bits(); ++i) first += type->part(i)->scalars;
      return {first, first + count};
    }
    Values part = scalars_of(builder.zero(inst.result()->type));
    for (uint32_t i = 0; i < type->count; ++i) {
      Value* is_chosen = builder.binary(Op::Eq, index, module_.constant(index->scalar(), i));
      for (uint32_t k = 0; k < count; ++k) part[k] = builder.select(part[k], whole[i * count + k], is_chosen);
    }
    return part;
  }

  Values arithmetic(const Inst& inst, Builder& builder) {
    std::vector<Operand> operands;
    for (const Value* value : inst.operands) {
      Operand& operand = operands.emplace_back(Operand{value->type});
      for (Value* scalar : scalars_of(value)) operand.terms.push_back(Emitter::term(scalar));
    }
    Emitter emitter(builder);
    Values scalars;
    for (const Term term : expand(emitter, inst.op, inst.result()->type, operands))
      scalars.push_back(Emitter::value(term));
    return scalars;
  }

  Values input(Input input, Builder& builder) const {
    Emitter emit(builder);
    const auto& size = module_.workgroup_size;
    const auto primary = [&](Input which, uint8_t axis) { return emit(input_axis(builder, which, axis)); };
    const auto global = [&](uint8_t axis) {
      return primary(Input::WorkgroupId, axis) * size[axis] + primary(Input::LocalInvocationId, axis);
    };
    const auto workgroups = [&](uint8_t axis) { return primary(Input::NumWorkgroups, axis); };
    const auto component = [&](uint8_t axis) -> Number {
      switch (input) {
        case Input::GlobalInvocationId: return global(axis);
        case Input::GlobalInvocationIndex:
          return (global(2) * (workgroups(1) * size[1]) + global(1)) * (workgroups(0) * size[0]) + global(0);
        case Input::WorkgroupIndex:
          return (primary(Input::WorkgroupId, 2) * workgroups(1) + primary(Input::WorkgroupId, 1)) *
                     workgroups(0) +
                 primary(Input::WorkgroupId, 0);
        case Input::SubgroupInvocationId:
          return primary(Input::LocalInvocationIndex, 0) & (subgroup_size_ - 1);
        case Input::SubgroupId: return primary(Input::LocalInvocationIndex, 0) / subgroup_size_;
        case Input::SubgroupSize: return emit(builder.u32(subgroup_size_));
        case Input::NumSubgroups:
          return emit(builder.u32((module_.invocations() + subgroup_size_ - 1) / subgroup_size_));
        default: return primary(input, axis);
      }
    };
    Values scalars;
    for (uint8_t axis = 0; axis < static_cast<uint8_t>(type_of(input)->scalars); ++axis)
      scalars.push_back(Emitter::value(component(axis)));
    return scalars;
  }

  Values subgroup(const Inst& inst, Builder& builder) {
    Value* source = inst.op >= Op::SubgroupShuffle ? source_lane(inst, builder) : nullptr;
    Values scalars = scalars_of(inst.operands[0]);
    for (Value*& scalar : scalars) {
      scalar = source ? builder.emit(Op::SubgroupShuffle, scalar->type, {scalar, source})
                      : builder.emit(inst.op, scalar->type, {scalar});
    }
    return scalars;
  }

  Value* source_lane(const Inst& inst, Builder& builder) {
    Emitter emit(builder);
    const Number lane = emit(input(Input::SubgroupInvocationId, builder)[0]);
    const auto argument = [&] { return emit(scalars_of(inst.operands[1])[0]).to(Scalar::U32); };
    // A huge distance must not wrap back into range.
    const auto distance = [&] { return min(argument(), lane.like(subgroup_size_)); };
    switch (inst.op) {
      case Op::SubgroupShuffleXor: return Emitter::value(lane ^ argument());
      case Op::SubgroupShuffleUp: return Emitter::value(lane - distance());
      case Op::SubgroupShuffleDown: return Emitter::value(lane + distance());
      case Op::QuadBroadcast: return Emitter::value((lane & ~3U) + argument());
      case Op::QuadSwapX: return Emitter::value(lane ^ 1);
      case Op::QuadSwapY: return Emitter::value(lane ^ 2);
      case Op::QuadSwapDiagonal: return Emitter::value(lane ^ 3);
      default: return Emitter::value(argument());
    }
  }

  Module& module_;
  uint32_t subgroup_size_;
  SideTable<Value, Values> scalars_;
};

}  // namespace

void scalarize(Module& module, uint32_t subgroup_size) { Scalarizer(module, subgroup_size).run(); }

}  // namespace lanework::passes

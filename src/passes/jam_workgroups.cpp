// Unroll-and-jam, of the loop over workgroups that a dispatch implies. Each instruction is repeated only
// along the axes that it depends on, so a matrix product gets register tiles and shares its workgroup tiles,
// and a short kernel gets several reads in flight. A construct whose control differs between the copies is
// repeated whole.
//
//   scope done {
//     scope apart {
//       the jammed kernel, which exits `apart` if any copy fails a guard
//       exit done
//     }
//     loop over the copies { the original kernel }
//   }
#include "passes/emitter.h"
#include "passes/gpu_passes.h"
#include "passes/guards.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// A copy's number, with its place along x in the low bits; or a set of such bits.
using Copy = uint32_t;

bool is_jammed_id(const Inst& inst) {
  return inst.op == Op::Input && inst.input == Input::WorkgroupId && inst.axis < 2;
}

/// A copy's workgroup id, from the block's.
Value* workgroup_id(const Inst& block_id, Value* copy, Jamming jamming, Builder& builder) {
  Emitter emit(builder);
  const Number place = block_id.axis == 0 ? emit(copy) & (jamming[0] - 1) : emit(copy) / jamming[0];
  return Emitter::value(emit(block_id.result()) * jamming[block_id.axis] + place);
}

class Jammer {
 public:
  Jammer(Module& module, Jamming jamming)
      : module_(module),
        jamming_(jamming),
        copies_(jamming[0] * jamming[1]),
        guards_(strip_guards(module)),
        dependence_(on_workgroup(module)),
        values_(copies_),
        variables_(copies_) {}

  /// Appends the jammed kernel to the block of `apart`.
  void run(const Block& body, Inst* apart, Inst* done) {
    apart_ = apart;
    done_ = done;
    emit(body, apart->blocks[0], {});
  }

 private:
  /// Inside a construct that is repeated, some bits of the copy's number are settled.
  struct Settled {
    Copy bits = 0;
    Copy copy = 0;
  };

  template <typename Node>
  Copy bits_of(const Node* node) const {
    const Dependence::Causes causes = dependence_.of(node);
    return ((causes & kAlongX) != 0 ? jamming_[0] - 1 : 0) |
           ((causes & kAlongY) != 0 ? copies_ - jamming_[0] : 0);
  }

  /// Visits one copy for each setting of those `bits` that are not settled.
  template <typename Visit>
  void for_each_copy(Copy bits, Settled settled, Visit visit) const {
    for (Copy copy = 0; copy < copies_; ++copy) {
      if ((copy & ~(bits & ~settled.bits)) == 0) visit(copy | settled.copy);
    }
  }

  Value*& twin(const Value* value, Copy copy) { return values_[copy & bits_of(value)][value]; }
  Value* use(Value* value, Copy copy) { return value->is_constant() ? value : twin(value, copy); }

  Variable* use(Variable* variable, Copy copy) {
    if (!variable || variable->is_buffer() || (copy &= bits_of(variable)) == 0) return variable;
    if (!variables_[copy][variable]) variables_[copy][variable] = module_.add_variable(*variable);
    return variables_[copy][variable];
  }

  /// What to give to a construct's results or parameters.
  Values give(const Values& values, const Values& receivers, Settled settled) {
    Values given;
    for (size_t i = 0; i < values.size(); ++i)
      for_each_copy(bits_of(receivers[i]), settled,
                    [&](Copy copy) { given.push_back(use(values[i], copy)); });
    return given;
  }

  template <typename Make>
  void receive(const Values& receivers, Settled settled, Make make) {
    for (const Value* receiver : receivers) {
      for_each_copy(bits_of(receiver), settled,
                    [&](Copy copy) { (twin(receiver, copy) = make(receiver->type))->name = receiver->name; });
    }
  }

  void emit(const Block& block, Block& to, Settled settled) {
    Builder builder(module_, to);
    for (const Inst* inst : block.insts) {
      builder.origin = inst->origin;
      if (guards_[inst]) {
        emit_guard(*inst, builder);
      } else if (inst->is(kTerminator)) {
        emit_terminator(*inst, builder, settled);
      } else {
        for_each_copy(bits_of(inst), settled, [&](Copy copy) {
          if (inst->is(kConstruct))
            return emit_construct(*inst, builder, {settled.bits | bits_of(inst), copy});
          emit_operation(*inst, builder, copy);
        });
      }
    }
  }

  void emit_guard(const Inst& guard, Builder& builder) {
    Value* fails = builder.boolean(false);
    for_each_copy(bits_of(&guard), {}, [&](Copy copy) {
      Value* differs =
          builder.binary(Op::Ne, use(guard.operands[0], copy), builder.boolean(*guards_[&guard]));
      fails = builder.binary(Op::Or, fails, differs);
    });
    builder.exit_if(fails, apart_);
  }

  void emit_terminator(const Inst& inst, Builder& builder, Settled settled) {
    if (inst.op == Op::Return) return builder.exit(done_);
    // The same bits are settled at the target, since the constructs that an exit crosses have one control.
    const Values& receivers = inst.op == Op::Exit ? inst.target->results : inst.target->blocks[0].parameters;
    builder.append(inst.op, give(inst.operands, receivers, settled))->target = constructs_[inst.target];
  }

  void emit_construct(const Inst& inst, Builder& builder, Settled settled) {
    Inst* construct = constructs_[&inst] = builder.append(inst.op);
    construct->blocks.resize(inst.blocks.size());
    if (inst.op == Op::If) construct->operands = {use(inst.operands[0], settled.copy)};
    if (inst.op == Op::Loop) {
      const Values& parameters = inst.blocks[0].parameters;
      construct->operands = give(inst.operands, parameters, settled);
      receive(parameters, settled,
              [&](const Type* type) { return module_.add_parameter(construct->blocks[0], type, construct); });
    }
    for (size_t i = 0; i < inst.blocks.size(); ++i) emit(inst.blocks[i], construct->blocks[i], settled);
    receive(inst.results, settled, [&](const Type* type) { return module_.add_result(construct, type); });
  }

  void emit_operation(const Inst& inst, Builder& builder, Copy copy) {
    Inst* operation = builder.append(inst.op);
    operation->input = inst.input;
    operation->axis = inst.axis;
    operation->place = inst.place;
    operation->place.variable = use(inst.place.variable, copy);
    for (Value* operand : inst.operands) operation->operands.push_back(use(operand, copy));
    for (const Value* result : inst.results)
      (twin(result, copy) = module_.add_result(operation, result->type))->name = result->name;
    if (is_jammed_id(inst))
      twin(inst.result(), copy) = workgroup_id(*operation, builder.u32(copy), jamming_, builder);
  }

  Module& module_;
  const Jamming jamming_;
  const uint32_t copies_;
  const Guards guards_;
  const Dependence dependence_;
  std::vector<SideTable<Value, Value*>> values_;
  std::vector<SideTable<Variable, Variable*>> variables_;
  SideTable<Inst, Inst*> constructs_;
  Inst* apart_ = nullptr;
  Inst* done_ = nullptr;
};

/// Runs the copies one after another, on the first one's variables.
void run_apart(Block body, Jamming jamming, Builder& builder) {
  Module& module = builder.module();
  bool shares_memory = false;
  walk(body, [&](const Inst& inst) {
    shares_memory |= inst.place.variable && inst.place.variable->space == Space::Workgroup;
  });
  counted_loop(builder, builder.u32(0), jamming[0] * jamming[1], 1, [&](Builder& inside, Value* copy) {
    if (shares_memory) inside.append(Op::WorkgroupBarrier);
    Inst* scope = inside.scope();
    body.terminator()->op = Op::Exit;
    body.terminator()->target = scope;
    Substitution values;
    rebuild_all(module, body, [&](Inst& inst, Builder& at) {
      values.apply(inst.operands);
      keep(inst, at);
      if (is_jammed_id(inst)) values.set(inst.result(), workgroup_id(inst, copy, jamming, at));
    });
    scope->blocks[0] = std::move(body);
  });
  builder.block().insts.back()->unrolling = Unrolling::NotWorthIt;
}

}  // namespace

void jam_workgroups(Module& module, Jamming jamming) {
  if (jamming == Jamming{1, 1}) return;
  Block original;
  Cloner cloner(module);
  for (const Inst* inst : module.entry().body.insts) cloner.copy(*inst, original);

  Jammer jammer(module, jamming);
  const Block stripped = std::exchange(module.entry().body, {});
  Builder builder(module, module.entry().body);
  builder.origin.span = module.entry().span;
  Inst* done = builder.scope();
  builder.return_();
  builder.move_to(done->blocks[0]);
  jammer.run(stripped, builder.scope(), done);
  run_apart(std::move(original), jamming, builder);
  builder.exit(done);
}

}  // namespace lanework::passes

// Thread coarsening, as unroll-and-jam of the dispatch's implicit loop over workgroups. Each thread runs one
// *copy* of the kernel for each of several workgroups. An instruction is replicated only along the axes that
// it depends on, so a matrix product gets register tiles and shares its workgroup tiles, and a short kernel
// gets several reads in flight. A construct whose control flow differs between copies is replicated whole.
//
// At the edge of a problem some copies fail the kernel's guards. They are *masked*: they keep computing, but
// write no buffer, read only what a live copy reads, and enter no replicated construct. Masks slow down a
// loop that reads buffers, so a kernel with such a loop first tries an unmasked version, and restarts in the
// masked one if any copy fails a guard.
#include <algorithm>

#include "passes/gpu/guards.h"
#include "passes/gpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The index of a copy, with its x position in the low bits and its y position above them. Also used for
/// masks of those bits.
using Copy = uint32_t;

class Coarsener {
 public:
  Coarsener(Module& module, Coarsening coarsening)
      : module_(module),
        coarsening_(coarsening),
        copies_(coarsening[0] * coarsening[1]),
        guards_(strip_guards(module)),
        dependence_(on_workgroup(module)),
        values_(copies_),
        variables_(copies_),
        is_alive_(copies_, module.constant(Scalar::Bool, 1)) {}

  void run() {
    const bool has_barriers = uses(module_, kBarrier);
    Block& body = module_.entry().body;
    const Block stripped = std::exchange(body, {});
    Builder builder(module_, body);
    builder.origin.span = module_.entry().span;
    done_ = builder.scope();
    builder.return_();
    builder.move_to(done_->blocks[0]);
    if (reads_buffers_in_a_loop(stripped)) {
      unmasked_ = builder.scope();
      emit(stripped, unmasked_->blocks[0], {});
      unmasked_ = nullptr;
      if (has_barriers) builder.append(Op::WorkgroupBarrier);
    }
    emit(stripped, done_->blocks[0], {});
  }

 private:
  /// Inside a replicated construct, the `bits` of the copy index are fixed to their values in `copy`.
  struct Settled {
    Copy bits = 0;
    Copy copy = 0;
  };

  static bool reads_buffers_in_a_loop(const Block& block, bool is_in_loop = false) {
    return std::ranges::any_of(block.insts, [&](const Inst* inst) {
      if (inst->op == Op::Read) return is_in_loop && inst->place.variable->is_buffer();
      return std::ranges::any_of(inst->blocks, [&](const Block& inner) {
        return reads_buffers_in_a_loop(inner, is_in_loop || inst->op == Op::Loop);
      });
    });
  }

  template <typename Node>
  Copy bits_of(const Node* node) const {
    const Dependence::Causes causes = dependence_.of(node);
    return ((causes & kAlongX) != 0 ? coarsening_[0] - 1 : 0) |
           ((causes & kAlongY) != 0 ? copies_ - coarsening_[0] : 0);
  }

  /// Visits one copy for each combination of those `bits` that are not already fixed by `settled`.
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

  /// The operands to pass to a construct's results or parameters: one for each copy of each receiver.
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
          if (!inst->is(kConstruct)) return emit_operation(*inst, builder, {settled.bits, copy});
          if ((bits_of(inst) & ~settled.bits) == 0) return emit_construct(*inst, builder, settled);
          emit_own_construct(*inst, builder, {settled.bits | bits_of(inst), copy});
        });
      }
    }
  }

  /// Emits a test of whether any copy that matches `copy` in `bits` has passed all the guards so far.
  Value* is_needed(Copy bits, Copy copy, Builder& builder) const {
    Value* any = builder.boolean(false);
    for_each_copy(~bits, {bits, copy & bits},
                  [&](Copy other) { any = builder.binary(Op::Or, any, is_alive_[other]); });
    return any;
  }

  void emit_guard(const Inst& guard, Builder& builder) {
    Value* all_pass = builder.boolean(true);
    for (Copy copy = 0; copy < copies_; ++copy) {
      Value* passes = builder.binary(Op::Eq, use(guard.operands[0], copy), builder.boolean(*guards_[&guard]));
      Value*& so_far = unmasked_ ? all_pass : is_alive_[copy];
      so_far = builder.binary(Op::And, so_far, passes);
    }
    Value* goes_on = unmasked_ ? all_pass : is_needed(0, 0, builder);
    builder.exit_if(builder.emit(Op::Not, goes_on->type, {goes_on}), unmasked_ ? unmasked_ : done_);
  }

  void emit_terminator(const Inst& inst, Builder& builder, Settled settled) {
    if (inst.op == Op::Return) return builder.exit(done_);
    // The same bits are fixed at the target, since all the constructs that an exit crosses have the same
    // control dependence.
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

  /// Emits one replica of a construct, under a test that skips it for masked copies, whose loops might never
  /// end. No exit can cross that test, because its target would then have been replicated too.
  void emit_own_construct(const Inst& inst, Builder& builder, Settled settled) {
    Inst* test = builder.if_(is_needed(settled.bits, settled.copy, builder));
    Builder needed = builder.in(test->blocks[0]);
    emit_construct(inst, needed, settled);
    const Values results = constructs_[&inst]->results;
    needed.exit(test, results);
    Values zeros;
    for (const Value* result : results) zeros.push_back(builder.zero(result->type));
    builder.in(test->blocks[1]).exit(test, std::move(zeros));
    receive(inst.results, settled, [&](const Type* type) { return module_.add_result(test, type); });
  }

  void emit_operation(const Inst& inst, Builder& builder, Settled settled) {
    const Copy copy = settled.copy;
    Values operands;
    for (Value* operand : inst.operands) operands.push_back(use(operand, copy));
    if (inst.place.variable && !operands.empty()) {
      // The index may be in bounds only because of a guard, so mask the access. Unless it writes a buffer, it
      // is safe if any copy with the same index passed.
      const bool changes_buffer = inst.is(kEffect) && inst.place.variable->is_buffer();
      const Copy bits = changes_buffer ? copies_ - 1 : bits_of(inst.operands[0]) | bits_of(inst.operands[1]);
      if ((bits & ~settled.bits) != 0)
        operands[1] = builder.binary(Op::And, operands[1], is_needed(bits | settled.bits, copy, builder));
    }
    Inst* operation = builder.append(inst.op, std::move(operands));
    operation->input = inst.input;
    operation->axis = inst.axis;
    operation->place = inst.place;
    operation->place.variable = use(inst.place.variable, copy);
    for (const Value* result : inst.results)
      (twin(result, copy) = module_.add_result(operation, result->type))->name = result->name;

    if (inst.op != Op::Input || inst.input != Input::WorkgroupId || inst.axis == 2) return;
    Value* first = builder.binary(Op::Mul, operation->result(), builder.u32(coarsening_[inst.axis]));
    const uint32_t place = inst.axis == 0 ? copy % coarsening_[0] : copy / coarsening_[0];
    twin(inst.result(), copy) = builder.binary(Op::Add, first, builder.u32(place));
  }

  Module& module_;
  const Coarsening coarsening_;
  const uint32_t copies_;
  const Guards guards_;
  const Dependence dependence_;
  std::vector<SideTable<Value, Value*>> values_;
  std::vector<SideTable<Variable, Variable*>> variables_;
  SideTable<Inst, Inst*> constructs_;
  Values is_alive_;           ///< By copy.
  Inst* unmasked_ = nullptr;  ///< The scope of the unmasked version, while that is being emitted.
  Inst* done_ = nullptr;
};

}  // namespace

void coarsen_threads(Module& module, Coarsening coarsening) {
  if (coarsening != Coarsening{1, 1}) Coarsener(module, coarsening).run();
}

}  // namespace lanework::passes

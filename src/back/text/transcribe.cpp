#include <algorithm>
#include <map>
#include <span>
#include <unordered_set>
#include <utility>

#include "back/text/steps.h"

namespace lanework::text {
namespace {

using ir::Inst;
using ir::Op;
using ir::Type;
using ir::Value;

/// If a value is an unnamed extract of a vector's component at a constant index, returns the vector.
const Value* vector_behind(const Value* value) {
  const Inst* extract = value->made_by(Op::Extract);
  if (!extract || !value->name.empty() || !extract->operands[0]->type->is(Type::Kind::Vector)) return nullptr;
  return extract->operands[1]->is_constant() ? extract->operands[0] : nullptr;
}

/// Returns the instruction that defines an unnamed value, if its operator has a compound assignment `x op=
/// y`.
const Inst* update_behind(const Value* value) {
  if (value->kind != Value::Kind::Result || !value->name.empty()) return nullptr;
  constexpr std::array kUpdates{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem,
                                Op::And, Op::Or,  Op::Xor, Op::Shl, Op::Shr};
  return std::ranges::count(kUpdates, value->def->op) != 0 ? value->def : nullptr;
}

bool stores_to_own_variable(const Inst& inst) {
  if (inst.op != Op::Store) return false;
  const Value* pointer = inst.operands[0];
  while (const Inst* access = pointer->made_by(Op::Access)) pointer = access->operands[0];
  return pointer->made_by(Op::Declare) != nullptr;
}

class Transcriber {
 public:
  explicit Transcriber(Outline& outline) : outline_(outline) {}

  Routine run(const ir::Function& function) {
    survey(function.body, nullptr);
    ir::walk(function.body, [&](const Inst& inst) {
      if (writes(inst) && !stores_to_own_variable(inst)) writers_.insert(&function);
    });
    Routine routine{&function};
    for (const Value* parameter : function.body.parameters)
      routine.parameters.push_back(new_local(parameter, Local::Kind::Value));
    routine.body = block(function.body, nullptr);
    if (!function.result && !routine.body.empty() && routine.body.back()->kind == Stmt::Kind::Return)
      routine.body.pop_back();
    return routine;
  }

 private:
  void survey(const ir::Block& block, const Inst* owner) {
    for (const Inst* inst : block.insts) {
      for (const Value* operand : inst->operands) ++uses_[operand];
      for (const Value* result : inst->results) homes_[result] = &block;
      for (const ir::Block& inner : inst->blocks) survey(inner, inst);
      if (inst->op != Op::Exit) continue;
      exits_[inst->target].push_back(inst);
      if (inst->target != owner) is_left_from_within_[inst->target] = true;
    }
  }

  bool writes(const Inst& inst) const {
    return inst.callee ? writers_.contains(inst.callee)
                       : inst.is(ir::kEffect) && inst.op != Op::Declare && inst.op != Op::Name;
  }

  Local* new_local(const Value* value, Local::Kind kind) {
    return locals_[value] = outline_.make(Local{.kind = kind, .name = value->name, .type = value->type});
  }

  // Expressions.

  /// Whether a pointer's expression is repeated at each use instead of being named. That is so in a language
  /// without pointers, and in every language for a pointer to a vector's component.
  bool is_spelt_at_each_use(const Value* value) const {
    if (value->made_by(Op::TexelPointer)) return true;
    const Inst* access = value->made_by(Op::Access);
    return access &&
           (!outline_.dialect.has_pointers || access->operands[0]->type->element->is(Type::Kind::Vector));
  }

  bool needs_declaration(const Value* value) const {
    return !outline_.dialect.has_constructors && value->made_by(Op::Construct) && is_aggregate(value->type);
  }

  Expr* use(const Value* value) {
    if (value->is_constant() || value->variable) {
      const Expr::Kind kind = value->variable ? Expr::Kind::Global : Expr::Kind::Constant;
      return outline_.make(Expr{.kind = kind, .type = value->type, .leaf = value});
    }
    if (const Inst* input = value->made_by(Op::Input))
      return outline_.make(
          Expr{.kind = Expr::Kind::Input, .input = input->input, .type = value->type, .leaf = value});
    if (is_spelt_at_each_use(value)) return operation(*value->def);
    return outline_.make(Expr{.kind = Expr::Kind::Local, .type = value->type, .local = locals_[value]});
  }

  Expr* operation(const Inst& inst) {
    const Type* type = inst.results.empty() ? nullptr : inst.result()->type;
    if (inst.op == Op::Name) return use(inst.operands[0]);
    if (inst.op == Op::Load && inst.operands[0]->made_by(Op::Declare))
      return outline_.read(locals_[inst.operands[0]]);
    if (inst.op == Op::Construct && type->is(Type::Kind::Vector)) return vector(inst);
    Expr* expr =
        outline_.make(Expr{.op = inst.op, .writes = writes(inst), .type = type, .callee = inst.callee});
    for (const Value* operand : inst.operands) expr->operands.push_back(use(operand));
    return expr;
  }

  /// Translates a vector construction. Adjacent operands that come from one vector become a swizzle.
  Expr* vector(const Inst& construct) {
    const ir::Values& scalars = construct.operands;
    Expr* whole = outline_.make(Expr{.op = Op::Construct, .type = construct.result()->type});
    if (std::ranges::count(scalars, scalars[0]) == std::ssize(scalars)) {
      whole->operands = {use(scalars[0])};
      return whole;
    }
    for (size_t first = 0, end = 0; first < scalars.size(); first = end) {
      const Value* source = vector_behind(scalars[first]);
      end = first + 1;
      while (source && end < scalars.size() && vector_behind(scalars[end]) == source) ++end;
      whole->operands.push_back(end - first == 1
                                    ? use(scalars[first])
                                    : swizzle(source, std::span(scalars).subspan(first, end - first)));
    }
    return whole->operands.size() == 1 ? whole->operands[0] : whole;
  }

  Expr* swizzle(const Value* source, std::span<Value* const> parts) {
    Expr expr{.kind = Expr::Kind::Swizzle, .type = ir::vector_type(source->scalar(), parts.size())};
    bool changes_nothing = expr.type == source->type;
    for (size_t i = 0; i < parts.size(); ++i) {
      expr.components[i] = static_cast<uint8_t>(parts[i]->def->operands[1]->bits());
      changes_nothing &= expr.components[i] == i;
    }
    if (changes_nothing) return use(source);
    expr.operands = {use(source)};
    return outline_.make(std::move(expr));
  }

  // Statements.

  Block block(const ir::Block& from, const Inst* owner) {
    const Inst& last = *from.terminator();
    if (last.op == Op::Exit) coalesce_with_results(last, from);
    const Updates updates = last.op == Op::Repeat ? plan_updates(from) : Updates();
    Block out;
    const std::vector<Local*> saved =
        last.op == Op::Repeat ? save_passed_on(from, out) : std::vector<Local*>();
    auto update = updates.begin();
    for (size_t position = 0; position < from.insts.size(); ++position) {
      statement(*from.insts[position], from, owner, out);
      for (; update != updates.end() && update->first == position; ++update, ++effects_)
        out.push_back(carry(from, update->second, saved[update->second]));
    }
    return out;
  }

  void statement(const Inst& inst, const ir::Block& from, const Inst* owner, Block& out) {
    if (inst.is(ir::kConstruct)) return construct(inst, out);
    switch (inst.op) {
      case Op::Input:
      case Op::Repeat: return;
      case Op::Exit: return exit(inst, owner, out);
      case Op::Return:
        return out.push_back(outline_.make(Stmt{
            .kind = Stmt::Kind::Return, .value = inst.operands.empty() ? nullptr : use(inst.operands[0])}));
      case Op::Declare: {
        Local* variable = new_local(inst.result(), Local::Kind::Variable);
        const Type* type = variable->type = variable->type->element;
        out.push_back(outline_.declare(
            variable, type->is_scalar() ? outline_.constant(ir::Constant::zero(type)) : nullptr));
        return;
      }
      case Op::Store: store(inst, from, out); break;
      default: evaluate(inst, out);
    }
    if (inst.op == Op::Load) effects_before_[inst.result()] = effects_;
    if (writes(inst)) ++effects_;
  }

  void evaluate(const Inst& inst, Block& out) {
    if (inst.results.empty()) return out.push_back(outline_.make(Stmt{.value = operation(inst)}));
    const Value* result = inst.result();
    if (is_spelt_at_each_use(result)) return;
    Expr* value = operation(inst);
    out.push_back(locals_[result] ? outline_.assign(locals_[result], value)
                                  : outline_.declare(new_local(result, Local::Kind::Value), value));
  }

  void store(const Inst& inst, const ir::Block& from, Block& out) {
    const Value* pointer = inst.operands[0];
    const Value* value = inst.operands[1];
    if (pointer->made_by(Op::Declare) && !out.empty() && out.back()->local == locals_[pointer] &&
        !std::exchange(is_initialized_[pointer], true)) {
      out.back()->value = use(value);
      return;
    }
    Stmt assignment{.kind = Stmt::Kind::Assign, .target = use(pointer)};
    const Inst* update = uses_[value] == 1 ? update_behind(value) : nullptr;
    const Inst* load = update ? update->operands[0]->made_by(Op::Load) : nullptr;
    if (load && load->operands[0] == pointer && load->result()->name.empty() &&
        homes_[load->result()] == &from && effects_before_[load->result()] == effects_) {
      assignment.op = update->op;
      value = update->operands[1];
    }
    assignment.value = use(value);
    out.push_back(outline_.make(std::move(assignment)));
  }

  // Constructs and their results.

  void construct(const Inst& inst, Block& out) {
    if (inst.op == Op::Loop) {
      for (const Value* parameter : inst.blocks[0].parameters) new_local(parameter, Local::Kind::Carried);
    }
    for (size_t i = 0; i < inst.results.size(); ++i) {
      const Value* result = inst.results[i];
      if (locals_[result]) continue;
      const Value* parameter = parameter_that_is_result(inst, i);
      if (parameter) locals_[result] = locals_[parameter];
      if (!parameter) out.push_back(outline_.declare(new_local(result, Local::Kind::Result)));
    }
    if (inst.op == Op::Loop) start_loop(inst, out);

    const Stmt::Kind kind = inst.op == Op::If       ? Stmt::Kind::If
                            : inst.op == Op::Switch ? Stmt::Kind::Switch
                            : inst.op == Op::Loop   ? Stmt::Kind::Loop
                                                    : Stmt::Kind::Once;
    Stmt* stmt = outline_.make(Stmt{.kind = kind, .cases = &inst.cases});
    if (inst.op == Op::If || inst.op == Op::Switch) stmt->value = use(inst.operands[0]);
    const bool needs_wrapping = inst.op == Op::If && is_left_from_within_[&inst];
    out.push_back(stmts_[&inst] = needs_wrapping
                                      ? outline_.make(Stmt{.kind = Stmt::Kind::Once, .blocks = {{stmt}}})
                                      : stmt);
    for (const ir::Block& inner : inst.blocks) stmt->blocks.push_back(block(inner, &inst));
    if (inst.op == Op::Loop) mark_body(inst);
  }

  /// Marks the scope that a `continue` leaves. It is recognised by having the same source span as its loop.
  void mark_body(const Inst& loop) {
    for (const Inst* inst : loop.blocks[0].insts) {
      const Span own = inst->origin.span;
      if (inst->op == Op::Scope && own.begin == loop.origin.span.begin && own.end == loop.origin.span.end)
        stmts_[inst]->is_loop_body = true;
    }
  }

  /// Coalesces each value that is used only as a construct's result with that result's variable. Bools are
  /// excluded, since they may yet become part of a `&&`.
  void coalesce_with_results(const Inst& exit, const ir::Block& block) {
    for (size_t i = 0; i < exit.operands.size(); ++i) {
      const Value* value = exit.operands[i];
      if (homes_[value] == &block && uses_[value] == 1 && value->name.empty() && value->def->op != Op::Loop &&
          value->def->op != Op::Input && value->scalar() != Scalar::Bool && !needs_declaration(value)) {
        locals_[value] = locals_[exit.target->results[i]];
      }
    }
  }

  void exit(const Inst& inst, const Inst* owner, Block& out) {
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      Local* result = locals_[inst.target->results[i]];
      if (locals_[inst.operands[i]] != result) out.push_back(outline_.assign(result, use(inst.operands[i])));
    }
    if (inst.target == owner && owner->op != Op::Loop) return;
    ++stmts_[inst.target]->jumps;
    out.push_back(outline_.make(Stmt{.kind = Stmt::Kind::Jump, .destination = stmts_[inst.target]}));
  }

  // Loop parameters.

  /// Maps an instruction's position to the indices of the parameters that are updated right after it.
  using Updates = std::multimap<size_t, size_t>;

  const Value* parameter_that_is_result(const Inst& loop, size_t index) const {
    const std::vector<const Inst*>& exits = exits_[&loop];
    if (exits.empty()) return nullptr;
    const Value* given = exits[0]->operands[index];
    const bool is_always_given =
        std::ranges::all_of(exits, [&](const Inst* exit) { return exit->operands[index] == given; });
    return is_always_given && is_parameter_of(loop, given) ? given : nullptr;
  }

  static bool is_parameter_of(const Inst& loop, const Value* value) {
    return value->kind == Value::Kind::Parameter && value->def == &loop;
  }

  /// The instruction `parameter op amount` that gives a parameter its next value, if there is one.
  static const Inst* update_of(const ir::Block& body, size_t index) {
    const Inst& repeat = *body.terminator();
    const Inst* update = repeat.op == Op::Repeat ? update_behind(repeat.operands[index]) : nullptr;
    return update && update->operands[0] == body.parameters[index] &&
                   !is_parameter_of(*repeat.target, update->operands[1])
               ? update
               : nullptr;
  }

  static bool is_counter(const ir::Block& body, size_t index) {
    const Inst* update = update_of(body, index);
    return update && update->operands[1]->is_constant();
  }

  /// Declares a loop's parameters. Induction variables come last, so that a `for` can take one as its
  /// initialiser.
  void start_loop(const Inst& loop, Block& out) {
    const ir::Block& body = loop.blocks[0];
    for (const bool counters : {false, true}) {
      for (size_t i = 0; i < body.parameters.size(); ++i) {
        if (is_counter(body, i) != counters) continue;
        Local* variable = locals_[body.parameters[i]];
        if (counters && variable->name.empty()) variable->name = "i";
        out.push_back(outline_.declare(variable, use(loop.operands[i])));
      }
    }
  }

  /// Copies the parameters that are the next value of another parameter, since they might be overwritten
  /// first.
  std::vector<Local*> save_passed_on(const ir::Block& body, Block& out) {
    const Inst& repeat = *body.terminator();
    std::vector<Local*> saved(repeat.operands.size());
    for (size_t i = 0; i < saved.size(); ++i) {
      const Value* next = repeat.operands[i];
      if (!is_parameter_of(*repeat.target, next) || next == body.parameters[i]) continue;
      saved[i] = outline_.make(Local{.type = next->type});
      out.push_back(outline_.declare(saved[i], use(next)));
    }
    return saved;
  }

  /// Schedules each parameter's update for as soon as its next value is available and its current value is
  /// dead, so that the next value needs no name. Induction variables are updated at the end of the body.
  Updates plan_updates(const ir::Block& body) {
    const Inst& repeat = *body.terminator();
    const size_t end = body.insts.size() - 1;
    for (size_t position = 0; position < end && !body.parameters.empty(); ++position) {
      const auto note_uses = [&](const Inst& inst) {
        // An Extract or Access may be repeated later, in a swizzle or where the pointer is used.
        const size_t until =
            inst.op == Op::Extract || inst.op == Op::Access || inst.op == Op::TexelPointer ? end : position;
        for (const Value* operand : inst.operands) {
          if (is_parameter_of(*repeat.target, operand))
            live_until_[operand] = std::max(live_until_[operand], until);
        }
      };
      const Inst& inst = *body.insts[position];
      note_uses(inst);
      for (const ir::Block& inner : inst.blocks) ir::walk(inner, note_uses);
      for (const Value* result : inst.results) positions_[result] = position;
    }
    Updates updates;
    for (const bool counters : {false, true}) {
      for (size_t i = 0; i < body.parameters.size(); ++i) {
        const Value* next = repeat.operands[i];
        if (is_counter(body, i) != counters || next == body.parameters[i]) continue;
        const bool waits = counters || homes_[next] != &body;
        updates.emplace(waits ? end : std::max(positions_[next], live_until_[body.parameters[i]]), i);
      }
    }
    return updates;
  }

  Stmt* carry(const ir::Block& body, size_t index, Local* saved) {
    const Inst* update = update_of(body, index);
    Stmt* assignment =
        outline_.assign(locals_[body.parameters[index]],
                        saved ? outline_.read(saved)
                              : use(update ? update->operands[1] : body.terminator()->operands[index]));
    if (update) assignment->op = update->op;
    return assignment;
  }

  Outline& outline_;
  ir::SideTable<Value, uint32_t> uses_;
  ir::SideTable<Value, const ir::Block*> homes_;
  ir::SideTable<Inst, std::vector<const Inst*>> exits_;
  ir::SideTable<Inst, bool> is_left_from_within_;

  ir::SideTable<Value, Local*> locals_;
  ir::SideTable<Inst, Stmt*> stmts_;
  ir::SideTable<Value, size_t> positions_;
  ir::SideTable<Value, size_t> live_until_;
  uint32_t effects_ = 0;                           ///< Counts the possible writes so far.
  ir::SideTable<Value, uint32_t> effects_before_;  ///< The value of `effects_` at each load.
  ir::SideTable<Value, bool> is_initialized_;
  std::unordered_set<const ir::Function*> writers_;
};

}  // namespace

void transcribe(const ir::Module& module, Outline& outline) {
  std::unordered_set<const ir::Function*> reached{&module.entry()};
  for (auto function = module.functions.rbegin(); function != module.functions.rend(); ++function) {
    if (!reached.contains(*function)) continue;
    ir::walk((*function)->body, [&](const Inst& inst) {
      if (inst.callee) reached.insert(inst.callee);
    });
  }
  Transcriber transcriber(outline);
  for (const ir::Function* function : module.functions) {
    if (reached.contains(function)) outline.routines.push_back(transcriber.run(*function));
  }
}

}  // namespace lanework::text

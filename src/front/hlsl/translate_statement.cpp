#include <algorithm>
#include <unordered_map>

#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using ir::Inst;
using ir::Op;

/// The statements under one group of `case` labels.
struct Arm {
  std::vector<Bits> values;
  bool is_default = false;
  bool falls_through = false;
  ir::Block block;
};

void close(ir::Builder builder, ir::Block& block, Inst* construct) {
  builder.move_to(block);
  if (!builder.terminated()) builder.exit(construct);
}

void make_switch(const ir::Builder& builder, Inst* construct, ir::Value* selector, std::vector<Arm> arms) {
  if (std::ranges::none_of(arms, &Arm::is_default)) arms.push_back({.is_default = true});
  std::ranges::stable_partition(arms, [](const Arm& arm) { return !arm.is_default; });
  construct->operands = {selector};
  for (Arm& arm : arms) {
    close(builder, construct->blocks.emplace_back(std::move(arm.block)), construct);
    if (!arm.is_default) construct->cases.emplace_back(arm.values.begin(), arm.values.end());
  }
}

/// Lowers a `switch` to a sequence of `if`s, because the IR's switch has no fallthrough and only a 32-bit
/// selector. An arm runs if it matches, or if the previous arm ran and falls through.
void make_cascade(const ir::Builder& outer, Inst* construct, ir::Value* selector, std::vector<Arm> arms) {
  construct->op = Op::Scope;
  ir::Builder builder = outer.in(construct->blocks.emplace_back());
  const auto either = [&](ir::Value* a, ir::Value* b) { return a ? builder.binary(Op::Or, a, b) : b; };
  const auto match = [&](ir::Value* found, const Arm& arm) {
    for (const Bits value : arm.values)
      found = either(found,
                     builder.binary(Op::Eq, selector, builder.module().constant(selector->scalar(), value)));
    return found;
  };
  ir::Value* runs = nullptr;
  for (Arm& arm : arms) {
    if (arm.is_default) {
      ir::Value* others = nullptr;
      for (const Arm& other : arms) others = other.is_default ? others : match(others, other);
      runs = either(runs, others ? builder.emit(Op::Not, others->type, {others}) : builder.boolean(true));
    } else {
      runs = match(runs, arm);
    }
    Inst* test = builder.if_(runs);
    test->blocks[0] = std::move(arm.block);
    for (ir::Block& side : test->blocks) close(builder, side, test);
    if (!arm.falls_through) runs = nullptr;
  }
  builder.exit(construct);
}

}  // namespace

void Translator::statements(List<const Stmt*> list) {
  for (const Stmt* stmt : list)
    is_reachable_ ? statement(*stmt) : emit_.discarding([&] { statement(*stmt); });
}

void Translator::block(List<const Stmt*> list) {
  Scope scope(scope_);
  within(scope, [&] { statements(list); });
}

void Translator::statement(const Stmt& stmt) {
  const auto deeper = descend(stmt.span);
  switch (stmt.kind) {
    case Stmt::Kind::Block: return block(stmt.body);
    case Stmt::Kind::Declarations:
      for (const Decl* decl : stmt.decls) declare(*decl);
      return;
    case Stmt::Kind::Evaluate:
      if (stmt.value) operand(*stmt.value);
      return;
    case Stmt::Kind::If:
    case Stmt::Kind::Switch: {
      Scope scope(scope_);  // For what a condition declares.
      return within(scope, [&] { stmt.kind == Stmt::Kind::If ? if_chain(stmt) : switch_statement(stmt); });
    }
    case Stmt::Kind::Discard: throw unsupported(stmt.span, "'discard' statements");
    case Stmt::Kind::Loop:
    case Stmt::Kind::DoWhile: return loop(stmt);
    case Stmt::Kind::Break: return jump(stmt, break_);
    case Stmt::Kind::Continue: return jump(stmt, continue_);
    case Stmt::Kind::Return: return return_statement(stmt);
  }
}

/// Translates statements into `filled`, and then exits `construct`. Returns whether their end is reachable.
bool Translator::fill(ir::Block& filled, List<const Stmt*> body, Inst* construct) {
  const bool is_entered = is_reachable_;
  emit_.inside(filled, [&] { block(body); });
  close(emit_.at(construct->origin.span).builder, filled, construct);
  return std::exchange(is_reachable_, is_entered);
}

Value Translator::condition(const Expr& expr) { return truth(value(expr), "a condition"); }

Inst* Translator::branch(const Expr& test) {
  const Value holds = condition(test);
  return emit_.at(test.span).builder.if_(holds.ir);
}

/// Lowers an `else if` chain as sibling `if`s that exit one enclosing scope, so that it nests only two deep.
void Translator::if_chain(const Stmt& stmt) {
  const bool is_plain = stmt.clauses.size() == 2;
  Inst* whole = is_plain ? branch(*stmt.clauses[0].tests[0]) : emit_.at(stmt.span).builder.scope();
  bool goes_on = false;
  for (const ast::Clause& clause : stmt.clauses.first(stmt.clauses.size() - 1)) {
    if (const Decl* decl = clause.tests[0]->decl; decl && !is_plain) scope_->remove(decl->name.text);
    Inst* choice =
        is_plain ? whole : emit_.inside(whole->blocks[0], [&] { return branch(*clause.tests[0]); });
    goes_on |= fill(choice->blocks[0], clause.body, whole);
    if (!is_plain) fill(choice->blocks[1], {}, choice);
  }
  goes_on |= fill(whole->blocks.back(), stmt.clauses.back().body, whole);
  is_reachable_ = goes_on;
}

void Translator::switch_statement(const Stmt& stmt) {
  Value selector = emit_.concrete(value(*stmt.value));
  if (!selector.type->is_numeric() || selector.type->scalars != 1 || is_float(selector.base()))
    throw Fault(selector.span, "a 'switch' chooses by an integer, not by '{}'", to_string(selector.type));
  selector = emit_.convert(selector, types_.numeric(higher_rank(selector.base(), Scalar::I32)));

  Target end{emit_.builder.module().make_inst(Op::Switch, {stmt.value->span})};
  Target* outer = std::exchange(break_, &end);
  const bool is_entered = is_reachable_;
  std::unordered_map<Bits, Span> seen;
  std::vector<Arm> arms;
  Scope scope(scope_);
  scope.declaration_block = &emit_.builder.block();
  within(scope, [&] {
    for (const ast::Clause& clause : stmt.clauses) {
      Arm& arm = arms.emplace_back(Arm{.is_default = clause.is_default});
      for (const Expr* test : clause.tests) {
        const Value label = constant(*test, nullptr, "a case");
        if (!label.type->is(Type::Kind::Scalar) || is_float(label.base()))
          throw Fault(test->span, "a case must be an integer, not '{}'", to_string(label.type));
        const auto [first, is_new] =
            seen.try_emplace(emit_.convert(label, selector.type).ir->bits(), test->span);
        if (!is_new)
          throw Fault(test->span, "this case appears twice").label(first->second, "the first is here");
        arm.values.push_back(first->first);
      }
      is_reachable_ = is_entered;
      emit_.inside(arm.block, [&] { statements(clause.body); });
      arm.falls_through = is_reachable_ && &clause != &stmt.clauses.back();
    }
  });
  break_ = outer;
  if (!is_reachable_ && !end.is_reached) open_switch_ = &stmt;
  is_reachable_ |= end.is_reached || (is_entered && std::ranges::none_of(arms, &Arm::is_default));

  const ir::Builder& builder = emit_.at(stmt.value->span).builder;
  builder.block().insts.push_back(end.construct);
  const auto make = std::ranges::any_of(arms, &Arm::falls_through) || !is_int32(selector.base())
                        ? make_cascade
                        : make_switch;
  make(builder, end.construct, selector.ir, std::move(arms));
}

/// Lowers a loop. `continue` exits a scope around the body, which is followed by the step or a `do`'s test.
void Translator::loop(const Stmt& stmt) {
  Scope scope(scope_);
  within(scope, [&] {
    if (stmt.start) statement(*stmt.start);
    Target end{emit_.at(stmt.span).builder.loop()};
    Target next;
    Target* outer_break = std::exchange(break_, &end);
    Target* outer_continue = std::exchange(continue_, &next);
    const bool tests_last = stmt.kind == Stmt::Kind::DoWhile;
    const auto go_round = [&] {
      if (stmt.step) operand(*stmt.step);
      if (tests_last) leave_unless(*stmt.value, end);
      emit_.at(stmt.span).builder.repeat(end.construct);
    };
    emit_.inside(end.construct->blocks[0], [&] {
      if (stmt.value && !tests_last) leave_unless(*stmt.value, end);
      if (stmt.has_continue) {
        next.construct = emit_.at(stmt.span).builder.scope();
        const bool gets_to_end = fill(next.construct->blocks[0], stmt.body, next.construct);
        is_reachable_ = gets_to_end || next.is_reached;
      } else {
        block(stmt.body);
      }
      is_reachable_ ? go_round() : emit_.discarding(go_round);
    });
    close(emit_.at(stmt.span).builder, end.construct->blocks[0], end.construct);
    break_ = outer_break;
    continue_ = outer_continue;
    is_reachable_ = end.is_reached;
  });
  const bool declares_in_condition = stmt.value && stmt.value->kind == Expr::Kind::Declaration;
  if (!scope_->declaration_block && !declares_in_condition) scope.leave_variables_behind();
}

void Translator::leave_unless(const Expr& test, Target& loop) {
  const Value holds = condition(test);
  if (holds.is_constant() && holds.ir->bits() != 0) return;
  Inst* choice = emit_.at(test.span).builder.if_(holds.ir);
  close(emit_.builder, choice->blocks[0], choice);
  close(emit_.at(loop.construct->origin.span).builder, choice->blocks[1], loop.construct);
  loop.is_reached |= is_reachable_;
}

void Translator::jump(const Stmt& stmt, Target* target) {
  if (!target) {
    throw stmt.kind == Stmt::Kind::Break ? Fault(stmt.span, "'break' must be inside a loop or a 'switch'")
                                         : Fault(stmt.span, "'continue' must be inside a loop");
  }
  emit_.at(stmt.span).builder.exit(target->construct);
  target->is_reached |= std::exchange(is_reachable_, false);
}

void Translator::return_statement(const Stmt& stmt) {
  const Type* wanted = function_->result;
  Value result = stmt.value ? value(*stmt.value) : emit_.at(stmt.span).nothing();
  if (!conversion_rank(result.type, wanted)) {
    throw Fault(result.span, "'{}' returns '{}', not '{}'", function_->decl->name.text, to_string(wanted),
                to_string(result.type))
        .label(function_->decl->type->span, "its result is declared here");
  }
  result = emit_.convert(result, wanted);
  emit_.at(stmt.span).builder.return_(result.ir);
  is_reachable_ = false;
}

}  // namespace lanework::hlsl

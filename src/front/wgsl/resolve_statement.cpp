#include "front/wgsl/resolver.h"

namespace lanework::wgsl {
namespace {

using enum typed::Behavior;
using typed::Clause;
using typed::Expr;
using typed::Stmt;
using Kind = Stmt::Kind;
using Syntax = ast::Stmt::Kind;

uint8_t behaviors_of(const std::vector<Clause>& clauses) {
  uint8_t behaviors = 0;
  for (const Clause& clause : clauses) behaviors |= clause.body.behaviors;
  return behaviors;
}

/// Replaces kBreak with kNext: a loop or switch that is left by `break` continues at the next statement.
uint8_t absorb_break(uint8_t behaviors) {
  return behaviors & kBreak ? (behaviors & ~kBreak) | kNext : behaviors;
}

Fault not_assignable(const ast::Expr& written, const Expr& target) {
  const ast::Expr* base = &written;
  while (base->kind == ast::Expr::Kind::Index || base->kind == ast::Expr::Kind::Member)
    base = base->operands[0];
  if (target.type->is(Type::Kind::Pointer)) {
    return Fault(written.span, "a pointer cannot be assigned to")
        .note("to write through it, put '*' before it");
  }
  if (!base->decl) return {written.span, "only a variable, or a part of one, can be assigned to"};
  return Fault(written.span, "'{}' cannot be assigned to", base->decl->name)
      .label(base->decl->span, "it is not declared with 'var'");
}

}  // namespace

typed::Block Resolver::sequence(const std::vector<const Stmt*>& statements) {
  std::vector<const Stmt*> reached;
  uint8_t behaviors = kNext;
  for (const Stmt* stmt : statements) {
    if (!stmt || !(behaviors & kNext)) continue;
    reached.push_back(stmt);
    behaviors = (behaviors & ~kNext) | stmt->behaviors;
  }
  return {module_.arena.list(reached), behaviors};
}

typed::Block Resolver::block(const ast::Block& body) {
  const Scoped filters = filter_statement(body.attributes);
  std::vector<const Stmt*> statements;
  statements.reserve(body.statements.size());
  for (const ast::Stmt* stmt : body.statements) statements.push_back(statement(*stmt));
  return sequence(statements);
}

const Stmt* Resolver::statement(const ast::Stmt& stmt) {
  const Scoped filters = filter_statement(stmt.attributes);
  switch (stmt.kind) {
    case Syntax::Declare: return local(*stmt.decl, stmt.span);
    case Syntax::Assign:
    case Syntax::Increment: return assignment(stmt);
    case Syntax::Call: return make(Stmt{.span = stmt.span, .value = call(*stmt.value, false)});
    case Syntax::Block: return grouped(block(*stmt.body), stmt.span);
    case Syntax::If: return if_statement(stmt);
    case Syntax::Switch: return switch_statement(stmt);
    case Syntax::Loop:
    case Syntax::For: return loop_statement(stmt);
    case Syntax::BreakIf: return break_when(*stmt.value, true);
    case Syntax::Break:
    case Syntax::Continue: return jump(stmt);
    case Syntax::Return: return return_statement(stmt);
    case Syntax::Discard:
      function_->restrictions.push_back({stmt.span, "discard", typed::bit(typed::Stage::Fragment)});
      break;
  }
  return nullptr;
}

const Stmt* Resolver::grouped(typed::Block body, Span span) {
  return make(Stmt{.kind = Kind::Block,
                   .behaviors = body.behaviors,
                   .span = span,
                   .clauses = module_.arena.list({Clause{.body = body}})});
}

const Expr* Resolver::assignable(const ast::Expr& expr) {
  const Expr* target = expression(expr);
  const Expr* reference = target->is_swizzled_reference() ? target->operands[0] : target;
  if (!reference->is_reference) throw not_assignable(expr, *target);
  if (reference->type->access == ir::AccessMode::Read) {
    const ast::Decl& root = *root_of(*reference).decl;
    Fault fault = Fault(expr.span, "'{}' is read-only", root.name).label(root.span, "it is declared here");
    if (reference->type->space == ir::Space::Storage)
      fault.note("to write to 'storage' memory, declare it 'read_write'");
    throw std::move(fault);
  }
  const Type* stored = reference->type->element;
  if (stored->is(Type::Kind::Atomic))
    throw Fault(expr.span, "an atomic cannot be assigned to; use 'atomicStore' or 'atomicAdd'");
  require(stored, Types::kConstructible, expr.span, "assigned as a whole");
  if (target != reference) {
    const std::span written(target->components.data(), target->type->count);
    if (std::ranges::any_of(written,
                            [&](uint8_t component) { return std::ranges::count(written, component) > 1; })) {
      throw Fault(expr.span, "a swizzle that is assigned to cannot name a component twice");
    }
  }
  note_access(*reference, true);
  return target;
}

const Stmt* Resolver::assignment(const ast::Stmt& stmt) {
  if (!stmt.target) return make(Stmt{.span = stmt.span, .value = value(*stmt.value)});

  const Expr* target = assignable(*stmt.target);
  const Type* type = target->is_reference ? target->type->element : target->type;
  const bool increments = stmt.kind == Syntax::Increment;
  if (increments && !is_integer_scalar(type)) {
    throw Fault(stmt.span, "'{0}{0}' needs an i32 or a u32, not '{1}'", spelling(stmt.token),
                to_string(type));
  }
  const Expr* result = increments ? constant({type->scalar, 1}, stmt.span) : value(*stmt.value);
  if (stmt.token != Tok::Assign) result = binary(stmt.token, load(evaluated(*target)), result, stmt.span);
  return make(Stmt{
      .kind = Kind::Store, .span = stmt.span, .target = target, .value = convert(result, type, "to assign")});
}

/// Returns an expression that reads a compound assignment's target without evaluating its address again.
const Expr* Resolver::evaluated(const Expr& target) {
  Expr again = target;
  if (target.is_reference) {
    again.kind = Expr::Kind::Target;
    again.operands = module_.arena.list({&target});
  } else {
    again.operands = module_.arena.list({evaluated(*target.operands[0])});
  }
  return make(again);
}

const Stmt* Resolver::if_statement(const ast::Stmt& stmt) {
  std::vector<Clause> clauses;
  for (const ast::Clause& clause : stmt.clauses) {
    clauses.push_back({.condition = clause.tests.empty() ? nullptr : condition(*clause.tests[0]),
                       .body = block(*clause.body)});
  }
  if (clauses.back().condition) clauses.emplace_back();
  return make(Stmt{.kind = Kind::If,
                   .behaviors = behaviors_of(clauses),
                   .span = stmt.span,
                   .clauses = module_.arena.list(clauses)});
}

const Stmt* Resolver::switch_statement(const ast::Stmt& stmt) {
  const Expr* selector = value(*stmt.value);
  if (!is_integer_scalar(selector->type))
    throw Fault(selector->span, "a 'switch' needs an integer, not '{}'", to_string(selector->type));
  const Scoped filters = filter_statement(stmt.body->attributes);

  // An abstract selector takes its type from the cases.
  const Type* type = selector->type;
  Exprs cases;
  const ast::Clause* fallback = nullptr;
  for (const ast::Clause& clause : stmt.clauses) {
    for (const ast::Expr* test : clause.tests) {
      if (test) {
        cases.push_back(value(*test, Phase::Const, "a case"));
        if (is_abstract(type->scalar) && is_integer_scalar(cases.back()->type)) type = cases.back()->type;
      } else if (const ast::Clause* earlier = std::exchange(fallback, &clause)) {
        throw Fault(clause.span, "this 'switch' has two defaults").label(earlier->span, "the first is here");
      }
    }
  }
  if (!fallback) throw Fault(stmt.span, "a 'switch' needs a 'default'");
  type = types_.concrete(type);

  const Scoped breaks(exits_.breaks_from, Exits::Place::Body);
  std::vector<Clause> clauses;
  std::unordered_map<uint32_t, Span> seen;
  auto next_case = cases.begin();
  for (const ast::Clause& clause : stmt.clauses) {
    std::vector<uint32_t> selectors;
    for (const ast::Expr* test : clause.tests) {
      if (!test) continue;
      const Bits bits = convert(*next_case++, type, "as a case")->value->bits();
      if (const auto [first, is_new] = seen.emplace(bits, test->span); !is_new) {
        throw Fault(test->span, "this 'switch' has two cases for {}", to_integer(type->scalar, bits))
            .label(first->second, "the first is here");
      }
      selectors.push_back(bits);
    }
    clauses.push_back({.selectors = module_.arena.list(selectors), .body = block(*clause.body)});
  }
  const auto position = clauses.begin() + (fallback - stmt.clauses.data());
  std::rotate(position, position + 1, clauses.end());
  return make(Stmt{.kind = Kind::Switch,
                   .behaviors = absorb_break(behaviors_of(clauses)),
                   .span = stmt.span,
                   .value = convert(selector, type),
                   .clauses = module_.arena.list(clauses)});
}

const Stmt* Resolver::loop_statement(const ast::Stmt& stmt) {
  using Place = Exits::Place;
  const Stmt* first = stmt.first ? statement(*stmt.first) : nullptr;
  const Stmt* test = stmt.value ? break_when(*stmt.value, false) : nullptr;
  typed::Block continuing = sequence({stmt.update ? statement(*stmt.update) : nullptr});

  const Scoped in_body(exits_, {Place::Body, Place::Body, exits_.in_continuing});
  const Scoped filters = filter_statement(stmt.body->attributes);
  std::vector<const Stmt*> statements{test};
  for (const ast::Stmt* inner : stmt.body->statements) statements.push_back(statement(*inner));
  const typed::Block body = sequence(statements);
  if (stmt.continuing) {
    exits_ = {Place::Continuing, Place::Continuing, true};
    continuing = block(*stmt.continuing);
  }

  const uint8_t inside = body.behaviors == kReturn ? body.behaviors : body.behaviors | continuing.behaviors;
  const uint8_t behaviors = absorb_break(inside & ~(kNext | kContinue));
  if (behaviors == 0) throw Fault(stmt.span, "this loop never ends: it reaches no 'break' and no 'return'");
  const Stmt* loop =
      make(Stmt{.kind = Kind::Loop,
                .behaviors = behaviors,
                .span = stmt.span,
                .clauses = module_.arena.list({Clause{.body = body}, Clause{.body = continuing}})});
  return first ? grouped(sequence({first, loop}), stmt.span) : loop;
}

/// Builds an `if` that breaks when the condition equals `breaks`.
const Stmt* Resolver::break_when(const ast::Expr& test, bool breaks) {
  const typed::Block leave =
      sequence({make(Stmt{.kind = Kind::Break, .behaviors = kBreak, .span = test.span})});
  const Clause then{.condition = condition(test), .body = breaks ? leave : typed::Block()};
  const Clause otherwise{.body = breaks ? typed::Block() : leave};
  return make(Stmt{.kind = Kind::If,
                   .behaviors = kNext | kBreak,
                   .span = test.span,
                   .clauses = module_.arena.list({then, otherwise})});
}

const Stmt* Resolver::jump(const ast::Stmt& stmt) {
  if (stmt.kind == Syntax::Break) {
    if (exits_.breaks_from == Exits::Place::None)
      throw Fault(stmt.span, "'break' must be in a loop or a 'switch'");
    if (exits_.breaks_from == Exits::Place::Continuing) {
      throw Fault(stmt.span, "'break' cannot leave a 'continuing' block; end the block with 'break if'");
    }
    return make(Stmt{.kind = Kind::Break, .behaviors = kBreak, .span = stmt.span});
  }
  if (exits_.continues_from == Exits::Place::None) throw Fault(stmt.span, "'continue' must be in a loop");
  if (exits_.continues_from == Exits::Place::Continuing)
    throw Fault(stmt.span, "'continue' cannot be in a 'continuing' block");
  return make(Stmt{.kind = Kind::Continue, .behaviors = kContinue, .span = stmt.span});
}

const Stmt* Resolver::return_statement(const ast::Stmt& stmt) {
  if (exits_.in_continuing) throw Fault(stmt.span, "'return' cannot be in a 'continuing' block");
  const Type* result = function_->result;
  const std::string_view name = function_->decl->name;
  if (result && !stmt.value)
    throw Fault(stmt.span, "'{}' must return a value of type '{}'", name, to_string(result));
  if (!result && stmt.value)
    throw Fault(stmt.value->span, "'{}' has no return type, so it cannot return a value", name);
  return make(Stmt{.kind = Kind::Return,
                   .behaviors = kReturn,
                   .span = stmt.span,
                   .value = result ? convert(value(*stmt.value), result, "to return") : nullptr});
}

}  // namespace lanework::wgsl

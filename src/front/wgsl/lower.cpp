#include "front/wgsl/lower.h"

#include <utility>

#include "base/error.h"
#include "base/fault.h"
#include "ir/builder.h"
#include "ir/check_limits.h"

namespace lanework::wgsl {
namespace {

using ir::Inst;
using ir::Op;
using ir::Value;
using ir::Values;
using typed::Clause;
using typed::Expr;
using typed::Stmt;

bool is_written(const Type* handle) {
  return handle->texture && handle->texture->access != ir::AccessMode::Read;
}

class FunctionLowering {
 public:
  /// `values` and `functions` are indexed by declaration id.
  FunctionLowering(ir::Module& module, ir::Function& function, Values& values,
                   const std::vector<ir::Function*>& functions, ir::Purpose purpose)
      : module_(module),
        function_(function),
        builder_(module, function.body),
        values_(values),
        functions_(functions),
        purpose_(purpose) {}

  void run(const typed::Function& source) {
    for (size_t i = 0; i < source.parameters.size(); ++i) {
      const typed::Symbol& parameter = *source.parameters[i];
      at(parameter.decl->span);
      define(parameter, source.stage ? inputs(parameter.type, source.inputs[i])
                                     : module_.add_parameter(function_.body, held_as(parameter.type)));
    }
    statements(source.body.statements);
    // Terminate the body. In a function with a result this return is unreachable, since it follows a
    // construct that always returns.
    const uint32_t end = source.decl->body->span.end;
    if (!builder_.terminated())
      at({end - 1, end}).return_(source.result ? builder_.zero(source.result) : nullptr);
  }

 private:
  ir::Builder& at(Span span) {
    builder_.origin.span = span;
    return builder_;
  }

  /// The IR has no value for a texture or a sampler, only the pointer to it.
  const Type* held_as(const Type* type) {
    if (!type->is(Type::Kind::Opaque)) return type;
    return module_.types.pointer(ir::Space::Handle, type,
                                 is_written(type) ? ir::AccessMode::ReadWrite : ir::AccessMode::Read);
  }

  void define(const typed::Symbol& symbol, Value* value) {
    if (!value->is_constant() && value->name.empty()) value->name = symbol.decl->name;
    values_[symbol.id()] = value;
    if (purpose_ == ir::Purpose::Tracing && !symbol.type->is(Type::Kind::Opaque))
      at(symbol.decl->span).emit(Op::Name, value->type, {value})->name = symbol.decl->name;
  }

  Value* inputs(const Type* type, const std::vector<const typed::BuiltinValue*>& builtins) {
    Values parts;
    for (const typed::BuiltinValue* builtin : builtins) parts.push_back(builder_.input(*builtin->input));
    return type->is(Type::Kind::Struct) ? builder_.construct(type, std::move(parts)) : parts[0];
  }

  // Expressions.

  Value* value(const Expr& root) {
    return fold_operators(
        root, [&](const Expr& expr) { return operand(expr); },
        [&](const Expr& expr, Value* first) {
          return expr.kind == Expr::Kind::ShortCircuit ? short_circuit(expr, first) : operation(expr, first);
        });
  }

  Values values(List<const Expr*> exprs, Values before = {}) {
    for (const Expr* expr : exprs) before.push_back(value(*expr));
    return before;
  }

  Value* operation(const Expr& expr, Value* first) {
    Values operands = values(expr.operands.subspan(1), {first});
    return at(expr.span).emit(expr.op, expr.type, std::move(operands));
  }

  Value* short_circuit(const Expr& expr, Value* left) {
    const bool is_or = expr.op == Op::Or;
    if (left->is_constant()) return (left->bits() != 0) == is_or ? left : value(*expr.operands[1]);
    Inst* choice = at(expr.span).if_(left);
    builder_.in(choice->blocks[is_or ? 0 : 1]).exit(choice, {builder_.boolean(is_or)});
    inside(choice->blocks[is_or ? 1 : 0], [&] {
      Value* right = value(*expr.operands[1]);
      at(expr.span).exit(choice, {right});
    });
    return module_.add_result(choice, expr.type);
  }

  Value* operand(const Expr& expr) {
    if (expr.kind == Expr::Kind::Constant) return constant(expr);
    if (expr.kind == Expr::Kind::Name) return values_[expr.symbol->id()];
    if (expr.kind == Expr::Kind::Target) return target_;
    Values operands = values(expr.operands);
    at(expr.span);
    switch (expr.kind) {
      case Expr::Kind::Load:
        return expr.type->is(Type::Kind::Opaque) ? operands[0] : builder_.load(operands[0]);
      case Expr::Kind::Access: return builder_.access(operands[0], operands[1]);
      case Expr::Kind::Extract: return builder_.extract(operands[0], operands[1]);
      case Expr::Kind::Swizzle: return swizzle(expr, operands[0]);
      case Expr::Kind::Construct: return construct(expr.type, std::move(operands));
      case Expr::Kind::Call: return builder_.call(functions_[expr.symbol->id()], std::move(operands));
      default: return builtin(expr, std::move(operands));
    }
  }

  Value* constant(const Expr& expr) {
    ensure(expr.value, "a constant without a value");
    ir::check_value_size(expr.type->scalars, expr.span);
    return module_.constant(*expr.value);
  }

  Value* swizzle(const Expr& expr, Value* vector) {
    Values parts(expr.type->count);
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = component(vector, expr.components[i]);
    return builder_.construct(expr.type, std::move(parts));
  }

  Value* component(Value* vector, uint32_t index) {
    return vector->is_constant() ? module_.constant(vector->constant.part(index))
                                 : builder_.extract(vector, builder_.u32(index));
  }

  Value* construct(const Type* type, Values operands) {
    if (!type->is(Type::Kind::Vector)) return builder_.construct(type, std::move(operands));
    Values parts;
    for (Value* given : operands) {
      if (given->type->is_scalar()) parts.push_back(given);
      for (uint32_t i = 0; given->type->is(Type::Kind::Vector) && i < given->type->count; ++i)
        parts.push_back(component(given, i));
    }
    return parts.size() == 1 ? builder_.splat(type, parts[0]) : builder_.construct(type, std::move(parts));
  }

  Value* builtin(const Expr& expr, Values operands) {
    if (expr.builtin->signatures.empty())
      return emit_texture_function(expr.builtin->name, std::move(operands), expr.type, builder_);
    ensure(expr.builtin->op.has_value(), "a rendering function in a kernel");
    const Op op = *expr.builtin->op;
    if (!expr.type) {
      builder_.append(op, std::move(operands));
      return nullptr;
    }
    if (op != Op::AtomicCompareExchange) return builder_.emit(op, expr.type, std::move(operands));
    Value* expected = operands[1];
    Value* old = builder_.emit(op, expected->type, std::move(operands));
    return builder_.construct(expr.type, {old, builder_.binary(Op::Eq, old, expected)});
  }

  // Statements.

  template <typename Fill>
  void inside(ir::Block& block, Fill fill) {
    ir::Block& outer = builder_.block();
    builder_.move_to(block);
    fill();
    builder_.move_to(outer);
  }

  /// Lowers statements into `block`, and exits `construct` if they fall through.
  void fill(ir::Block& block, List<const Stmt*> body, Inst* construct) {
    inside(block, [&] {
      statements(body);
      if (!builder_.terminated()) at(construct->origin.span).exit(construct);
    });
  }

  void statements(List<const Stmt*> list) {
    for (const Stmt* stmt : list) statement(*stmt);
  }

  void statement(const Stmt& stmt) {
    switch (stmt.kind) {
      case Stmt::Kind::Let: return define(*stmt.symbol, value(*stmt.value));
      case Stmt::Kind::Var: return variable(stmt);
      case Stmt::Kind::Store: return store(stmt);
      case Stmt::Kind::Evaluate:
        if (stmt.value->phase == typed::Phase::Runtime) value(*stmt.value);
        return;
      case Stmt::Kind::Block: return statements(stmt.clauses[0].body.statements);
      case Stmt::Kind::If: return stmt.clauses.size() == 2 ? if_else(stmt) : if_chain(stmt);
      case Stmt::Kind::Switch: return switch_statement(stmt);
      case Stmt::Kind::Loop: return loop(stmt);
      case Stmt::Kind::Break: return at(stmt.span).exit(break_target_);
      case Stmt::Kind::Continue: return at(stmt.span).exit(continue_target_);
      case Stmt::Kind::Return: {
        Value* result = stmt.value ? value(*stmt.value) : nullptr;
        return at(stmt.span).return_(result);
      }
    }
  }

  void variable(const Stmt& stmt) {
    const typed::Symbol& symbol = *stmt.symbol;
    const bool starts_as_zero = !stmt.value || (stmt.value->constant() && stmt.value->value->is_zero());
    Value* first = starts_as_zero ? nullptr : value(*stmt.value);
    Value* pointer = values_[symbol.id()] = at(stmt.span).declare(symbol.type->element, symbol.decl->name);
    if (first) builder_.store(pointer, first);
  }

  void store(const Stmt& stmt) {
    const Expr& target = *stmt.target;
    target_ = value(target.is_reference ? target : *target.operands[0]);
    Value* stored = value(*stmt.value);
    at(stmt.span);
    if (target.is_reference) return builder_.store(target_, stored);
    for (uint32_t i = 0; i < target.type->count; ++i) {
      Value* part = builder_.access(target_, builder_.u32(target.components[i]));
      builder_.store(part, component(stored, i));
    }
  }

  Inst* branch(const Expr& condition) {
    Value* test = value(condition);
    return at(condition.span).if_(test);
  }

  void if_else(const Stmt& stmt) {
    Inst* choice = branch(*stmt.clauses[0].condition);
    for (size_t arm = 0; arm < 2; ++arm) fill(choice->blocks[arm], stmt.clauses[arm].body.statements, choice);
  }

  /// Lowers an `else if` chain as sibling `if`s that exit one enclosing scope, so that it nests only two
  /// deep.
  void if_chain(const Stmt& stmt) {
    Inst* chain = at(stmt.span).scope();
    inside(chain->blocks[0], [&] {
      for (const Clause& clause : stmt.clauses.first(stmt.clauses.size() - 1)) {
        Inst* choice = branch(*clause.condition);
        fill(choice->blocks[0], clause.body.statements, chain);
        fill(choice->blocks[1], {}, choice);
      }
    });
    fill(chain->blocks[0], stmt.clauses.back().body.statements, chain);
  }

  void switch_statement(const Stmt& stmt) {
    Value* selector = value(*stmt.value);
    std::vector<std::vector<uint32_t>> cases;
    for (const Clause& clause : stmt.clauses.first(stmt.clauses.size() - 1))
      cases.emplace_back(clause.selectors.begin(), clause.selectors.end());
    Inst* choice = at(stmt.value->span).switch_(selector, std::move(cases));
    Inst* outer = std::exchange(break_target_, choice);
    for (size_t i = 0; i < stmt.clauses.size(); ++i)
      fill(choice->blocks[i], stmt.clauses[i].body.statements, choice);
    break_target_ = outer;
  }

  /// Lowers a loop, in which `continue` exits a scope. The scope opens as late as possible, since the
  /// `continuing` block may use declarations that precede the first `continue`.
  void loop(const Stmt& stmt) {
    const typed::Block& body = stmt.clauses[0].body;
    const auto continues = std::ranges::find_if(
        body.statements, [](const Stmt* inner) { return inner->behaviors & typed::kContinue; });
    Inst* construct = at(stmt.span).loop();
    Inst* outer_break = std::exchange(break_target_, construct);
    Inst* outer_continue = continue_target_;
    inside(construct->blocks[0], [&] {
      statements({body.statements.begin(), continues});
      if (continues != body.statements.end()) {
        Inst* scope = continue_target_ = at(stmt.span).scope();
        fill(scope->blocks[0], {continues, body.statements.end()}, scope);
      }
      const bool repeats = (body.behaviors & (typed::kNext | typed::kContinue)) != 0;
      if (repeats) statements(stmt.clauses[1].body.statements);
      if (builder_.terminated()) return;
      repeats ? at(stmt.span).repeat(construct) : at(stmt.span).exit(construct);
    });
    break_target_ = outer_break;
    continue_target_ = outer_continue;
  }

  ir::Module& module_;
  ir::Function& function_;
  ir::Builder builder_;
  Values& values_;
  const std::vector<ir::Function*>& functions_;
  ir::Purpose purpose_;
  Value* target_ = nullptr;  ///< The pointer that the current assignment stores to.
  Inst* break_target_ = nullptr;
  Inst* continue_target_ = nullptr;
};

}  // namespace

void lower(const typed::Module& from, std::span<const typed::Symbol* const> variables, ir::Purpose purpose,
           ir::Module& to) {
  Values values(from.symbols.size());
  for (const typed::Symbol* symbol : variables) {
    values[symbol->id()] = to.add_variable({.name = symbol->decl->name,
                                            .space = symbol->type->space,
                                            .type = symbol->type->element,
                                            .writable = symbol->type->access != ir::AccessMode::Read ||
                                                        is_written(symbol->type->element),
                                            .span = symbol->decl->span,
                                            .initializer = symbol->value ? *symbol->value : ir::Constant(),
                                            .group = symbol->group,
                                            .binding = symbol->binding})
                               ->pointer;
  }
  std::vector<ir::Function*> functions(from.symbols.size());
  for (const typed::Function& function : from.functions) {
    const ast::Decl& decl = *function.decl;
    functions[decl.id] = to.add_function(decl.name, function.result, decl.span);
    FunctionLowering(to, *functions[decl.id], values, functions, purpose).run(function);
  }
  to.workgroup_size = from.functions.back().workgroup_size;
  to.workgroup_size_span = from.functions.back().workgroup_size_span;
  to.barriers = ir::Barriers::ProvenUniform;
}

}  // namespace lanework::wgsl

// An outline is a kernel's abstract syntax tree: statements and expressions as a person would write them. A
// printer only has to walk it and spell each node.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace lanework::text {

/// The features in which target languages differ.
struct Dialect {
  bool has_pointers = false;    ///< If false, an lvalue is repeated at each use.
  bool has_continuing = false;  ///< If false, a loop's continuing part must fit the step of a `for`.
  /// If false, a struct or an array can be constructed only as an initialiser, or as part of one.
  bool has_constructors = false;
  /// Whether operands are evaluated in order. If false, an expression that writes memory must be the whole
  /// value of its statement.
  bool orders_operands = false;
  bool has_conditional_operator = false;
  bool writes_once_as_loop = false;  ///< A Once is printed as a loop, so a Continue cannot pass through it.
  bool scopes_counters = false;  ///< If false, a `for`'s variable may stay in scope for the enclosing block.
};

/// A parameter or local of a function. Its name is only a hint: it may be empty, reserved or a duplicate.
struct Local {
  enum class Kind : uint8_t {
    Value,     ///< Immutable: a parameter, or a `let`.
    Variable,  ///< An IR variable, so its address may be taken.
    Result,    ///< A construct's result: assigned in it, and never afterwards.
    Carried,   ///< A loop-carried variable.
  };

  uint32_t id = 0;
  Kind kind = Kind::Value;
  std::string_view name;
  const ir::Type* type = nullptr;  ///< For a variable, the type of its contents.
};

/// An expression. Operands are evaluated from left to right, and an expression of pointer type is an lvalue.
/// An operation has all-constant operands only if its IR instruction had.
struct Expr {
  enum class Kind : uint8_t {
    Constant,      ///< `leaf`
    Global,        ///< `leaf`, the pointer of a module-scope variable
    Input,         ///< `input`, whose `leaf` may have a name
    Local,         ///< `local`: its value, or perhaps its address if `type` is a pointer
    Operation,     ///< `op`, as in op.def; but a vector may be built from vectors, or from one scalar
    Swizzle,       ///< `components` of the operand
    ShortCircuit,  ///< `op`, which is And or Or
    Conditional,   ///< `operands[0] ? operands[1] : operands[2]`, of a scalar, vector or matrix
  };

  Kind kind = Kind::Operation;
  ir::Op op = {};
  bool writes = false;  ///< Whether the operation may write memory, or synchronise with others' writes.
  ir::Input input = {};
  std::array<uint8_t, 4> components{};
  const ir::Type* type = nullptr;  ///< Null if it has no value.
  const ir::Value* leaf = nullptr;
  const ir::Function* callee = nullptr;
  Local* local = nullptr;
  std::vector<Expr*> operands;

  bool is(ir::Op wanted) const { return kind == Kind::Operation && op == wanted; }
};

struct Stmt;
using Block = std::vector<Stmt*>;

/// A statement. Those that come directly from instructions have ids in program order.
struct Stmt {
  enum class Kind : uint8_t {
    Declare,   ///< `local = value`; a variable with no value is zeroed
    Assign,    ///< `target = value`, or `target op= value`
    Evaluate,  ///< `value`, for its effects
    If,        ///< `value`; blocks: then, else
    Switch,    ///< `value`; a block for each of `cases`, then the default; none falls into the next
    /// Blocks: the body and, if a Continue is in it, the continuing part. That part sees the body's locals,
    /// and can leave the loop only by a last statement of the form `if value { break }`.
    Loop,
    For,   ///< `for (start; value; step)`, where start and step are optional; one block
    Once,  ///< One block, which a Break may leave.
    Jump,  ///< To the end of `destination`. None is left in a finished outline.
    // Control never falls through the kinds below.
    Break,  ///< Out of the nearest Switch, Loop, For or Once.
    Continue,
    Return,  ///< `value`, if the function has one
  };

  uint32_t id = 0;
  Kind kind = Kind::Evaluate;
  bool is_loop_body = false;  ///< For a Once: a Jump to it was a `continue` in the source.
  std::optional<ir::Op> op;
  uint32_t jumps = 0;  ///< The number of Jumps that target this statement.
  Local* local = nullptr;
  Expr* target = nullptr;
  Expr* value = nullptr;
  Stmt* start = nullptr;
  Stmt* step = nullptr;
  Stmt* destination = nullptr;
  const std::vector<std::vector<uint32_t>>* cases = nullptr;
  std::vector<Block> blocks;
};

struct Routine {
  const ir::Function* function = nullptr;
  std::vector<Local*> parameters;
  Block body;
};

/// The syntax tree of a module. It owns its nodes, which point into the module.
class Outline {
 public:
  /// The module must be in the whole form.
  Outline(ir::Module& module, Dialect language);
  Outline(const Outline&) = delete;
  Outline& operator=(const Outline&) = delete;

  const Dialect dialect;
  /// The functions that are reachable from the entry point, callees first.
  std::vector<Routine> routines;

  Local* make(Local local);
  Expr* make(Expr expr) { return &exprs_.emplace_back(std::move(expr)); }
  Stmt* make(Stmt stmt);

  Expr* read(Local* local) {
    return make(Expr{.kind = Expr::Kind::Local, .type = local->type, .local = local});
  }
  Expr* constant(const ir::Constant& constant);
  Expr* negation(Expr* condition);
  Stmt* declare(Local* local, Expr* value = nullptr);
  Stmt* assign(Local* local, Expr* value);

 private:
  ir::Module& module_;
  std::deque<Local> locals_;
  std::deque<Expr> exprs_;
  std::deque<Stmt> stmts_;
};

/// Visits an expression, unless it is null, and all of its subexpressions.
template <typename Visit>
void walk(const Expr* expr, Visit&& visit) {
  if (!expr) return;
  visit(*expr);
  for (const Expr* operand : expr->operands) walk(operand, visit);
}

/// Visits every statement in order, each before its blocks.
template <typename Visit>
void walk(const Block& block, Visit&& visit) {
  for (const Stmt* stmt : block) {
    if (stmt->start) visit(*stmt->start);
    visit(*stmt);
    for (const Block& inner : stmt->blocks) walk(inner, visit);
    if (stmt->step) visit(*stmt->step);
  }
}

inline bool is_aggregate(const ir::Type* type) {
  return type->is(ir::Type::Kind::Struct) || type->is(ir::Type::Kind::Array);
}

bool mentions(const Expr* root, const Local* local);

/// Whether this is an `if` with no `else`, whose block is a single statement of the given kind.
bool is_conditional(const Stmt& stmt, Stmt::Kind kind);

}  // namespace lanework::text

// A kernel as a person would write it in a language of statements and expressions. A printer walks it, and
// has only to spell what it meets.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace lanework::text {

/// Where languages differ in what they can say.
struct Dialect {
  bool has_pointers = false;    ///< If not, a place is spelt out wherever it is used.
  bool has_continuing = false;  ///< If not, what runs between a loop's trips fits the step of a `for`.
  /// If not, a struct or an array is made only as what a declaration gives, or as a part of that.
  bool has_constructors = false;
  /// If not, whatever writes is the whole value of its statement.
  bool orders_operands = false;
  bool has_conditional_operator = false;
  bool writes_once_as_loop = false;  ///< So a Continue cannot pass through one.
  bool scopes_counters = false;  ///< If not, what a `for` declares may last to the end of the block round it.
};

/// Something that a function declares. Its name is a hint: it may be empty, reserved or another's too.
struct Local {
  enum class Kind : uint8_t {
    Value,     ///< It never changes: a parameter, or a `let`.
    Variable,  ///< One of the IR's, so it may have its address taken.
    Result,    ///< A variable that a construct sets, and that is then left alone.
    Carried,   ///< A variable that changes from one trip of a loop to the next.
  };

  uint32_t id = 0;
  Kind kind = Kind::Value;
  std::string_view name;
  const ir::Type* type = nullptr;  ///< Of a variable, that of what it holds.
};

/// Operands are evaluated from left to right. An expression of pointer type stands for a place. No operation
/// has only constants for operands unless the IR's had.
struct Expr {
  enum class Kind : uint8_t {
    Constant,      ///< `leaf`
    Global,        ///< `leaf`, the pointer of a module-scope variable
    Input,         ///< `input`, whose `leaf` may have a name
    Local,         ///< `local`: its value or, with a pointer for a type, perhaps its address
    Operation,     ///< `op`, as op.def has it; but a vector may be made of vectors, or of one scalar
    Swizzle,       ///< `components` of the operand
    ShortCircuit,  ///< `op`, which is And or Or
    Conditional,   ///< `operands[0] ? operands[1] : operands[2]`, of a scalar, vector or matrix
  };

  Kind kind = Kind::Operation;
  ir::Op op = {};
  bool writes = false;  ///< Whether the operation may change memory, or wait for others to.
  ir::Input input = {};
  std::array<uint8_t, 4> components{};
  const ir::Type* type = nullptr;  ///< Null if it gives nothing.
  const ir::Value* leaf = nullptr;
  const ir::Function* callee = nullptr;
  Local* local = nullptr;
  std::vector<Expr*> operands;

  bool is(ir::Op wanted) const { return kind == Kind::Operation && op == wanted; }
};

struct Stmt;
using Block = std::vector<Stmt*>;

/// Those that come straight from instructions are numbered in their order.
struct Stmt {
  enum class Kind : uint8_t {
    Declare,   ///< `local = value`; a variable with no value is zeroed
    Assign,    ///< `target = value`, or `target op= value`
    Evaluate,  ///< `value`, for its effects
    If,        ///< `value`; blocks: then, else
    Switch,    ///< `value`; a block for each of `cases`, then the default; none falls into the next
    Loop,  ///< Blocks: the body and, if a Continue is in it, what runs between trips. That sees the body's
           ///< locals, and can be left only by a last statement of the form `if value { break }`.
    For,   ///< `for (start; value; step)`, of which only the value must be there; one block
    Once,  ///< One block, which a Break may leave.
    Jump,  ///< To the end of `destination`. None is left in a finished outline.
    // Control does not go on from the rest.
    Break,  ///< Out of the nearest Switch, Loop, For or Once.
    Continue,
    Return,  ///< `value`, if the function has one
  };

  uint32_t id = 0;
  Kind kind = Kind::Evaluate;
  bool is_loop_body = false;  ///< Of a Once: a Jump to it was written as `continue`.
  std::optional<ir::Op> op;
  uint32_t jumps = 0;  ///< How many have this as their destination.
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

/// It owns its nodes, and refers to the module's.
class Outline {
 public:
  /// The module must be in the whole form.
  Outline(ir::Module& module, Dialect language);
  Outline(const Outline&) = delete;
  Outline& operator=(const Outline&) = delete;

  const Dialect dialect;
  /// Those that the entry point reaches, callees first.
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

/// Visits an expression, if there is one, and all that are in it.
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

/// Whether this is `if value { ... }` with one statement in it, of this kind.
bool is_conditional(const Stmt& stmt, Stmt::Kind kind);

}  // namespace lanework::text

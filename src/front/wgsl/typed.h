// The typed tree, which the resolver builds and the analyses and the lowering read. Const-expressions and
// override-expressions are folded to constants, every load is explicit, and all loops have one form.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "base/diagnostic.h"
#include "front/wgsl/ast.h"
#include "front/wgsl/builtins.h"
#include "ir/constant.h"
#include "ir/program.h"

namespace lanework::wgsl::typed {

using Stage = ir::EntryInfo::Stage;

/// When the value of an expression becomes known.
enum class Phase : uint8_t { Const, Override, Runtime };

struct Expr;
struct Function;

/// The resolved information about a declaration.
struct Symbol {
  const ast::Decl* decl = nullptr;
  const Type* type = nullptr;  ///< For a variable, a pointer type. Null for a function.
  /// The value of a constant or override, or the initial value of a private variable.
  const ir::Constant* value = nullptr;
  const Symbol* root = this;  ///< The root identifier: the variable or parameter pointed into.
  bool partial = false;       ///< Whether it points to only part of `root`.
  Function* function = nullptr;
  uint32_t group = 0;
  uint32_t binding = 0;
  std::optional<uint32_t> override_id;

  uint32_t id() const { return decl->id; }
  bool is_variable() const { return decl->kind == ast::Decl::Kind::Var; }
  bool is_resource() const {
    return is_variable() && (type->space == ir::Space::Uniform || type->space == ir::Space::Storage ||
                             type->space == ir::Space::Handle);
  }
};

struct Expr {
  enum class Kind : uint8_t {
    Constant,      ///< `value`; null if it depends on an unknown override or is short-circuited away.
    Name,          ///< `symbol`
    Target,        ///< (reference): the left side of the enclosing compound assignment, already evaluated.
    Load,          ///< (reference)
    Access,        ///< (reference, index)
    Extract,       ///< (value, index)
    Swizzle,       ///< (vector, or a reference to one), `components`
    Construct,     ///< (parts); a vector's parts may be vectors, or a single scalar to splat.
    Operation,     ///< `op` (operands), which is pure.
    ShortCircuit,  ///< `op` (left, right)
    Call,          ///< `symbol` (arguments)
    Builtin,       ///< `builtin` (arguments), for built-in functions that are not an Operation.
  };

  Kind kind = Kind::Constant;
  Phase phase = Phase::Runtime;
  bool is_reference = false;  ///< A reference has a pointer type, but is loaded where a value is needed.
  ir::Op op = ir::Op::Add;
  union {
    std::array<uint8_t, 4> components{};
    /// For a Builtin: the severity of calling it in non-uniform control flow; empty if that is allowed.
    std::optional<Severity> severity;
  };
  Span span;
  const Type* type = nullptr;  ///< Null for a call that returns no value.
  union {
    const ir::Constant* value = nullptr;
    const Symbol* symbol;
    const Builtin* builtin;
  };
  List<const Expr*> operands;

  const ir::Constant* constant() const { return kind == Kind::Constant ? value : nullptr; }
  /// Whether this is an assignable swizzle. Unlike other references, it has the type of its value.
  bool is_swizzled_reference() const { return kind == Kind::Swizzle && operands[0]->is_reference; }
};

/// Returns the symbol at the base of a reference or pointer expression.
inline const Symbol& base_of(const Expr& view) {
  const Expr* expr = &view;
  while (expr->kind != Expr::Kind::Name) expr = expr->operands[0];
  return *expr->symbol;
}
inline const Symbol& root_of(const Expr& view) { return *base_of(view).root; }
inline bool is_partial(const Expr& view) { return view.kind != Expr::Kind::Name || view.symbol->partial; }

/// Folds over an expression without recursing into first operands, since `a + b + ...` can be arbitrarily
/// deep. `leaf(expr)` handles the innermost first operand, which is not an operator. `step(expr, first)`
/// handles an operator, given the result for its first operand.
template <typename Leaf, typename Step>
auto fold_operators(const Expr& root, Leaf leaf, Step step) {
  std::vector<const Expr*> chain;
  const Expr* expr = &root;
  for (; expr->kind == Expr::Kind::Operation || expr->kind == Expr::Kind::ShortCircuit;
       expr = expr->operands[0]) {
    chain.push_back(expr);
  }
  auto result = leaf(*expr);
  for (auto link = chain.rbegin(); link != chain.rend(); ++link) result = step(**link, result);
  return result;
}

/// The ways in which a statement can end, as in WGSL's behavior analysis.
enum Behavior : uint8_t { kNext = 1, kBreak = 2, kContinue = 4, kReturn = 8 };

struct Stmt;

/// A statement list without unreachable code: it stops at the first statement whose behaviors lack kNext.
struct Block {
  List<const Stmt*> statements;
  uint8_t behaviors = kNext;
};

struct Clause {
  const Expr* condition = nullptr;  ///< In an `if`; null for `else`.
  List<uint32_t> selectors;         ///< In a `switch`.
  Block body;
};

struct Stmt {
  enum class Kind : uint8_t {
    Let,       ///< symbol, value
    Var,       ///< symbol, optional value
    Store,     ///< target, value
    Evaluate,  ///< value
    Block,     ///< one clause
    If,        ///< clauses, of which the last is an `else`
    Switch,    ///< value, clauses, of which the last is the default
    Loop,      ///< two clauses: the body, and the continuing block
    Break,
    Continue,
    Return,  ///< optional value
  };

  Kind kind = Kind::Evaluate;
  uint8_t behaviors = kNext;
  Span span;
  const Symbol* symbol = nullptr;
  const Expr* target = nullptr;
  const Expr* value = nullptr;
  List<Clause> clauses;
};

/// A built-in input or output value of an entry point.
struct BuiltinValue {
  /// The widest scope in which the value is uniform.
  enum class Uniform : uint8_t { Never, Subgroup, Workgroup };

  std::string_view name;
  std::string_view type;
  uint8_t input_of = 0;  ///< A mask of stages, as is `output_of`.
  uint8_t output_of = 0;
  std::optional<ir::Input> input;
  Uniform uniform = Uniform::Never;
  std::optional<ast::Extension> extension;
};

/// A load from, or a store to, a module-scope variable or a pointer parameter.
struct MemoryAccess {
  const Symbol* root = nullptr;
  bool writes = false;
};

/// An operation that only some shader stages allow.
struct Restriction {
  Span span;
  std::string_view what;
  uint8_t stages = 0;  ///< A mask of the stages that allow it.
};

constexpr uint8_t bit(Stage stage) { return 1 << int(stage); }
constexpr std::string_view name_of(Stage stage) {
  return stage == Stage::Compute ? "compute" : stage == Stage::Vertex ? "vertex" : "fragment";
}

struct Function {
  const ast::Decl* decl = nullptr;
  std::vector<const Symbol*> parameters;
  const Type* result = nullptr;
  bool must_use = false;
  Block body;

  std::vector<const Expr*> calls;  ///< Its calls to user-defined functions.
  std::vector<MemoryAccess> accesses;
  std::vector<Restriction> restrictions;

  // The remaining members are for entry points only.
  std::optional<Stage> stage;
  std::array<uint32_t, 3> workgroup_size{1, 1, 1};  ///< 0 where it depends on an unknown override.
  Span workgroup_size_span;
  /// For each parameter, its built-in value, or one for each member of a struct. Null for a user-defined
  /// input.
  std::vector<std::vector<const BuiltinValue*>> inputs;
};

struct Module {
  Module(const ast::Module& tree, ir::TypeTable& table)
      : syntax(tree), types(table), symbols(tree.decl_count) {}

  const Symbol& operator[](const ast::Decl* decl) const { return symbols[decl->id]; }

  /// Records a warning. Only the first 100 are kept, which the specification allows.
  void warn(Diagnostic diagnostic, Severity severity) {
    diagnostic.severity = severity;
    if (warnings.size() < 100) warnings.push_back(std::move(diagnostic));
  }

  const ast::Module& syntax;
  Types types;
  Arena arena;
  std::deque<ir::Constant> constants;
  std::vector<Symbol> symbols;     ///< Indexed by declaration id.
  std::deque<Function> functions;  ///< Callees before callers.
  std::vector<Diagnostic> warnings;
  /// Whether any call needs uniform control flow at workgroup scope, and likewise at subgroup scope.
  bool has_workgroup_collectives = false;
  bool has_subgroup_collectives = false;
};

}  // namespace lanework::wgsl::typed

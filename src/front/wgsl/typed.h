// The typed tree, which the resolver makes and the analyses and the lowering read. Whatever can be known
// before the kernel runs is folded into a constant, every load is explicit, and all loops have one form.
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

/// What a declaration turned out to be.
struct Symbol {
  const ast::Decl* decl = nullptr;
  const Type* type = nullptr;           ///< Of a variable, a pointer to it. Null for a function.
  const ir::Constant* value = nullptr;  ///< Of a constant or an override, or a private variable's first.
  const Symbol* root = this;            ///< The variable or parameter that it points into.
  bool partial = false;                 ///< Whether it points to only part of that.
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
    Constant,      ///< `value`, which is null while an override is unknown, and where `&&` or `||` skips it.
    Name,          ///< `symbol`
    Target,        ///< (reference): the left side of the enclosing compound assignment, already evaluated.
    Load,          ///< (reference)
    Access,        ///< (reference, index)
    Extract,       ///< (value, index)
    Swizzle,       ///< (vector, or a reference to one), `components`
    Construct,     ///< (parts); a vector's may be vectors, or one scalar for all.
    Operation,     ///< `op` (operands), which is pure.
    ShortCircuit,  ///< `op` (left, right)
    Call,          ///< `symbol` (arguments)
    Builtin,       ///< `builtin` (arguments), for those that are no Operation.
  };

  Kind kind = Kind::Constant;
  Phase phase = Phase::Runtime;
  bool is_reference = false;  ///< It has a pointer's type, but is loaded where a value is needed.
  ir::Op op = ir::Op::Add;
  union {
    std::array<uint8_t, 4> components{};
    /// Of calling a builtin in non-uniform control flow; none if that is allowed.
    std::optional<Severity> severity;
  };
  Span span;
  const Type* type = nullptr;  ///< Null for a call that gives nothing.
  union {
    const ir::Constant* value = nullptr;
    const Symbol* symbol;
    const Builtin* builtin;
  };
  List<const Expr*> operands;

  const ir::Constant* constant() const { return kind == Kind::Constant ? value : nullptr; }
  /// A swizzle that can be assigned to. Its type is that of its value.
  bool is_swizzled_reference() const { return kind == Kind::Swizzle && operands[0]->is_reference; }
};

/// The name that a reference or a pointer starts from.
inline const Symbol& base_of(const Expr& view) {
  const Expr* expr = &view;
  while (expr->kind != Expr::Kind::Name) expr = expr->operands[0];
  return *expr->symbol;
}
inline const Symbol& root_of(const Expr& view) { return *base_of(view).root; }
inline bool is_partial(const Expr& view) { return view.kind != Expr::Kind::Name || view.symbol->partial; }

/// Evaluates an expression without recursing down its first operands, which in `a + b + ...` go on without
/// limit. `leaf(expr)` handles what is no operator, and `step(expr, first)` an operator whose first operand
/// is done.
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

/// The ways in which a statement can end.
enum Behavior : uint8_t { kNext = 1, kBreak = 2, kContinue = 4, kReturn = 8 };

struct Stmt;

/// It ends at the first statement that never goes on to the next.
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
    Var,       ///< symbol, perhaps value
    Store,     ///< target, value
    Evaluate,  ///< value
    Block,     ///< one clause
    If,        ///< clauses, of which the last is an `else`
    Switch,    ///< value, clauses, of which the last is the default
    Loop,      ///< two clauses: the body, and the continuing block
    Break,
    Continue,
    Return,  ///< perhaps value
  };

  Kind kind = Kind::Evaluate;
  uint8_t behaviors = kNext;
  Span span;
  const Symbol* symbol = nullptr;
  const Expr* target = nullptr;
  const Expr* value = nullptr;
  List<Clause> clauses;
};

/// A value that a pipeline gives to an entry point or takes from it.
struct BuiltinValue {
  /// Over which invocations it is the same.
  enum class Uniform : uint8_t { Never, Subgroup, Workgroup };

  std::string_view name;
  std::string_view type;
  uint8_t input_of = 0;  ///< A bit for each stage.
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

/// Something that not every stage may do.
struct Restriction {
  Span span;
  std::string_view what;
  uint8_t stages = 0;  ///< A bit for each that may.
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

  std::vector<const Expr*> calls;  ///< Of the source's own functions.
  std::vector<MemoryAccess> accesses;
  std::vector<Restriction> restrictions;

  // Of an entry point.
  std::optional<Stage> stage;
  std::array<uint32_t, 3> workgroup_size{1, 1, 1};  ///< 0 where it waits for an override.
  Span workgroup_size_span;
  /// By parameter: itself, or each of its members. Null for what is not built in.
  std::vector<std::vector<const BuiltinValue*>> inputs;
};

struct Module {
  Module(const ast::Module& tree, ir::TypeTable& table)
      : syntax(tree), types(table), symbols(tree.decl_count) {}

  const Symbol& operator[](const ast::Decl* decl) const { return symbols[decl->id]; }

  /// Nobody reads past the first hundred, and the specification lets the rest be dropped.
  void warn(Diagnostic diagnostic, Severity severity) {
    diagnostic.severity = severity;
    if (warnings.size() < 100) warnings.push_back(std::move(diagnostic));
  }

  const ast::Module& syntax;
  Types types;
  Arena arena;
  std::deque<ir::Constant> constants;
  std::vector<Symbol> symbols;     ///< By declaration.
  std::deque<Function> functions;  ///< Callees before callers.
  std::vector<Diagnostic> warnings;
  bool has_workgroup_collectives = false;  ///< Whether any call needs uniform control flow, in that scope.
  bool has_subgroup_collectives = false;
};

}  // namespace lanework::wgsl::typed

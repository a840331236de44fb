#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/fault.h"
#include "front/wgsl/predeclared.h"
#include "front/wgsl/typed.h"
#include "ir/constant_eval.h"

namespace lanework::wgsl {

using GivenValues = std::unordered_map<const ast::Decl*, ir::Constant>;

/// Type-checks declarations and builds their typed trees. It runs once over the whole source with the
/// overrides unknown, and again for each kernel, over the declarations that it uses, with the overrides
/// known.
class Resolver {
 public:
  /// `overrides` is null while they are unknown.
  Resolver(typed::Module& module, const GivenValues* overrides);

  /// Resolves one global. Its dependencies must already be resolved.
  void resolve(const ast::Decl& global);

 private:
  using Expr = typed::Expr;
  using Stmt = typed::Stmt;
  using Symbol = typed::Symbol;
  using Phase = typed::Phase;
  using Exprs = std::vector<const Expr*>;
  using Attr = ast::Attribute::Kind;

  /// The current severity of each of the two filterable diagnostic rules; empty if the rule is off.
  struct Filters {
    std::optional<Severity> derivative_uniformity = Severity::Error;
    std::optional<Severity> subgroup_uniformity = Severity::Error;
  };

  /// The attributes of a shader stage input or output.
  struct Io {
    Span span;
    const Type* type = nullptr;
    const typed::BuiltinValue* builtin = nullptr;
    std::optional<uint32_t> location;
    std::optional<uint32_t> blend_src;
    bool flat = false;
  };

  /// Sets a variable, and restores its previous value at the end of the scope.
  template <typename T>
  class Scoped {
   public:
    Scoped(T& place, T value) : place_(place), saved_(std::exchange(place, value)) {}
    ~Scoped() { place_ = saved_; }

   private:
    T& place_;
    T saved_;
  };

  std::string_view text(Span span) const { return module_.syntax.source.text(span); }
  const Predeclared* predeclared(const ast::Expr& name) const {
    return name.decl ? nullptr : find_predeclared(text(name.word));
  }

  // resolve_type.cpp
  const Type* type(const ast::Expr& expr);
  const Type* predeclared_type(const ast::Expr& expr, const Predeclared& meaning);
  const Type* shape_type(const ast::Expr& expr, const Type* shape);
  const Type* array_type(const ast::Expr& expr);
  static const Type* within_limits(const Type* type, Span span);
  const Type* pointer_type(const ast::Expr& expr);
  const Type* texture_type(const ast::Expr& expr, Texture kind);
  const Type* pointer_to(const Type* pointee, Span span, ir::Space space, const ast::Expr* access);
  const Predeclared& enumerant(const ast::Expr& expr, Predeclared::Kind kind);
  void expect_template_arguments(const ast::Expr& name, size_t fewest, size_t most) const;
  void require(const Type* type, Types::Property property, Span span, std::string_view what);
  void require(ast::Extension extension, Span span, std::string_view what) const;
  Fault wrong_kind(const ast::Expr& expr, std::string_view wanted) const;

  // resolve_expression.cpp
  /// Resolves an expression without applying the load rule, so the result may be a reference.
  const Expr* expression(const ast::Expr& expr);
  const Expr* value(const ast::Expr& expr) { return load(expression(expr)); }
  const Expr* value(const ast::Expr& expr, Phase latest, std::string_view what);
  const Expr* load(const Expr* expr);
  const Expr* convert(const Expr* expr, const Type* to, std::string_view what = "here");
  const Expr* concrete(const Expr* expr) { return convert(expr, types_.concrete(expr->type)); }
  const Expr* literal(const ast::Expr& expr);
  const Expr* name(const ast::Expr& expr);
  const Expr* index(const ast::Expr& expr);
  const Expr* unswizzled(const Expr& swizzle, const Expr* index);
  const Expr* member(const ast::Expr& expr);
  const Expr* swizzle(const ast::Expr& expr, const Expr* base, const Type* vector);
  const Expr* part(const Expr* base, const Expr* index, const Type* type, Span span);
  const Expr* as_reference(const Expr* pointer);
  void note_access(const Expr& view, bool writes);
  const Expr* constant(ir::Constant value, Span span, Phase phase = Phase::Const);
  /// Constant folding. Returns `node` with its operands if it is a runtime expression. Otherwise returns a
  /// constant with the value of `evaluate()`, or with no value if an operand is unknown or evaluation is off.
  template <typename Evaluate>
  const Expr* fold(Expr node, std::span<const Expr* const> operands, Evaluate evaluate);
  const Expr* make(const Expr& node) { return module_.arena.make(node); }

  // resolve_operator.cpp
  const Expr* unary(const ast::Expr& expr);
  const Expr* address_of(const ast::Expr& expr);
  const Expr* chain(const ast::Expr& last);
  const Expr* short_circuit(const ast::Expr& expr, const Expr* left);
  const Expr* binary(Tok token, const Expr* left, const Expr* right, Span span);
  const Expr* operation(ir::Op op, const Type* result, std::span<const Expr* const> operands, Span span);
  void check_operands(ir::Op op, const Type* result, std::span<const Expr* const> operands, Span span) const;

  // resolve_call.cpp
  const Expr* call(const ast::Expr& expr, bool result_used);
  const Expr* call_function(const Symbol& callee, Exprs arguments, Span span);
  const Expr* call_builtin(const Builtin& builtin, Exprs arguments, Span span);
  void note_effects(const Builtin& builtin, Expr& call);
  const Expr* bitcast(const ast::Expr& callee, const Exprs& arguments, Span span);
  const Type* infer_type(const ast::Expr& callee, const Predeclared& generator, const Exprs& arguments);
  const Expr* construct(const Type* type, Exprs arguments, Span span);
  const Expr* construct_vector(const Type* type, Exprs arguments, Span span);
  const Expr* construct_matrix(const Type* type, Exprs arguments, Span span);
  const Expr* compose(const Type* type, std::span<const Expr* const> parts, Span span);

  // resolve_statement.cpp
  typed::Block block(const ast::Block& body);
  typed::Block sequence(const std::vector<const Stmt*>& statements);
  /// Returns null for a statement that does nothing at run time.
  const Stmt* statement(const ast::Stmt& stmt);
  const Stmt* grouped(typed::Block body, Span span);
  const Stmt* assignment(const ast::Stmt& stmt);
  const Expr* evaluated(const Expr& target);
  const Expr* assignable(const ast::Expr& expr);
  const Stmt* if_statement(const ast::Stmt& stmt);
  const Stmt* switch_statement(const ast::Stmt& stmt);
  const Stmt* loop_statement(const ast::Stmt& stmt);
  const Stmt* break_when(const ast::Expr& test, bool breaks);
  const Stmt* jump(const ast::Stmt& stmt);
  const Stmt* return_statement(const ast::Stmt& stmt);
  const Expr* condition(const ast::Expr& expr) {
    return convert(value(expr), ir::scalar_type(Scalar::Bool), "as a condition");
  }
  const Stmt* make(const Stmt& node) { return module_.arena.make(node); }

  // resolver.cpp
  Symbol& symbol_of(const ast::Decl& decl);
  const Stmt* local(const ast::Decl& decl, Span span);
  const Expr* initializer(const ast::Decl& decl, Phase latest, const Type*& declared);
  void constant_declaration(const ast::Decl& decl);
  void assertion(const ast::Decl& decl);
  void override_declaration(const ast::Decl& decl);
  const Expr* variable(const ast::Decl& decl);
  void bind_resource(Symbol& variable);
  void structure(const ast::Decl& decl);
  ir::Member struct_member(const ast::Decl& decl, bool last);
  void function(const ast::Decl& decl);
  void choose_stage(const ast::Decl& decl);
  void parameter(const ast::Decl& decl);

  // resolve_attribute.cpp
  /// Throws at an attribute that is repeated or is not in `allowed`.
  void allow(ast::Attributes attributes, std::initializer_list<Attr> allowed, std::string_view where) const;
  static const ast::Attribute* find(ast::Attributes attributes, Attr kind);
  std::optional<uint32_t> number(ast::Attributes attributes, Attr kind);
  /// Returns the current diagnostic filters, updated by those among `attributes`.
  Filters filtered(ast::Attributes attributes, bool directives = false);
  Scoped<Filters> filter_statement(ast::Attributes attributes);
  void workgroup_size(const ast::Attribute& attribute);

  // resolve_stage_io.cpp
  Io io(ast::Attributes attributes, const Type* type, Span span);
  const typed::BuiltinValue& builtin_value(const ast::Attribute& attribute, const Type* type) const;
  bool interpolates_flat(const ast::Attribute& attribute) const;
  static void check_locations(const std::vector<Io>& list);
  /// Returns the stage inputs or outputs of a parameter or return value: one per member if it is a struct.
  std::vector<Io> stage_values(ast::Attributes attributes, const Type* type, Span span);
  void check_stage_values(const std::vector<Io>& list, bool inputs) const;
  void entry_point(const ast::Decl& decl);

  typed::Module& module_;
  Types& types_;
  const GivenValues* overrides_;
  ir::ConstantConverter converter_;
  std::unordered_map<const Type*, std::vector<Io>> member_io_;
  std::unordered_map<const Type*, std::unordered_map<std::string_view, uint32_t>> member_indices_;
  std::unordered_map<uint32_t, Span> override_ids_;
  /// Counts arrays sized by override-expressions, to name their types uniquely.
  uint32_t computed_counts_ = 0;

  typed::Function* function_ = nullptr;
  Filters filters_;
  /// False in an operand that `&&` or `||` short-circuits, and in the initializer of an override that was
  /// given a value.
  bool evaluating_ = true;

  /// The context that decides whether `break`, `continue` and `return` are allowed in the current statement.
  struct Exits {
    enum class Place : uint8_t { None, Body, Continuing };
    Place breaks_from = Place::None;
    Place continues_from = Place::None;
    bool in_continuing = false;
  } exits_;
};

template <typename Evaluate>
const typed::Expr* Resolver::fold(Expr node, std::span<const Expr* const> operands, Evaluate evaluate) {
  node.phase = Phase::Const;
  bool known = evaluating_;
  for (const Expr* operand : operands) {
    node.phase = std::max(node.phase, operand->phase);
    known = known && operand->constant();
  }
  if (node.phase == Phase::Runtime) {
    node.operands = module_.arena.list(operands);
    return make(node);
  }
  if (known) return constant(evaluate(), node.span, node.phase);
  return make(Expr{.phase = node.phase, .span = node.span, .type = node.type});
}

}  // namespace lanework::wgsl

// Type-checks a syntax tree and emits IR in a single walk: first the declarations, then the function bodies.
//
// A checking pass runs over the whole source to find errors and fill in a Survey; its IR is discarded. The
// translator then runs again for each kernel, using the Survey, over only what the entry point reaches.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "front/hlsl/intrinsics.h"
#include "front/hlsl/scope.h"
#include "front/hlsl/survey.h"

namespace lanework::hlsl {

/// The inputs for translating one kernel. `reached` is indexed by declaration id.
struct Plan {
  const Survey& survey;
  const Survey::Entry& entry;
  std::vector<bool> reached;
  ir::Purpose purpose = ir::Purpose::Running;
};

/// The result of an expression: an rvalue or, if `place` is set, an lvalue that has not been loaded yet.
struct Operand : Value {
  Place place;
  const Symbol* root = nullptr;  ///< The variable that it designates, wholly or in part.
};

class Translator {
 public:
  /// A null `plan` selects the checking pass.
  Translator(const ast::Unit& unit, ir::Module& module, const Plan* plan);

  /// Throws a CompileError at the first error.
  void run();
  Survey& survey() { return survey_; }
  std::vector<Diagnostic>& warnings() { return emit_.warnings; }

 private:
  using Decl = ast::Decl;
  using Expr = ast::Expr;
  using Stmt = ast::Stmt;
  using Operands = std::vector<Operand>;

  // Names and declarations: translator.cpp

  void declare(const Decl& decl);
  void declare_namespace(const Decl& decl);
  Symbol& add(const Decl& decl, Symbol::Kind kind);
  Scope& new_scope();
  template <typename Work>
  void within(Scope& scope, Work work) {
    Scope* outer = std::exchange(scope_, &scope);
    work();
    scope_ = outer;
  }
  Scope& scope_named(const ast::Name& name);
  /// Looks up a name. If it is undeclared, returns null, or throws if it is qualified by a namespace or type.
  Symbol* find(const ast::Name& name);
  /// Returns the error for an undeclared name. `known` lists predeclared names to suggest.
  Fault undeclared(const ast::Name& name, std::string_view what, Names known);
  void note_use(uint32_t id, Span span);
  std::string_view keep(std::string_view name) { return module_.keep(std::string(name)); }
  bool is_wanted(uint32_t id) const { return !plan_ || plan_->reached[id]; }
  /// Whether a variable is ever assigned. The checking pass conservatively assumes so.
  bool is_assigned(uint32_t id) const { return !plan_ || plan_->survey.entities[id].is_assigned; }

  // Types: translate_type.cpp

  Declared type_of(const ast::TypeName& name);
  Declared predeclared_type(const ast::TypeName& name);
  const Type* numeric_template(const ast::TypeName& name, Shape shape);
  const Type* buffer_type(const ast::TypeName& name, BufferKind kind);
  Declared held_type(const ast::TypeName& name);
  /// Returns a declaration's type, with its array dimensions. If `may_be_open`, an omitted first dimension is
  /// left off, for the initialiser to determine.
  Declared type_of(const Decl& decl, bool may_be_open = false);
  const Type* with_lengths(const Type* element, ast::Lengths lengths, Span span);
  Member member_of(const Decl& decl, const Declared& declared);
  void declare_struct(const Decl& decl);
  void declare_enum(const Decl& decl);
  Value constant(const Expr& expr, const Type* type, std::string_view what);
  uint32_t whole_number(const Expr& expr, std::string_view what, uint32_t least, uint32_t most = UINT32_MAX);

  // Variables: translate_variable.cpp

  struct Initialized {
    const Type* type = nullptr;
    Value value;  ///< `value.ir` is null if there is no initialiser.
  };
  struct ConstantBuffer {
    uint32_t id = ast::kGlobalsId;
    std::vector<Member> members;
    std::vector<Symbol*> symbols;
  };
  struct Register {
    ir::Variable* variable = nullptr;
    bool is_given = false;
  };
  struct LateStatic {
    const Decl* decl = nullptr;
    Scope* scope = nullptr;
    const Symbol* symbol = nullptr;
  };

  void declare_variable(const Decl& decl);
  void declare_local(const Decl& decl, const Declared& declared);
  void define(Symbol& symbol, const Type* type, const Value& first, Span span);
  Initialized initializer(const Decl& decl, const Type* type);
  void list_items(const Expr& list, Values& items);
  void declare_static(const Decl& decl, const Declared& declared);
  void initialize_once(const Symbol& symbol, ir::Block code, const Value& first);
  void initialize_late_statics();
  ir::Value* add_variable(uint32_t id, ir::Variable variable);

  // Buffers: translate_buffer.cpp

  void reflect_byte_address_buffers();
  void declare_buffer(const Decl& decl, const Type* type);
  const ir::Type* array_behind(const Type* buffer, uint8_t access_kinds);
  void declare_constant_buffer(const Decl& decl);
  void declare_uniform(const Decl& decl, const Declared& declared);
  void finish_constant_buffer(const Decl& decl, ConstantBuffer buffer);
  Address bind_constants(const Decl& decl, const Type* type);
  ir::Value* bind(const Decl& decl, char register_class, const ir::Type* held, lanework::Type reflected);
  void finish_buffers();

  // Functions: translate_function.cpp

  void declare_function(const Decl& decl, const Type* owner = nullptr, uint32_t visible_before = 0);
  Parameter parameter_of(const Decl& decl);
  Function& merge(Symbol& overloads, Function function);
  void declare_entry(const Function& function, const ast::Attribute& threads);
  /// Returns the IR function for a function and receiver, and queues it for translation on first use.
  ir::Function* code_of(const Function& function, Receiver receiver = {});
  void translate(const Instance& instance);
  void receive(Symbol& symbol, const Type* type, bool is_reference, Receiver receiver = {});
  Value system_value(const Member& input);

  // Statements: translate_statement.cpp

  /// The target of a `break` or a `continue`.
  struct Target {
    ir::Inst* construct = nullptr;
    bool is_reached = false;
  };

  void statements(List<const Stmt*> list);
  void block(List<const Stmt*> list);
  void statement(const Stmt& stmt);
  bool fill(ir::Block& block, List<const Stmt*> body, ir::Inst* construct);
  Value condition(const Expr& expr);
  ir::Inst* branch(const Expr& condition);
  void if_chain(const Stmt& stmt);
  void switch_statement(const Stmt& stmt);
  void loop(const Stmt& stmt);
  void leave_unless(const Expr& condition, Target& loop);
  void jump(const Stmt& stmt, Target* target);
  void return_statement(const Stmt& stmt);

  // Expressions: translate_expression.cpp

  Value value(const Expr& expr);
  Operand operand(const Expr& expr);
  Value load(const Operand& operand);
  Value chain(const Expr& last);
  Value short_circuit(const Expr& expr, const Value& left);
  Value truth(const Value& value, std::string_view what);
  Value as_before_2021(const Expr& expr, std::string_view function, const Values& operands);
  Value conditional(const Expr& expr);
  Value assignment(const Expr& expr);
  Value construct(const Expr& expr);
  Value size_of(const Expr& expr);
  Operand named(const ast::Name& name);
  Operand operand_of(const Symbol& symbol, Span span);
  Operand part_of(const Operand& whole, ir::Value* index, Span span);
  Operand member(const Expr& expr);
  Operand element(const Expr& expr);
  static bool is_writable(const Operand& target);
  void require_writable(const Operand& target);
  Value assign(const Operand& target, const Value& value);

  // Calls: translate_call.cpp

  Value call(const Expr& expr);
  Value method_call(const Expr& expr);
  Value call(const Expr& expr, List<const Expr*> given, const Symbol* functions, const Intrinsic* intrinsic,
             const Operand& object);
  Value call(const Expr& expr, const Function& callee, Operands arguments, const Operand& object);
  Value call(const Expr& expr, const Intrinsic& intrinsic, Operands arguments, const Operand& object);
  Value atomic_destination(const Operand& destination, std::string_view name);
  void note_access(const Value& buffer, uint8_t access_kinds);

  const ast::Unit& unit_;
  ir::Module& module_;
  const Plan* plan_;
  Survey survey_;
  Types types_;
  Layouts layouts_;
  /// A scratch module for IR that is discarded: variables that the kernel does not use, and code outside
  /// functions.
  ir::Module spare_;
  ir::Block spare_code_;
  Emitter emit_;

  std::deque<Scope> scopes_;
  Scope* scope_;
  uint32_t visible_before_ = UINT32_MAX;
  std::unordered_map<const Decl*, const Type*> defined_types_;
  std::deque<Function> functions_;
  std::deque<Instance> instances_;  ///< The worklist of instances to translate.
  std::map<std::pair<uint32_t, Receiver>, ir::Function*> code_;
  std::map<std::pair<uint32_t, std::string_view>, ir::Value*> variables_;
  std::vector<LateStatic> late_statics_;
  ConstantBuffer globals_;
  ConstantBuffer* constant_buffer_ = &globals_;
  std::vector<Register> registers_;  ///< Parallel to `survey_.bindings`.
  std::unordered_map<const ir::Value*, uint32_t> buffer_ids_;
  std::unordered_map<std::string_view, Span> binding_names_;

  std::optional<uint32_t> user_;  ///< The function or static whose uses are being recorded.
  const Function* function_ = nullptr;
  const Symbol* self_ = nullptr;
  bool is_reachable_ = true;
  Target* break_ = nullptr;
  Target* continue_ = nullptr;
};

}  // namespace lanework::hlsl

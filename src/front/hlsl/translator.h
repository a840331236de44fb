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
#include "front/hlsl/overloads.h"
#include "front/hlsl/survey.h"

namespace lanework::hlsl {

/// The inputs for translating one kernel. `reached` is indexed by declaration id.
struct Plan {
  const Survey& survey;
  const Survey::Entry& entry;
  std::vector<bool> reached;
  ir::Purpose purpose = ir::Purpose::Running;
};

/// What every pass over a source takes.
struct Input {
  const ast::Unit& unit;
  std::span<const std::string_view> kernels;  ///< If there are any, only these functions are entry points.
  const ir::OverrideValues& overrides;
};

/// Finds an attribute by its last name, which is not case-sensitive. Returns null if there is none.
const ast::Attribute* find_attribute(const ast::Decl& decl, std::string_view name);

/// The byte offset that a `packoffset` gives, if there is one.
std::optional<uint32_t> packed_offset(const ast::Annotations& annotations);

class Translator {
 public:
  /// A null `plan` selects the checking pass.
  Translator(const Input& input, ir::Module& module, const Plan* plan);

  /// Throws a CompileError at the first error. What lanework lacks is an error only where it is reached.
  void run();
  Survey& survey() { return survey_; }
  std::vector<Diagnostic>& warnings() { return emit_.warnings; }

 private:
  using Decl = ast::Decl;
  using Expr = ast::Expr;
  using Stmt = ast::Stmt;

  /// Gives a member another value for its own lifetime.
  template <typename T>
  class Setting {
   public:
    Setting(T& member, std::type_identity_t<T> value)
        : member_(member), outer_(std::exchange(member, value)) {}
    Setting(const Setting&) = delete;
    ~Setting() { member_ = outer_; }

   private:
    T& member_;
    T outer_;
  };

  // Declarations: translator.cpp

  void check_functions();
  void make_kernel();
  /// Declares something outside any function. If that needs what lanework lacks, each use of it is refused.
  void declare_or_refuse(const Decl& decl);
  void refuse(const Decl& decl, const std::shared_ptr<const Fault>& refusal);
  void declare(const Decl& decl);
  /// The same, but takes a template's parameters as bound.
  void declare_entity(const Decl& decl);
  /// The id of a declaration's entity, which differs in each instantiation of a template.
  uint32_t id_of(const Decl& decl) const {
    return decl.id + (scope_->instantiation ? scope_->instantiation->id_shift : 0);
  }
  void note_use(uint32_t id, Span span);
  std::string_view keep(std::string_view name) { return module_.keep(std::string(name)); }
  bool is_wanted(uint32_t id) const { return !plan_ || plan_->reached[id]; }
  /// Whether a variable is ever assigned. The checking pass conservatively assumes so.
  bool is_assigned(uint32_t id) const { return !plan_ || plan_->survey.entities[id].is_assigned; }

  // Names: translate_name.cpp

  void declare_namespace(const Decl& decl);
  void declare_using(const Decl& decl);
  Symbol& add(const Decl& decl, Symbol::Kind kind);
  Scope& new_scope() { return scopes_.emplace_back(scope_); }
  template <typename Work>
  void within(Scope& scope, Work work) {
    const Setting inside(scope_, &scope);
    work();
  }
  Scope& scope_named(const ast::Name& name);
  /// The scope that a declaration belongs to: the current one, unless its name is qualified.
  Scope& home_of(const Decl& decl);
  /// Looks up a name. If it is undeclared, returns null, or throws if it is qualified by a namespace or type.
  /// With arguments, the name of a template gives its instantiation.
  Symbol* find(const ast::Name& name);
  /// The same, but gives the functions of each namespace that is used, and instantiates nothing.
  Symbols find_all(const ast::Name& name);
  /// Returns the error for an undeclared name. `known` lists predeclared names to suggest.
  Fault undeclared(const ast::Name& name, std::string_view what, Names known);

  // Types: translate_type.cpp

  Declared type_of(const ast::TypeName& name);
  Declared predeclared_type(const ast::TypeName& name);
  const Type* numeric_template(const ast::TypeName& name, Shape shape);
  Declared buffer_type(const ast::TypeName& name, BufferKind kind);
  Declared texel_type(const ast::TypeName& name);
  Declared held_type(const ast::TypeName& name);
  Declared type_argument(const ast::TemplateArgument& argument);
  /// Returns a declaration's type, with its array dimensions. If `may_be_open`, an omitted first dimension is
  /// left off, for the initialiser to determine.
  Declared type_of(const Decl& decl, bool may_be_open = false);
  const Type* with_lengths(const Type* element, ast::Lengths lengths, Span span);
  Member member_of(const Decl& decl, const Declared& declared);
  void declare_enum(const Decl& decl);
  Value constant(const Expr& expr, const Type* type, std::string_view what);
  uint32_t whole_number(const Expr& expr, std::string_view what, uint32_t least, uint32_t most = UINT32_MAX);

  // Structs: translate_struct.cpp

  void declare_struct(const Decl& decl);
  const Type* define_struct(const Decl& decl);
  void inherit(const ast::TypeName& name, std::vector<Member>& members);
  void declare_field(const Decl& decl, std::vector<Member>& members);
  void declare_bit_field(const Decl& decl, const Member& member, const Expr& width,
                         std::vector<Member>& members);
  /// Returns the part of an object that is the base, or the object itself, whose scope is `base`.
  Operand as_base(Operand object, const Scope& base);
  Operand field_of(const Operand& object, const Symbol& field, Span span);

  // Templates: translate_template.cpp

  using Deduced = std::vector<std::optional<TemplateArgument>>;

  /// Counts a level of recursion for as long as the result lives, and the work that templates cause. A limit
  /// is no Fault, so that it ends overload resolution.
  Setting<uint32_t> descend(Span span, uint32_t steps = 1);
  void declare_template(const Decl& decl, const Type* owner = nullptr, uint32_t visible_before = 0);
  void declare_outside(const Decl& definition);
  void define_member(Scope& instance, const Decl& definition);
  /// Evaluates the arguments that a name gives, for a template's first parameters.
  Deduced given_arguments(const Decl& decl, const ast::Name& name);
  /// Fills in the defaults, converts constants, and throws if an argument is still missing.
  TemplateArguments complete(const Template& origin, const Decl& decl, Deduced deduced, Span span);
  Scope& open_instantiation(Scope& outer, const Decl& decl, const TemplateArguments& own, Instantiation made);
  template <typename Work>
  void as_part_of(const Template& origin, const Decl& decl, Work work);
  Symbol& instantiate(Template& origin, const ast::Name& name);
  std::pair<const Decl*, TemplateArguments> most_special(const Template& origin,
                                                         const TemplateArguments& arguments,
                                                         const ast::Name& name);
  std::optional<TemplateArguments> match(const Template& origin, const Decl& decl, const ast::Name& pattern,
                                         const TemplateArguments& arguments);
  /// Returns the function that a template gives for a call, or throws a Fault that says why there is none.
  Candidate instantiate(Template& origin, const ast::Name& name, const Operands& arguments);
  const Function& declare_instance(Template& origin, const Decl& decl, const TemplateArguments& arguments,
                                   Span span);
  const Function* as_specialized(Template& origin, const Decl& specialization, const Function& general);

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
  /// A buffer, a texture or a sampler. Its number is its position in `resources_`, plus one.
  struct Resource {
    uint32_t id = 0;  ///< That of its declaration, which may declare several.
    const Type* type = nullptr;
    ir::Value* pointer = nullptr;
    ir::Value* counter = nullptr;
    bool has_register = false;
  };
  struct LateStatic {
    const Decl* decl = nullptr;
    Scope* scope = nullptr;
    const Symbol* symbol = nullptr;
  };

  void declare_variable(const Decl& decl);
  void declare_override(const Decl& decl, const Declared& declared, const ast::Attribute& attribute);
  void declare_static_member(const Decl& decl);
  void declare_local(const Decl& decl, const Declared& declared);
  void define(Symbol& symbol, const Type* type, const Value& first, Span span);
  Initialized initializer(const Decl& decl, const Type* type);
  void list_items(const Expr& list, Values& items);
  void declare_static(const Decl& decl, const Declared& declared);
  void initialize_once(const Symbol& symbol, ir::Block code, const Value& first);
  void initialize_late_statics();
  ir::Value* add_variable(uint32_t id, ir::Variable variable);

  // Resources: translate_resource.cpp

  /// One resource of a declaration.
  struct Site {
    const Decl& decl;
    uint32_t id = 0;
    std::string name;
    uint32_t position = 0;  ///< Among those of the declaration, whose registers are consecutive.
    uint16_t modifiers = 0;
  };

  void declare_resources(const Decl& decl, const Declared& declared);
  Value declare_resources(Site& site, const Type* type);
  void declare_buffer(const Site& site, const Type* type);
  void declare_handle(const Site& site, const Type* type);
  const ir::Type* array_behind(const Type* buffer, uint8_t access_kinds);
  void declare_constant_buffer(const Decl& decl);
  void declare_uniform(const Decl& decl, const Declared& declared);
  void finish_constant_buffer(const Decl& decl, ConstantBuffer buffer);
  const ir::Type* constants_behind(const Type* type);
  Address constants_at(ir::Value* pointer, const Type* type);
  ir::Value* bind_constants(const Site& site, const Type* type);
  ir::Value* bind(const Site& site, const Type* type, char register_class, ir::BindingInfo info,
                  ir::Variable variable);
  void finish_buffers();
  /// Returns a resource whose `ir` points to it, or to its counter, and notes how it is accessed.
  Value pointer_to(const Operand& resource, bool is_counter = false);
  void note_access(const Operand& resource, uint8_t access_kinds);
  void match_barriers_to_resources();

  // Registers: translate_register.cpp

  /// Reads the register that a declaration names into `info`. Returns whether it names one.
  bool read_register(const Site& site, char register_class, ir::BindingInfo& info);
  void assign_registers();
  void finish_bindings();

  // Functions: translate_function.cpp

  void declare_function(const Decl& decl, const Type* owner = nullptr, uint32_t visible_before = 0);
  Function signature_of(const Decl& decl, const Type* owner, uint32_t visible_before);
  void note_function(const Function& function);
  Parameter parameter_of(const Decl& decl);
  Function& merge(Symbol& overloads, Function function);
  void declare_entry(const Function& function, const ast::Attribute& threads);
  void check_entry(const Function& function);
  /// Returns the IR function for an Instance, and queues it for translation on first use.
  ir::Function* code_of(const Function& function, Receiver receiver = {},
                        std::vector<uint32_t> resources = {});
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
  /// Like `operand`, for what is assigned to, where a cast converts both ways.
  Operand target(const Expr& expr);
  Value load(const Operand& operand);
  Operand cast(const Expr& expr, bool is_target);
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
  Operand member(const Expr& expr, Operand whole);
  Operand element(const Expr& expr);
  Operand element(const Expr& expr, Operand whole);
  Operand element_of_resource(const Expr& expr, const Operand& whole, const Expr* level);
  static bool is_writable(const Operand& target);
  void require_writable(const Operand& target);
  Value assign(const Operand& target, const Value& value);

  // Calls: translate_call.cpp

  /// What a call may mean.
  struct Callees {
    Overloads overloads;
    const Intrinsic* intrinsic = nullptr;
    bool looks_at_arguments = false;  ///< Whether the namespaces of its arguments add overloads.
  };

  Value call(const Expr& expr);
  Value call_object(const Expr& expr, List<const Expr*> given, const Operand& object);
  Value method_call(const Expr& expr);
  void add_associated(Overloads& overloads, std::string_view name, const Operands& arguments) const;
  Value call(const Expr& expr, List<const Expr*> given, Callees callees, const Operand& object);
  void widen_literals(Operands& arguments, const Overloads& overloads);
  Value call(const Expr& expr, Operands arguments, const Callees& callees, const Operand& object);
  /// Calls an overloaded operator. Returns nothing if no operand is a struct that has one.
  std::optional<Value> call_operator(const Expr& expr, std::string_view symbol, Operands operands);
  Value call(const Expr& expr, const Function& callee, Operands arguments, const Operand& whole);
  Value call(const Expr& expr, const Intrinsic& intrinsic, Operands arguments, const Operand& object);
  Value atomic_destination(const Operand& destination, std::string_view name);

  const Input& input_;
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
  std::unordered_map<uint32_t, const Type*> defined_types_;
  std::deque<Template> templates_;
  std::deque<Instantiation> instantiations_;
  std::map<std::pair<const Template*, std::string>, Scope*> instantiated_;
  std::map<std::tuple<const Scope*, uint32_t, std::string>, const Function*> instantiated_functions_;
  bool is_in_template_ = false;
  uint32_t template_steps_ = 0;
  uint32_t depth_ = 0;  ///< How deeply the translator has recursed, across instantiations.
  std::deque<Function> functions_;
  std::deque<Instance> instances_;  ///< The worklist of instances to translate.
  std::map<std::tuple<uint32_t, Receiver, std::vector<uint32_t>>, ir::Function*> code_;
  std::map<std::pair<uint32_t, std::string_view>, ir::Value*> variables_;
  std::vector<LateStatic> late_statics_;
  ConstantBuffer globals_;
  ConstantBuffer* constant_buffer_ = &globals_;
  std::vector<Resource> resources_;  ///< Parallel to `survey_.bindings`.
  std::unordered_map<std::string, Span> binding_names_;
  bool has_read_override_ = false;

  std::optional<uint32_t> user_;  ///< The function or static whose uses are being recorded.
  const Function* function_ = nullptr;
  const Symbol* self_ = nullptr;
  bool is_reachable_ = true;
  const Stmt* open_switch_ = nullptr;  ///< The last one that only the lack of a `default` lets control pass.
  Target* break_ = nullptr;
  Target* continue_ = nullptr;
};

}  // namespace lanework::hlsl

#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "front/hlsl/ast.h"
#include "front/hlsl/memory.h"

namespace lanework::hlsl {

class Scope;

/// A type with its qualifiers.
struct Declared {
  const Type* type = nullptr;
  std::optional<bool> is_row_major;
  bool is_const = false;
  bool is_constant_buffer = false;  ///< Whether it is written `ConstantBuffer<type>`.
  bool is_enum = false;
  uint16_t modifiers = 0;  ///< Its kCoherent, and the kUnorm or kSnorm of it or of its texels.
};

/// An argument of a template: a type, or else a constant.
struct TemplateArgument {
  Declared declared;
  Value value;
};

using TemplateArguments = std::vector<TemplateArgument>;

/// A declaration that has template parameters.
struct Template {
  const ast::Decl* decl = nullptr;
  Scope* scope = nullptr;
  const Type* owner = nullptr;  ///< As in a Function.
  uint32_t order = 0;           ///< As in a Function.
  uint32_t visible_before = 0;  ///< As in a Function.
  std::vector<const ast::Decl*> specializations;
  std::vector<const ast::Decl*> definitions;  ///< For a struct, the members that are defined outside it.
  std::vector<Scope*> instances;              ///< For a struct, the scope of each that it has made.
};

/// A template with its arguments.
struct Instantiation {
  Template* origin = nullptr;
  TemplateArguments arguments;
  std::string name;       ///< Such as "Pair<int>".
  uint32_t id_shift = 0;  ///< Added to the id of a declaration in it, to give that of its own entity.
  uint32_t depth = 0;
  Span span;              ///< Where it was first needed.
  double weight = 0;      ///< The `weight_of` its arguments.
  double generality = 0;  ///< That of the arguments of the specialisation that it was made from.
};

struct Parameter {
  const ast::Decl* decl = nullptr;
  const Type* type = nullptr;
  bool is_in = true;
  bool is_out = false;
  bool is_const = false;
  Value fallback;  ///< The default argument, a constant, if it has one.
};

struct Function {
  uint32_t id = 0;
  uint32_t order = 0;               ///< As in a Symbol, but 0 for a member of a struct.
  const ast::Decl* decl = nullptr;  ///< The definition, once there is one.
  const Type* result = nullptr;
  std::vector<Parameter> parameters;
  const Type* owner = nullptr;  ///< For a non-static method, its struct.
  Scope* scope = nullptr;
  uint32_t visible_before = 0;  ///< Only declarations with lower ids are visible in its body.
};

/// How `this` is passed to a method. An object in memory that other threads can write is passed by pointer,
/// since copy-in/copy-out would overwrite their stores. Any other object uses the default, empty Receiver.
struct Receiver {
  const ir::Type* pointer = nullptr;
  const Layout* layout = nullptr;

  auto operator<=>(const Receiver&) const = default;
};

/// The IR of a function. It has one for each Receiver, and for each list of the resources that are known at a
/// call. Those are not passed.
struct Instance {
  const Function* function = nullptr;
  Receiver receiver;
  std::vector<uint32_t> resources;  ///< For each parameter, its resource's number or 0. It may be empty.
  ir::Function* ir = nullptr;
};

struct Symbol {
  enum class Kind : uint8_t {
    Value,      ///< `value`: a constant, a resource, or a variable that is never assigned.
    Variable,   ///< `address`, or its member `position` for a member of a constant buffer.
    Field,      ///< The member `position` of a struct whose scope is `owner`, or its bit-field `field`.
    Type,       ///< `declared`, whose type is null while it is incomplete; `members` for a struct or an enum.
    Namespace,  ///< `members`
    Functions,  ///< `overloads` and `templates`
    Template,   ///< `templates` has that of a struct, an alias or a constant.
    Refused,    ///< `refusal` says what its declaration needs that lanework lacks.
  };

  Kind kind = Kind::Value;
  uint32_t id = 0;     ///< That of its entity in the Survey.
  uint32_t order = 0;  ///< The id of its declaration, which decides where it is visible.
  ast::Name name;
  bool is_const = false;
  bool is_resource = false;        ///< Whether it declares resources, rather than holding their numbers.
  std::optional<uint32_t> global;  ///< The id of the global that a kernel depends on if it uses this symbol.
  std::optional<uint32_t> position;
  Value value;
  Address address;
  Declared declared;
  Scope* members = nullptr;
  const Scope* owner = nullptr;
  std::optional<uint32_t> field;
  std::vector<Function*> overloads;
  std::vector<Template*> templates;
  /// The functions that `using` adds to these, each with the id of that declaration.
  std::vector<std::pair<const Symbol*, uint32_t>> borrowed;
  std::shared_ptr<const Fault> refusal;  ///< Functions may have one too, for an overload that is left out.

  /// The type of a Value or a Variable.
  const Type* type() const { return kind == Kind::Variable ? address.type : value.type; }
};

/// The result of an expression: an rvalue or, if `place` is set, an lvalue that has not been loaded yet.
struct Operand : Value {
  Place place;
  const Symbol* root = nullptr;  ///< The variable that it designates, wholly or in part.
  /// The type of the place, if it is not the operand's: for a bit-field, and for a cast that is assigned to.
  const Type* stored = nullptr;
  const BitField* field = nullptr;
};

using Operands = std::vector<Operand>;

/// All that one name means. There are several only through `using namespace`.
using Symbols = std::vector<Symbol*>;

class Scope {
 public:
  explicit Scope(Scope* outer)
      : instantiation(outer ? outer->instantiation : nullptr),
        home(outer ? outer->home : this),
        outer_(outer) {}
  Scope(const Scope&) = delete;

  /// In a switch, whose cases share one scope, the IR block in which its variables are declared. Otherwise
  /// null.
  ir::Block* declaration_block = nullptr;
  const Instantiation* instantiation;  ///< The innermost one that it is part of, or null.
  Scope* home;                         ///< The innermost namespace, which may be itself.
  const Type* type = nullptr;          ///< For a struct that is complete.

  Scope* outer() const { return outer_; }
  bool is_namespace() const { return home == this; }
  /// Throws if the name is already declared in this scope.
  Symbol& add(Symbol symbol);
  void remove(std::string_view name) { symbols_.erase(name); }
  void inherit(Scope& base, Span span);
  /// Notes a `using namespace`, whose declaration has the id `order`.
  void use(Scope& other, uint32_t order);
  /// Keeps its variables for the enclosing scope, as older HLSL does with those of a `for`.
  void leave_variables_behind();

  /// Looks a name up in this scope only, not in the enclosing ones.
  Symbol* find(std::string_view name);
  /// The same, and then in its bases.
  Symbol* find_member(std::string_view name);
  // These two are C++'s lookups, among the declarations whose ids are below `visible_before`.
  Symbols find_qualified(const ast::Name& name, uint32_t visible_before);
  Symbols find_unqualified(const ast::Name& name, uint32_t visible_before);
  /// Appends the names whose declarations have ids below `visible_before`.
  void list_names(Names& names, uint32_t visible_before) const;

  /// A struct's bases, direct or not. Each comes before its own.
  const std::vector<Scope*>& bases() const { return bases_; }
  /// Whether another scope is this one, or one of its bases.
  bool reaches(const Scope& other) const;

 private:
  /// Appends the namespaces that it uses, directly or not.
  void list_used(std::vector<Scope*>& used, uint32_t visible_before, Span span) const;
  bool encloses(const Scope& other) const;

  Scope* outer_;
  std::unordered_map<std::string_view, Symbol> symbols_;
  std::unordered_map<std::string_view, Symbol> left_behind_;
  std::vector<Scope*> bases_;
  std::vector<std::pair<Scope*, uint32_t>> used_;
};

}  // namespace lanework::hlsl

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
  uint16_t modifiers = 0;           ///< Its kCoherent, and the kUnorm or kSnorm of it or of its texels.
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
  std::vector<const ast::Decl*> specializations;
};

/// A template with its arguments.
struct Instantiation {
  const Template* origin = nullptr;
  TemplateArguments arguments;
  std::string name;       ///< Such as "Pair<int>".
  uint32_t id_shift = 0;  ///< Added to the id of a declaration in it, to give that of its own entity.
  uint32_t depth = 0;
  Span span;  ///< Where it was first needed.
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
  uint32_t order = 0;               ///< As in a Symbol.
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
  std::shared_ptr<const Fault> refusal;  ///< Functions may have one too, for an overload that is left out.

  /// The type of a Value or a Variable.
  const Type* type() const { return kind == Kind::Variable ? address.type : value.type; }
};

class Scope {
 public:
  explicit Scope(Scope* outer) : instantiation(outer ? outer->instantiation : nullptr), outer_(outer) {}
  Scope(const Scope&) = delete;

  /// In a switch, whose cases share one scope, the IR block in which its variables are declared. Otherwise
  /// null.
  ir::Block* declaration_block = nullptr;
  const Instantiation* instantiation;  ///< The innermost one that it is part of, or null.
  std::vector<Scope*> imports;         ///< The scopes of a struct's bases, and those of `using namespace`.
  /// The variables of the `for` loops that have ended here. Older HLSL kept them in scope.
  std::unordered_map<std::string_view, Symbol> loop_variables;

  Scope* outer() const { return outer_; }
  /// Throws if the name is already declared in this scope.
  Symbol& add(Symbol symbol);
  /// Looks a name up in this scope only, not in the enclosing ones.
  Symbol* find(std::string_view name);
  const Symbol* find(std::string_view name) const;
  /// The same, and then in its imports.
  Symbol* find_member(std::string_view name);
  /// Whether another scope is this one, or is imported by it, directly or not.
  bool reaches(const Scope& other) const;
  /// Moves its symbols to the `loop_variables` of the enclosing scope.
  void leave_variables_behind();
  /// Appends the names whose declarations have ids below `visible_before`.
  void list_names(Names& names, uint32_t visible_before) const;

 private:
  /// This scope and all that it reaches, nearest first.
  std::vector<Scope*> closure();

  Scope* outer_;
  std::unordered_map<std::string_view, Symbol> symbols_;
};

}  // namespace lanework::hlsl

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

/// The IR of a function. A method is instantiated once for each Receiver.
struct Instance {
  const Function* function = nullptr;
  Receiver receiver;
  ir::Function* ir = nullptr;
};

struct Symbol {
  enum class Kind : uint8_t {
    Value,      ///< `value`: a constant, a buffer, or a variable that is never assigned.
    Variable,   ///< `address`, or its member `position` for a member of a constant buffer.
    Field,      ///< The member `position` of `this`.
    Type,       ///< `declared`, whose type is null while it is incomplete; `members` for a struct or an enum.
    Namespace,  ///< `members`
    Functions,  ///< `overloads`
  };

  Kind kind = Kind::Value;
  uint32_t id = 0;
  ast::Name name;
  bool is_const = false;
  std::optional<uint32_t> global;  ///< The id of the global that a kernel depends on if it uses this symbol.
  std::optional<uint32_t> position;
  Value value;
  Address address;
  Declared declared;
  Scope* members = nullptr;
  std::vector<Function*> overloads;

  /// The type of a Value or a Variable.
  const Type* type() const { return kind == Kind::Variable ? address.type : value.type; }
};

class Scope {
 public:
  explicit Scope(Scope* outer) : outer_(outer) {}
  Scope(const Scope&) = delete;

  /// In a switch, whose cases share one scope, the IR block in which its variables are declared. Otherwise
  /// null.
  ir::Block* declaration_block = nullptr;

  Scope* outer() const { return outer_; }
  /// Throws if the name is already declared in this scope.
  Symbol& add(Symbol symbol);
  /// Looks a name up in this scope only, not in the enclosing ones.
  Symbol* find(std::string_view name);
  const Symbol* find(std::string_view name) const;
  /// Appends the names whose declarations have ids below `visible_before`.
  void list_names(Names& names, uint32_t visible_before) const;

 private:
  Scope* outer_;
  std::unordered_map<std::string_view, Symbol> symbols_;
};

}  // namespace lanework::hlsl

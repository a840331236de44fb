#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "front/hlsl/ast.h"
#include "front/hlsl/memory.h"

namespace lanework::hlsl {

class Scope;

/// A type, with what its name says besides.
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
  const Type* owner = nullptr;  ///< The struct of a method that is not static.
  Scope* scope = nullptr;
  uint32_t horizon = 0;  ///< Its body sees the declarations with lower ids.
};

/// How a method is given its object. One that other threads see is reached in place, since a copy would undo
/// what they write; the default is for any other.
struct Receiver {
  const ir::Type* pointer = nullptr;
  const Layout* layout = nullptr;

  auto operator<=>(const Receiver&) const = default;
};

/// The IR of a function. A method has one for each way of being given its object.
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
  std::optional<uint32_t> global;  ///< The id of what a kernel needs if it names this.
  std::optional<uint32_t> position;
  Value value;
  Address address;
  Declared declared;
  Scope* members = nullptr;
  std::vector<Function*> overloads;

  /// Of a value or a variable.
  const Type* type() const { return kind == Kind::Variable ? address.type : value.type; }
};

class Scope {
 public:
  explicit Scope(Scope* outer) : outer_(outer) {}
  Scope(const Scope&) = delete;

  /// Of a switch, whose cases share their variables: the block that those are declared in.
  ir::Block* home = nullptr;

  Scope* outer() const { return outer_; }
  /// Refuses a name that the scope has already.
  Symbol& add(Symbol symbol);
  /// In this scope alone.
  Symbol* find(std::string_view name);
  const Symbol* find(std::string_view name) const;
  /// Adds the names that were declared before an id.
  void list_names(Names& names, uint32_t horizon) const;

 private:
  Scope* outer_;
  std::unordered_map<std::string_view, Symbol> symbols_;
};

}  // namespace lanework::hlsl

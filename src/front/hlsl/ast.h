// The syntax tree. Names are not yet bound, and a chain such as `a + b + c` leans left, so whoever walks it
// must loop down the first operands rather than recurse.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/arena.h"
#include "base/source.h"
#include "ir/op.h"

namespace lanework::hlsl::ast {

struct Decl;
struct Expr;
struct Stmt;

struct Name {
  std::string_view text;
  Span span;
  const Name* scope = nullptr;  ///< What stands before `::`. The global scope has no text.

  explicit operator bool() const { return !text.empty(); }
};

enum Modifier : uint16_t {
  kConst = 1 << 0,
  kStatic = 1 << 1,
  kGroupshared = 1 << 2,
  kIn = 1 << 3,
  kOut = 1 << 4,
  kRowMajor = 1 << 5,
  kColumnMajor = 1 << 6,
  kPrecise = 1 << 7,
  kUniform = 1 << 8,
};

/// The lengths of an array, outermost first. One that is left out is null.
using Lengths = List<const Expr*>;

struct TypeName {
  Name name;
  Span span;
  uint16_t modifiers = 0;
  std::optional<bool> packs_row_major;  ///< By `#pragma pack_matrix`.
  const Decl* definition = nullptr;     ///< Of a struct or an enum that is defined on the spot.
  const TypeName* argument = nullptr;   ///< The first between `<` and `>`.
  List<const Expr*> sizes;              ///< The others.
  Lengths lengths;                      ///< Only where no name follows, as in a cast.

  bool has(Modifier modifier) const { return (modifiers & modifier) != 0; }
};

struct Expr {
  enum class Kind : uint8_t {
    Number,  ///< `name` is its text.
    Bool,    ///< Likewise.
    Name,
    Unary,         ///< `op` is Add, Neg or Not; Eq stands for `!`.
    Prefix,        ///< `++x`, by `op`
    Postfix,       ///< `x++`, by `op`
    Binary,        ///< `op`
    ShortCircuit,  ///< `op` is And or Or.
    Comma,
    Assign,
    Update,  ///< `x += y`, by `op`
    Conditional,
    Cast,        ///< `(type)x`
    Construct,   ///< `type(x, y)`
    SizeOf,      ///< Of `type`, or else of the operand.
    Call,        ///< `name(x, y)`
    MethodCall,  ///< `x.name<type>(y)`
    Member,      ///< `x.name`
    Index,
    Braces,  ///< `{x, y}`
  };

  Kind kind = Kind::Name;
  ir::Op op = ir::Op::Add;
  bool packs_row_major = false;  ///< At a call of a method, by `#pragma pack_matrix`.
  Span span;
  Name name;  ///< Of an operator, its symbol.
  const TypeName* type = nullptr;
  List<const Expr*> operands;
};

/// An arm of an `if` chain, or the statements under one run of `case` labels.
struct Clause {
  List<const Expr*> tests;
  bool is_default = false;
  List<const Stmt*> body;
};

struct Stmt {
  enum class Kind : uint8_t {
    Block,         ///< `body`
    Declarations,  ///< `decls`
    Evaluate,      ///< `value`, unless the statement is empty
    If,            ///< `clauses`, of which the last is the `else`
    Switch,        ///< `value`, `clauses`
    Loop,          ///< `start`, `value`, `step`, `body`
    DoWhile,       ///< `body`, `value`
    Break,
    Continue,
    Return,  ///< `value`
  };

  Kind kind = Kind::Block;
  bool has_continue = false;  ///< Of a loop.
  Span span;                  ///< Of one that holds others, its keyword; of a block, its closing brace.
  const Expr* value = nullptr;
  const Stmt* start = nullptr;
  const Expr* step = nullptr;
  List<const Stmt*> body;
  List<Clause> clauses;
  List<const Decl*> decls;
};

struct Attribute {
  Name name;
  List<const Expr*> arguments;  ///< A string is a Name, with its quotes.
  Span span;
};

/// What may follow a declarator after colons.
struct Annotations {
  Name semantic;
  Name slot;  ///< `register(t0, space1)`
  Name space;
  Name row;  ///< `packoffset(c1.y)`
  Name component;
};

struct Decl {
  enum class Kind : uint8_t {
    Variable,  ///< Also a parameter, a member or an enumerator.
    Function,  ///< `members` are its parameters.
    Typedef,
    Struct,
    Enum,  ///< `type` is the underlying one, if it is given.
    ScopedEnum,
    Namespace,
    ConstantBuffer,
  };

  Kind kind = Kind::Variable;
  uint32_t id = 0;   ///< Dense, and in the order of the source.
  uint32_t end = 0;  ///< The first id that is declared after this one has ended.
  Name name;
  const TypeName* type = nullptr;
  Lengths lengths;
  const Expr* value = nullptr;
  const Stmt* body = nullptr;
  List<const Decl*> members;
  List<Attribute> attributes;
  const Annotations* annotations = nullptr;  ///< Never null.
};

/// The id of the constant buffer that holds the loose globals.
constexpr uint32_t kGlobalsId = 0;

struct Unit {
  Arena arena;
  List<const Decl*> decls;
  uint32_t decl_count = kGlobalsId + 1;
};

}  // namespace lanework::hlsl::ast

// The syntax tree. Names are not yet resolved. A left-associative chain such as `a + b + c` can be
// arbitrarily deep, so code that walks it must iterate, not recurse, down the first operands.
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
struct TypeName;

/// One of the two is set.
struct TemplateArgument {
  const TypeName* type = nullptr;
  const Expr* value = nullptr;
};

struct Name {
  std::string_view text;
  Span span;
  const Name* scope = nullptr;  ///< The qualifier before `::`. Its text is empty for the global scope.
  const List<TemplateArgument>* arguments = nullptr;  ///< Null unless `<` follows.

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
  kCoherent = 1 << 9,
  kUnorm = 1 << 10,
  kSnorm = 1 << 11,
};

/// The dimensions of an array, outermost first. An omitted dimension is null.
using Lengths = List<const Expr*>;

struct TypeName {
  Name name;
  Span span;
  uint16_t modifiers = 0;
  std::optional<bool> packs_row_major;  ///< The `#pragma pack_matrix` in effect, if any.
  const Decl* definition = nullptr;     ///< The struct or enum, if it is defined inline here.
  Lengths lengths;                      ///< Array dimensions; only where no name follows, as in a cast.

  bool has(Modifier modifier) const { return (modifiers & modifier) != 0; }
};

struct Expr {
  enum class Kind : uint8_t {
    Number,  ///< `name` is its text.
    Bool,    ///< `name` is its text.
    Name,
    Unary,         ///< `op` is Add, Neg or Not; Eq stands for `!`.
    Prefix,        ///< `++x` or `--x`; `op` is Add or Sub.
    Postfix,       ///< `x++` or `x--`; `op` is Add or Sub.
    Binary,        ///< `op`
    ShortCircuit,  ///< `op` is And or Or.
    Comma,
    Assign,
    Update,  ///< A compound assignment such as `x += y`, with the operator in `op`.
    Conditional,
    Cast,        ///< `(type)x`
    Construct,   ///< `type(x, y)`
    SizeOf,      ///< `sizeof(type)`, or the size of the operand if `type` is null.
    Call,        ///< `name(x, y)`
    MethodCall,  ///< `x.name(y)`
    Member,      ///< `x.name`
    Index,
    Braces,  ///< `{x, y}`
    String,
    Declaration,  ///< `decl`, as the condition of a statement.
  };

  Kind kind = Kind::Name;
  ir::Op op = ir::Op::Add;
  bool packs_row_major = false;  ///< For a method call, the `#pragma pack_matrix` in effect.
  Span span;
  Name name;  ///< For an operator, its symbol.
  const TypeName* type = nullptr;
  const Decl* decl = nullptr;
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
    Discard,
  };

  Kind kind = Kind::Block;
  bool has_continue = false;  ///< Whether a `continue` targets this loop.
  Span span;                  ///< For control flow, only the keyword; for a block, the closing brace.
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

/// What follows the colons of a declarator.
struct Annotations {
  Name semantic;
  Name slot;  ///< `register(t0, space1)`
  Name space;
  Name row;  ///< `packoffset(c1.y)`
  Name component;
  const Expr* width = nullptr;  ///< That of a bit-field.
};

struct Decl {
  enum class Kind : uint8_t {
    Variable,  ///< Also a parameter, a member or an enumerator.
    Function,  ///< `members` are its parameters.
    Typedef,
    TypeParameter,  ///< Of a template; `type` is its default, if it has one.
    Struct,
    Enum,  ///< `type` is the underlying one, if it is given.
    ScopedEnum,
    Namespace,
    ConstantBuffer,
    Using,        ///< `using name`, of a namespace or of one of its members.
    Assertion,    ///< `value`
    Unsupported,  ///< A `union` or a `tbuffer`, whose keyword is the name of `type`.
  };

  Kind kind = Kind::Variable;
  bool is_defined = true;  ///< False for a struct that is only announced.
  uint32_t id = 0;         ///< Declarations are numbered consecutively in source order.
  uint32_t end = 0;        ///< One past the last id that is nested in this declaration.
  Name name;
  const TypeName* type = nullptr;
  Lengths lengths;
  const Expr* value = nullptr;
  const Stmt* body = nullptr;
  List<const Decl*> members;
  List<const TypeName*> bases;
  /// Set for a template. It is empty for an explicit specialisation.
  std::optional<List<const Decl*>> template_parameters;
  List<Attribute> attributes;
  const Annotations* annotations = nullptr;  ///< Never null.
};

/// The id of `$Globals`, the implicit constant buffer for uniforms declared outside any `cbuffer`.
constexpr uint32_t kGlobalsId = 0;
/// An id that stands for the use of any buffer's counter.
constexpr uint32_t kCountersId = 1;
/// The name of every conversion operator.
constexpr std::string_view kConversion = "operator cast";

struct Unit {
  Arena arena;
  List<const Decl*> decls;
  uint32_t decl_count = kCountersId + 1;
};

}  // namespace lanework::hlsl::ast

// The syntax tree. `parse` builds it and `bind` resolves its names; after that it is immutable.
//
// Its depth is bounded, except that a left-associative chain such as `a + b + c + ...` can be arbitrarily
// deep. Code that walks expressions must iterate, not recurse, down the left operands of binary operators.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/source.h"
#include "front/wgsl/lexer.h"

namespace lanework::wgsl::ast {

struct Decl;
struct Stmt;

/// An expression, a type or an enumerant. Only name resolution can distinguish them.
struct Expr {
  enum class Kind : uint8_t {
    Literal,
    Name,    ///< Its operands are its template arguments.
    Call,    ///< (a Name, arguments)
    Index,   ///< (base, index)
    Member,  ///< (base)
    Unary,
    Binary,
  };

  Kind kind = Kind::Literal;
  Tok token = Tok::End;  ///< The operator, or the kind of literal.
  uint16_t height = 0;   ///< The nesting depth of its operands, not counting binary operators.
  Span span;
  Span word;                   ///< The name, the member or the operator.
  const Decl* decl = nullptr;  ///< The declaration that a name resolves to; null if it is predeclared.
  List<Expr*> operands;
};

struct Attribute {
  enum class Kind : uint8_t {
    Align,
    Binding,
    BlendSrc,
    Builtin,
    Compute,
    Diagnostic,
    Fragment,
    Group,
    Id,
    Interpolate,
    Invariant,
    Location,
    MustUse,
    Size,
    Vertex,
    WorkgroupSize,
  };

  Kind kind = Kind::Align;
  Span span;
  List<Expr*> arguments;
  /// Arguments that are context-dependent names rather than expressions. For `diagnostic`, these are the
  /// severity and the one or two parts of the rule's name.
  std::array<Span, 3> words{};
};

using Attributes = List<Attribute>;

std::string_view name_of(Attribute::Kind kind);

struct Block {
  Span span;
  Attributes attributes;
  List<Stmt*> statements;
};

/// An arm of an `if`, which has one test (none for `else`), or of a `switch`, where a null test is `default`.
struct Clause {
  Span span;
  List<Expr*> tests;
  Block* body = nullptr;
};

struct Stmt {
  enum class Kind : uint8_t {
    Declare,    ///< decl
    Assign,     ///< target (null for `_`), token (`=`, or the operator of a compound assignment), value
    Increment,  ///< target, token (`+` or `-`)
    Call,       ///< value
    Block,      ///< body
    If,         ///< clauses
    Switch,     ///< value, body (for its attributes), clauses
    Loop,       ///< body, continuing
    For,        ///< first, value, update, body; also a `while`
    Break,
    BreakIf,  ///< value
    Continue,
    Return,  ///< value
    Discard,
  };

  Kind kind = Kind::Block;
  Tok token = Tok::End;
  Span span;  ///< Only the keyword, if the statement has a body.
  Attributes attributes;
  Decl* decl = nullptr;
  Expr* target = nullptr;
  Expr* value = nullptr;
  List<Clause> clauses;
  Block* body = nullptr;
  Block* continuing = nullptr;
  Stmt* first = nullptr;
  Stmt* update = nullptr;
};

/// A reference to a module-scope declaration.
struct Use {
  const Decl* decl = nullptr;
  Span span;
};

struct Decl {
  enum class Kind : uint8_t {
    Var,
    Let,
    Const,
    Override,
    Parameter,
    Member,
    Alias,
    Struct,
    Function,
    Assertion
  };

  Kind kind = Kind::Var;
  bool global = false;
  uint32_t id = 0;  ///< Declarations are numbered consecutively within the module.
  std::string_view name;
  Span span;  ///< The span of the name.
  Attributes attributes;
  List<Expr*> qualifiers;  ///< The address space and access mode of a variable.
  Expr* type = nullptr;    ///< For a function, the return type.
  Expr* value = nullptr;
  List<Decl*> parts;  ///< Members or parameters.
  Attributes result_attributes;
  Block* body = nullptr;
  List<Use> uses;  ///< For a global: its first reference to each other global.
};

enum class Extension : uint8_t { F16, ClipDistances, DualSourceBlending, Subgroups, PrimitiveIndex };

std::string_view name_of(Extension extension);

struct Module {
  explicit Module(const Source& text) : source(text) {}

  bool enables(Extension extension) const { return (extensions >> int(extension) & 1) != 0; }

  const Source& source;
  Arena arena;
  uint32_t extensions = 0;
  std::vector<Attribute> diagnostics;  ///< The `diagnostic` directives.
  std::vector<Decl*> globals;          ///< In source order.
  std::vector<const Decl*> ordered;    ///< The globals in topological order, dependencies first.
  uint32_t decl_count = 0;
};

}  // namespace lanework::wgsl::ast

// The syntax tree. `parse` builds it and `bind` ties its names to their declarations; after that it never
// changes.
//
// Its depth is bounded, with one exception: `a + b + c + ...` leans to the left without limit. Whatever walks
// expressions goes down the left operands of binary operators in a loop.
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

/// Also a type or an enumerant, which only name resolution tells from a value.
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
  uint16_t height = 0;   ///< How deeply its operands nest, binary operators aside.
  Span span;
  Span word;                   ///< The name, the member or the operator.
  const Decl* decl = nullptr;  ///< What a name means; null if it is predeclared.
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
  /// Arguments that are words rather than expressions. Of a diagnostic: the severity, and the rule's one or
  /// two.
  std::array<Span, 3> words{};
};

using Attributes = List<Attribute>;

std::string_view name_of(Attribute::Kind kind);

struct Block {
  Span span;
  Attributes attributes;
  List<Stmt*> statements;
};

/// An arm of an `if`, with one test or none; or of a `switch`, where a null test is `default`.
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
  Span span;  ///< Of a statement with a body, just its keyword.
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

/// A mention of a module-scope declaration.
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
  uint32_t id = 0;  ///< Dense in the module.
  std::string_view name;
  Span span;  ///< Of the name.
  Attributes attributes;
  List<Expr*> qualifiers;  ///< The address space and access mode of a variable.
  Expr* type = nullptr;    ///< Also a function's result.
  Expr* value = nullptr;
  List<Decl*> parts;  ///< Members or parameters.
  Attributes result_attributes;
  Block* body = nullptr;
  List<Use> uses;  ///< Of a global: the first mention of each other global in it.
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
  std::vector<Decl*> globals;          ///< As written.
  std::vector<const Decl*> ordered;    ///< The globals, each after all that it uses.
  uint32_t decl_count = 0;
};

}  // namespace lanework::wgsl::ast

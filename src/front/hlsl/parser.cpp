#include "front/hlsl/parser.h"

#include <utility>

#include "front/hlsl/expression_parser.h"
#include "front/hlsl/predeclared.h"

namespace lanework::hlsl {
namespace {

using ast::Decl;
using ast::Expr;
using ast::Stmt;
using Decls = std::vector<const Decl*>;
using Attributes = List<ast::Attribute>;

constexpr ast::Annotations kNoAnnotations;

class Parser : ExpressionParser {
 public:
  Parser(std::vector<Token> tokens, ast::Unit& unit)
      : ExpressionParser(std::move(tokens), unit.arena), unit_(unit) {}

  void run() {
    Decls decls;
    while (!at_end()) declaration(decls, attributes());
    unit_.decls = arena_.list(decls);
  }

 private:
  // Declarations.

  /// A declaration takes the template parameters that have just been read, if any.
  Decl begin(Decl::Kind kind, const ast::Name& name) {
    Decl decl{.kind = kind,
              .id = unit_.decl_count++,
              .name = name,
              .template_parameters = std::exchange(template_parameters_, std::nullopt),
              .annotations = &kNoAnnotations};
    note(decl);
    return decl;
  }

  void note(const Decl& decl) {
    if (!decl.name || decl.kind == Decl::Kind::ConstantBuffer || decl.name.scope) return;
    const bool is_type = (decl.kind >= Decl::Kind::Typedef && decl.kind <= Decl::Kind::ScopedEnum) ||
                         decl.kind == Decl::Kind::Unsupported;
    const bool overloads_template =
        decl.kind == Decl::Kind::Function && meaning_of(decl.name.text) == kTemplate;
    note_declared(decl.name.text,
                  (is_type ? kType : 0) | (decl.template_parameters || overloads_template ? kTemplate : 0));
  }

  const Decl* finish(Decl& decl) {
    decl.end = unit_.decl_count;
    return arena_.make(decl);
  }

  /// One declaration may declare several things, as `struct S {...} a, b;` does.
  void declaration(Decls& decls, Attributes given, bool is_member = false) {
    if (accept(";")) return;
    if (at("layout") && peek(1).text == "(") throw not_hlsl(peek().span);
    if (at("template")) return template_declaration(decls, given);
    if (at("namespace") || at("cbuffer") || at("tbuffer") || at("union"))
      return decls.push_back(container(given));
    if (at("using")) return decls.push_back(alias());
    if (at("static_assert") || at("_Static_assert")) return decls.push_back(assertion());
    if (at("operator")) return decls.push_back(conversion(given));
    const bool is_typedef = accept("typedef");
    const ast::TypeName* type = arena_.make(specifier(decls));
    if (type->definition && accept(";")) return;
    do {
      const bool is_padding = at(":") && is_member && !is_typedef;
      const ast::Name declared = is_padding ? ast::Name{"", type->span} : qualified_name("a name to declare");
      if (at("(") && !is_typedef) return decls.push_back(function(type, declared, given));
      Decl decl = declarator(is_typedef ? Decl::Kind::Typedef : Decl::Kind::Variable, type, declared);
      decl.attributes = given;
      decls.push_back(finish(decl));
    } while (accept(","));
    expect(";", "after the declaration");
  }

  void template_declaration(Decls& decls, Attributes given) {
    const Nested nested(declaration_depth_, peek().span, "declarations");
    const Span keyword = take().span;
    if (in_function_) throw Fault(keyword, "a template cannot be declared inside a function");
    if (template_parameters_)
      throw unsupported(keyword, "a template's own templates that are defined outside it");
    if (!at("<")) {  // An explicit instantiation, which changes nothing.
      while (!at_end() && !at(";") && !at("{")) take();
      expect(";", "after the declaration");
      return;
    }
    const size_t first = decls.size();
    {
      const NameScope scope(*this);
      const ast::Name opening = take();
      Decls parameters;
      while (!at(">") && (parameters.empty() || accept(","))) parameters.push_back(template_parameter());
      close_template(opening);
      const Attributes later = attributes();
      template_parameters_ = arena_.list(parameters);
      declaration(decls, later.empty() ? given : later);
    }
    if (std::exchange(template_parameters_, std::nullopt))
      throw Fault(keyword, "this template declares nothing");
    for (const Decl* decl : std::span(decls).subspan(first)) note(*decl);
  }

  const Decl* template_parameter() {
    const bool is_type = (at("typename") || at("class")) && peek(2).text != "::" && peek(2).text != "<";
    if (is_type) take();
    const ast::TypeName* type = is_type ? nullptr : arena_.make(type_name(modifiers()));
    Decl decl = begin(is_type ? Decl::Kind::TypeParameter : Decl::Kind::Variable,
                      at_name() ? take() : ast::Name{"", peek().span});
    decl.type = type;
    if (!accept("=")) return finish(decl);
    if (is_type) {
      decl.type = abstract_type();
    } else {
      decl.value = template_value();
    }
    return finish(decl);
  }

  const Decl* assertion() {
    Decl decl = begin(Decl::Kind::Assertion, {"", take().span});
    const ast::Name opening{"(", expect("(", "and a condition")};
    decl.value = assignment();
    if (accept(",")) assignment();
    close(")", opening);
    expect(";", "after the assertion");
    return finish(decl);
  }

  const Decl* conversion(Attributes given) {
    const Span keyword = take().span;
    const ast::TypeName* result = arena_.make(type_name(modifiers()));
    if (!at("(")) throw expected("'(' after the type of a conversion");
    return function(result, {ast::kConversion, since(keyword)}, given);
  }

  ast::TypeName specifier(Decls& decls) {
    const uint16_t before = modifiers();
    if (at_tag() && !(at_name(1) && at_name(1 + name_length(1)))) {
      const Span start = peek().span;
      const Decl* definition = decls.emplace_back(at("enum") ? enumeration() : structure());
      return {.name = definition->name, .span = start, .modifiers = before, .definition = definition};
    }
    return type_name(before);
  }

  Decl declarator(Decl::Kind kind, const ast::TypeName* type, const ast::Name& declared) {
    Decl decl = begin(kind, declared);
    decl.type = type;
    decl.lengths = lengths();
    decl.annotations = annotations();
    const PredeclaredType* known = find_predeclared_type(type->name.text);
    if (known && known->kind == PredeclaredType::Kind::Sampler && at("{")) skip_sampler_state();
    if (kind == Decl::Kind::Variable && accept("=")) decl.value = initializer();
    return decl;
  }

  /// The settings in braces are for the effects framework, and DXC ignores them too.
  void skip_sampler_state() {
    const ast::Name opening = take();
    while (!at("}") && !at_end()) take();
    close("}", opening);
  }

  const ast::Annotations* annotations() {
    if (!at(":")) return &kNoAnnotations;
    ast::Annotations found;
    while (accept(":")) {
      if (accept("register")) {
        const ast::Name opening{"(", expect("(", "after 'register'")};
        if (peek().text.find('_') != std::string_view::npos &&
            peek(1).text == ",") {  // A profile, such as cs_5_0.
          take();
          take();
        }
        const ast::Name first = name("a register, such as 'u0'");
        (first.text.starts_with("space") ? found.space : found.slot) = first;
        if (!found.space && accept(",")) found.space = name("a space, such as 'space1'");
        close(")", opening);
      } else if (accept("packoffset")) {
        const ast::Name opening{"(", expect("(", "after 'packoffset'")};
        found.row = name("a row, such as 'c0'");
        if (accept(".")) found.component = name("a component");
        close(")", opening);
      } else if ((at("read") || at("write")) && peek(1).text == "(") {  // Of a ray's payload.
        while (!at_end() && take().text != ")") {
        }
      } else if (!at_name() || at_operator(1) || peek(1).text == "::" || peek(1).text == "(") {
        found.width = template_value();
      } else {
        found.semantic = name("a semantic, 'register' or 'packoffset'");
      }
    }
    return arena_.make(found);
  }

  const Decl* function(const ast::TypeName* result, const ast::Name& declared, Attributes given) {
    if (in_function_) throw expected("'=' or ';'").note("functions cannot nest");
    Decl decl = begin(Decl::Kind::Function, declared);
    decl.type = result;
    decl.attributes = given;
    const NameScope scope(*this);
    const ast::Name opening = take();
    if (at("void") && peek(1).text == ")") take();
    Decls parameters;
    while (!at(")") && (parameters.empty() || accept(","))) {
      attributes();
      const ast::TypeName* type = arena_.make(type_name(modifiers()));
      const bool is_named = peek().kind == TokenKind::Identifier;
      Decl parameter = declarator(Decl::Kind::Variable, type,
                                  is_named ? name("the name of a parameter") : ast::Name{"", type->span});
      parameters.push_back(finish(parameter));
    }
    close(")", opening);
    decl.members = arena_.list(parameters);
    decl.lengths = lengths();
    accept("const");
    decl.annotations = annotations();
    in_function_ = true;
    if (!accept(";")) decl.body = block("or ';' after the parameters");
    in_function_ = false;
    return finish(decl);
  }

  List<const Decl*> members(std::string_view where, bool of_struct = false) {
    const Nested nested(declaration_depth_, peek().span, "declarations");
    const ast::Name opening{"{", expect("{", where)};
    Decls decls;
    while (!at("}") && !at_end()) declaration(decls, attributes(), of_struct);
    close("}", opening);
    return arena_.list(decls);
  }

  const Decl* container(Attributes given) {
    const ast::Name keyword = take();
    Decl decl = keyword.text == "namespace" ? begin(Decl::Kind::Namespace, tag(keyword.span))
                : keyword.text == "cbuffer"
                    ? begin(Decl::Kind::ConstantBuffer, name("the name of a constant buffer"))
                    : begin(Decl::Kind::Unsupported, tag(keyword.span));
    if (decl.kind == Decl::Kind::Unsupported) decl.type = arena_.make(ast::TypeName{keyword, keyword.span});
    decl.attributes = given;
    decl.annotations = annotations();
    decl.members = members("after the name");
    return finish(decl);
  }

  const Decl* alias() {
    take();
    if (peek(1).text != "=") {
      accept("namespace");
      Decl decl = begin(Decl::Kind::Using, {});
      decl.name = qualified_name("a name");
      expect(";", "after the declaration");
      return finish(decl);
    }
    Decl decl = begin(Decl::Kind::Typedef, name("the name of a type"));
    take();
    decl.type = arena_.make(type_name(modifiers()));
    decl.lengths = lengths();
    expect(";", "after the declaration");
    return finish(decl);
  }

  ast::Name tag(Span keyword) {
    return at("{") || at(":") ? ast::Name{"", keyword} : qualified_name("a name or '{'");
  }

  const Decl* structure() {
    const Span keyword = take().span;
    attributes();
    Decl decl = begin(Decl::Kind::Struct, tag(keyword));
    std::vector<const ast::TypeName*> bases;
    while (accept(bases.empty() ? ":" : ",")) {
      accept("public");
      bases.push_back(arena_.make(type_name(0)));
    }
    decl.bases = arena_.list(bases);
    decl.is_defined = !at(";");
    if (!decl.is_defined) return finish(decl);
    const NameScope scope(*this);
    decl.members = members("to start the members", /*of_struct=*/true);
    // Diagnose a missing `;` here, or the next declaration's type would be parsed as a variable's name.
    if (!at(";") && (!at_name() || name_length(1) != 0 || peek(1).text == "<"))
      expect(";", "after the struct");
    return finish(decl);
  }

  const Decl* enumeration() {
    const Span keyword = take().span;
    const bool is_scoped = accept("class") || accept("struct");
    Decl decl = begin(is_scoped ? Decl::Kind::ScopedEnum : Decl::Kind::Enum, tag(keyword));
    if (accept(":")) decl.type = arena_.make(type_name(0));
    const ast::Name opening{"{", expect("{", "to start the enumerators")};
    Decls enumerators;
    while (!at("}")) {
      Decl enumerator{
          .id = unit_.decl_count++, .name = name("an enumerator"), .annotations = &kNoAnnotations};
      if (accept("=")) enumerator.value = assignment();
      enumerators.push_back(finish(enumerator));
      if (!accept(",")) break;
    }
    close("}", opening);
    decl.members = arena_.list(enumerators);
    return finish(decl);
  }

  Attributes attributes() {
    std::vector<ast::Attribute> all;
    while (at("[")) {
      const ast::Name opening = take();
      const bool is_double = accept("[");
      do {
        all.push_back(attribute());
      } while (accept(","));
      if (is_double) close("]", opening);
      close("]", opening);
    }
    return arena_.list(all);
  }

  ast::Attribute attribute() {
    const ast::Name called = qualified_name("an attribute");
    std::vector<const Expr*> arguments;
    if (at("(")) {
      const ast::Name opening = take();
      while (!at(")") && (arguments.empty() || accept(","))) {
        const Span start = peek().span;
        arguments.push_back(peek().kind == TokenKind::String
                                ? arena_.make(Expr{.span = start, .name = take()})
                                : assignment());
        while (peek().kind == TokenKind::String) take();
      }
      close(")", opening);
    }
    return {called, arena_.list(arguments), since(called.span)};
  }

  // Statements.

  const Stmt* block(std::string_view where) {
    const ast::Name opening{"{", expect("{", where)};
    const NameScope scope(*this);
    std::vector<const Stmt*> body;
    while (!at("}") && !at_end()) body.push_back(statement());
    return arena_.make(Stmt{.span = close("}", opening), .body = arena_.list(body)});
  }

  /// Parses the body of an `if` or a loop.
  List<const Stmt*> substatement() {
    const Nested nested(statement_depth_, peek().span, "statements");
    if (at("{")) return block("")->body;
    const NameScope scope(*this);
    return arena_.list({statement()});
  }

  const Stmt* statement() {
    attributes();  // Ignore hints such as [unroll] and [branch]; the passes make their own choices.
    if (at("goto")) throw unsupported(peek().span, "'goto' statements");
    if (at("{")) {
      const Nested nested(statement_depth_, peek().span, "statements");
      return block("");
    }
    if (at("if")) return if_chain();
    if (at("switch")) return switch_statement();
    if (at("for") || at("while") || at("do")) return loop();
    if (at("break") || at("continue") || at("return") || at("discard")) return jump();
    if (at("case") || at("default"))
      throw Fault(peek().span, "'{}' must stand directly inside a 'switch'", peek().text);
    if (at("else")) throw Fault(peek().span, "this 'else' follows no 'if'");
    return simple_statement();
  }

  bool at_declaration() const {
    for (const std::string_view keyword : {"struct", "class", "enum", "typedef", "using", "unsigned", "union",
                                           "template", "static_assert", "_Static_assert"}) {
      if (at(keyword)) return true;
    }
    const size_t length = name_length();
    if (length == 0) return false;
    // Two names in a row are a declaration even if the first is not a known type, since it may be misspelt.
    return at_modifier() || (at_type() ? peek(length).text != "(" : at_name(length));
  }

  const Stmt* simple_statement() {
    const Span start = peek().span;
    if (at_declaration()) {
      Decls decls;
      declaration(decls, {});
      return arena_.make(
          Stmt{.kind = Stmt::Kind::Declarations, .span = since(start), .decls = arena_.list(decls)});
    }
    const Expr* value = at(";") ? nullptr : expression();
    expect(";", "after the statement");
    return arena_.make(Stmt{.kind = Stmt::Kind::Evaluate, .span = since(start), .value = value});
  }

  const Expr* condition(std::string_view keyword) {
    const ast::Name opening{"(", expect("(", fmt::format("after '{}'", keyword))};
    const Expr* test = at_declaration() ? declared_condition() : expression();
    close(")", opening);
    return test;
  }

  const Expr* declared_condition() {
    const ast::TypeName* type = arena_.make(type_name(modifiers()));
    Decl decl = declarator(Decl::Kind::Variable, type, name("a name to declare"));
    if (!decl.value) throw expected("'=' and the value of the condition");
    return arena_.make(
        Expr{.kind = Expr::Kind::Declaration, .span = since(type->span), .decl = finish(decl)});
  }

  const Stmt* if_chain() {
    const Span keyword = peek().span;
    const NameScope scope(*this);
    std::vector<ast::Clause> clauses;
    bool has_else = true;
    for (; has_else && accept("if"); has_else = accept("else")) {
      const Expr* test = condition("if");
      clauses.push_back({.tests = arena_.list({test}), .body = substatement()});
    }
    clauses.push_back({.is_default = true, .body = has_else ? substatement() : List<const Stmt*>()});
    return arena_.make(Stmt{.kind = Stmt::Kind::If, .span = keyword, .clauses = arena_.list(clauses)});
  }

  const Stmt* switch_statement() {
    const NameScope scope(*this);
    Stmt stmt{.kind = Stmt::Kind::Switch, .span = take().span, .value = condition("switch")};
    const Nested nested(statement_depth_, stmt.span, "statements");
    const ast::Name opening{"{", expect("{", "to start the cases")};
    std::vector<ast::Clause> clauses;
    for (Span first_default; !at("}") && !at_end();) clauses.push_back(clause(first_default));
    close("}", opening);
    stmt.clauses = arena_.list(clauses);
    return arena_.make(stmt);
  }

  ast::Clause clause(Span& first_default) {
    const auto at_label = [&] { return at("case") || at("default"); };
    if (!at_label()) throw expected("'case' or 'default'");
    ast::Clause made;
    std::vector<const Expr*> tests;
    while (at_label()) {
      const ast::Name keyword = take();
      if (keyword.text == "case") {
        tests.push_back(assignment());
      } else if (const Span other = std::exchange(first_default, keyword.span); other.known()) {
        throw Fault(keyword.span, "a 'switch' can have only one 'default'").label(other, "the other is here");
      }
      made.is_default |= keyword.text == "default";
      expect(":", "after the label");
    }
    std::vector<const Stmt*> body;
    while (!at_label() && !at("}") && !at_end()) body.push_back(statement());
    made.tests = arena_.list(tests);
    made.body = arena_.list(body);
    return made;
  }

  const Stmt* loop() {
    const NameScope scope(*this);
    const ast::Name keyword = take();
    Stmt stmt{.kind = keyword.text == "do" ? Stmt::Kind::DoWhile : Stmt::Kind::Loop, .span = keyword.span};
    if (keyword.text == "while") stmt.value = condition("while");
    if (keyword.text == "for") for_header(stmt);
    const bool outer_continues = std::exchange(has_continue_, false);
    stmt.body = substatement();
    stmt.has_continue = std::exchange(has_continue_, outer_continues);
    if (keyword.text == "do") {
      expect("while", "after the body of a 'do'");
      stmt.value = condition("while");
      expect(";", "after the statement");
    }
    return arena_.make(stmt);
  }

  void for_header(Stmt& stmt) {
    const ast::Name opening{"(", expect("(", "after 'for'")};
    stmt.start = simple_statement();
    if (!at(";")) stmt.value = expression();
    expect(";", "after the condition");
    if (!at(")")) stmt.step = expression();
    close(")", opening);
  }

  const Stmt* jump() {
    const ast::Name keyword = take();
    Stmt stmt{.kind = keyword.text == "break"      ? Stmt::Kind::Break
                      : keyword.text == "continue" ? Stmt::Kind::Continue
                      : keyword.text == "discard"  ? Stmt::Kind::Discard
                                                   : Stmt::Kind::Return};
    has_continue_ |= stmt.kind == Stmt::Kind::Continue;
    if (stmt.kind == Stmt::Kind::Return && !at(";")) stmt.value = expression();
    stmt.span = since(keyword.span);
    expect(";", "after the statement");
    return arena_.make(stmt);
  }

  ast::Unit& unit_;
  std::optional<List<const Decl*>> template_parameters_;
  uint32_t statement_depth_ = 0;
  uint32_t declaration_depth_ = 0;
  bool in_function_ = false;
  bool has_continue_ = false;  ///< Whether a `continue` has been seen in the innermost loop.
};

}  // namespace

void parse(std::vector<Token> tokens, ast::Unit& unit) { Parser(std::move(tokens), unit).run(); }

}  // namespace lanework::hlsl

#include "front/wgsl/parser.h"

#include <algorithm>

#include "front/wgsl/expression_parser.h"
#include "front/wgsl/predeclared.h"

namespace lanework::wgsl {
namespace {

using ast::Attribute;
using ast::Block;
using ast::Clause;
using ast::Decl;
using ast::Expr;
using ast::Stmt;

struct AttributeSyntax {
  std::string_view name;
  uint8_t fewest = 0;
  uint8_t most = 0;
  bool takes_words = false;
};

/// In the order of Attribute::Kind.
constexpr AttributeSyntax kAttributes[] = {
    {"align", 1, 1},     {"binding", 1, 1},
    {"blend_src", 1, 1}, {"builtin", 1, 2, true},
    {"compute"},         {"diagnostic", 2, 2, true},
    {"fragment"},        {"group", 1, 1},
    {"id", 1, 1},        {"interpolate", 1, 2, true},
    {"invariant"},       {"location", 1, 1},
    {"must_use"},        {"size", 1, 1},
    {"vertex"},          {"workgroup_size", 1, 3},
};

/// In the order of ast::Extension.
constexpr std::string_view kExtensions[] = {"f16", "clip_distances", "dual_source_blending", "subgroups",
                                            "primitive_index"};

/// These are always on; `requires` only asks whether they exist.
constexpr std::string_view kLanguageFeatures[] = {
    "fragment_depth",
    "linear_indexing",
    "packed_4x8_integer_dot_product",
    "pointer_composite_access",
    "readonly_and_readwrite_storage_textures",
    "subgroup_id",
    "subgroup_uniformity",
    "swizzle_assignment",
    "texture_and_sampler_let",
    "texture_formats_tier1",
    "uniform_buffer_standard_layout",
    "unrestricted_pointer_parameters",
};

constexpr std::string_view kUnsupportedFeatures[] = {"atomic_vec2u_min_max", "buffer_view",
                                                     "immediate_address_space", "subgroup_size_control"};

class Parser : ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  void run(const std::optional<Extensions>& extensions) {
    for (size_t i = 0; extensions && i < std::size(kExtensions); ++i)
      module_.extensions |= std::ranges::count(extensions->implied, kExtensions[i]) << i;
    while (at_directive())
      directive(extensions ? std::span(extensions->offered) : std::span<const std::string_view>(kExtensions));
    while (!at(Tok::End)) {
      if (accept(Tok::Semicolon)) continue;
      Decl* decl = global();
      decl->global = true;
      module_.globals.push_back(decl);
    }
  }

 private:
  // Directives and attributes.

  bool at_directive() const { return at(Tok::Enable) || at(Tok::Requires) || at(Tok::Diagnostic); }

  void directive(std::span<const std::string_view> offered) {
    const Token keyword = take();
    if (keyword.kind == Tok::Diagnostic) {
      module_.diagnostics.push_back(diagnostic_control(keyword.span));
    } else {
      do {
        if (keyword.kind == Tok::Enable) {
          const Span span = peek().span;
          module_.extensions |= 1U << feature(kExtensions, "extension");
          if (std::ranges::count(offered, text(span)) == 0)
            throw Fault(span, "the extension '{}' needs a feature that the device was not asked for",
                        text(span));
        } else {
          feature(kLanguageFeatures, "language feature");
        }
      } while (accept(Tok::Comma) && !at(Tok::Semicolon));
    }
    expect(Tok::Semicolon, "after the directive");
  }

  size_t feature(std::span<const std::string_view> known, std::string_view what) {
    const Span span = expect_name(fmt::format("the name of the {}", what));
    const std::string_view word = text(span);
    if (std::ranges::count(kUnsupportedFeatures, word) != 0) throw unsupported(span, word);
    const auto found = std::ranges::find(known, word);
    if (found == known.end())
      throw Fault(span, "unknown {} '{}'", what, word).offer(word, {known.begin(), known.end()});
    return found - known.begin();
  }

  Attribute diagnostic_control(Span start) {
    Attribute control{.kind = Attribute::Kind::Diagnostic};
    const Span opening = expect(Tok::LeftParen, "after 'diagnostic'");
    control.words[0] = expect_name("a severity");
    expect(Tok::Comma, "after the severity");
    control.words[1] = expect_name("the name of a rule");
    if (accept(Tok::Period)) control.words[2] = expect_name("the name of a rule");
    accept(Tok::Comma);
    close(Tok::RightParen, opening);
    control.span = since(start);
    return control;
  }

  ast::Attributes attributes() {
    std::vector<Attribute> list;
    while (at(Tok::At)) list.push_back(attribute());
    return module_.arena.list(list);
  }

  Attribute attribute() {
    const Span start = take().span;
    if (accept(Tok::Diagnostic)) return diagnostic_control(start);
    if (at(Tok::Const)) throw Fault(peek().span, "only built-in functions can be '@const'");
    const AttributeSyntax& syntax = attribute_syntax(expect_name("an attribute's name after '@'"));
    Attribute result{.kind = Attribute::Kind(&syntax - kAttributes)};
    size_t count = 0;
    if (syntax.most == 0) {
      if (at(Tok::LeftParen)) throw Fault(peek().span, "'@{}' takes no arguments", syntax.name);
    } else if (syntax.takes_words) {
      separated(Tok::RightParen, expect(Tok::LeftParen, "and arguments"),
                [&] { result.words[std::min(count++, result.words.size() - 1)] = expect_name("a name"); });
    } else {
      std::vector<Expr*> list;
      arguments(list);
      result.arguments = module_.arena.list(list);
      count = list.size();
    }
    result.span = since(start);
    if (count < syntax.fewest || count > syntax.most) {
      const std::string range = syntax.fewest == syntax.most ? "" : fmt::format("{} to ", syntax.fewest);
      throw Fault(result.span, "'@{}' takes {}{}, not {}", syntax.name, range,
                  counted(syntax.most, "argument"), count);
    }
    return result;
  }

  const AttributeSyntax& attribute_syntax(Span span) const {
    const std::string_view word = text(span);
    const auto* found = std::ranges::find(kAttributes, word, &AttributeSyntax::name);
    if (found != std::end(kAttributes)) return *found;
    if (word == "subgroup_size") throw unsupported(span, "subgroup_size_control");
    Names known;
    for (const AttributeSyntax& syntax : kAttributes) known.push_back(syntax.name);
    throw Fault(span, "unknown attribute '{}'", word).suggest(word, known);
  }

  // Declarations.

  Decl* declare(Decl::Kind kind, Span span, ast::Attributes attributes = {}) {
    return module_.arena.make(Decl{.kind = kind,
                                   .id = module_.decl_count++,
                                   .name = text(span),
                                   .span = span,
                                   .attributes = attributes});
  }

  Decl* global() {
    const ast::Attributes leading = attributes();
    Decl* decl = nullptr;
    switch (peek().kind) {
      case Tok::Fn: return function(leading);
      case Tok::Struct: return structure(leading);
      case Tok::Alias: decl = alias(); break;
      case Tok::Var:
      case Tok::Const:
      case Tok::Override:
      case Tok::ConstAssert: decl = value_declaration(); break;
      case Tok::Let: throw Fault(peek().span, "'let' is only for use in a function; use 'const' here");
      default:
        if (at_directive())
          throw Fault(peek().span, "'{}' must come before every declaration", text(peek().span));
        throw expected("a declaration")
            .suggest(text(peek().span),
                     {"alias", "const", "const_assert", "enable", "override", "struct", "var"});
    }
    decl->attributes = leading;
    expect(Tok::Semicolon, "after the declaration");
    return decl;
  }

  Decl* alias() {
    take();
    Decl* decl = declare(Decl::Kind::Alias, expect_name("a name for the alias"));
    expect(Tok::Assign, "after the alias's name");
    decl->type = name("a type");
    return decl;
  }

  /// Parses a `var`, `let`, `const`, `override` or `const_assert`, without its semicolon.
  Decl* value_declaration() {
    const Token keyword = take();
    if (keyword.kind == Tok::ConstAssert) {
      Decl* assertion = declare(Decl::Kind::Assertion, keyword.span);
      assertion->value = expression();
      return assertion;
    }
    const Decl::Kind kind = keyword.kind == Tok::Var     ? Decl::Kind::Var
                            : keyword.kind == Tok::Let   ? Decl::Kind::Let
                            : keyword.kind == Tok::Const ? Decl::Kind::Const
                                                         : Decl::Kind::Override;
    const List<Expr*> qualifiers = kind == Decl::Kind::Var ? template_arguments() : List<Expr*>();
    Decl* decl = declare(kind, expect_name("a name to declare"));
    decl->qualifiers = qualifiers;
    if (accept(Tok::Colon)) decl->type = name("a type");
    if (accept(Tok::Assign)) {
      decl->value = expression();
    } else if (kind == Decl::Kind::Let || kind == Decl::Kind::Const) {
      throw expected(fmt::format("'=' and a value for '{}'", decl->name));
    }
    return decl;
  }

  /// Parses the members of a struct or the parameters of a function.
  List<Decl*> parts(Decl::Kind kind, Span opening, Tok closing) {
    std::vector<Decl*> list;
    separated(closing, opening, [&] {
      const ast::Attributes leading = attributes();
      const Span span = expect_name(kind == Decl::Kind::Member ? "a member's name" : "a parameter's name");
      list.push_back(declare(kind, span, leading));
      expect(Tok::Colon, "and a type after the name");
      list.back()->type = name("a type");
      if (at(Tok::Semicolon) || at(Tok::Identifier))
        throw expected(fmt::format("',' or '{}'", spelling(closing)));
    });
    return module_.arena.list(list);
  }

  Decl* structure(ast::Attributes leading) {
    take();
    Decl* decl = declare(Decl::Kind::Struct, expect_name("a name for the struct"), leading);
    decl->parts =
        parts(Decl::Kind::Member, expect(Tok::LeftBrace, "after the struct's name"), Tok::RightBrace);
    if (decl->parts.empty()) throw Fault(decl->span, "a struct needs at least one member");
    return decl;
  }

  Decl* function(ast::Attributes leading) {
    take();
    Decl* decl = declare(Decl::Kind::Function, expect_name("a name for the function"), leading);
    decl->parts =
        parts(Decl::Kind::Parameter, expect(Tok::LeftParen, "after the function's name"), Tok::RightParen);
    if (accept(Tok::Arrow)) {
      decl->result_attributes = attributes();
      decl->type = name("a return type");
    }
    decl->body = block(attributes());
    return decl;
  }

  // Statements.

  Stmt* start(Stmt::Kind kind, Span span) { return module_.arena.make(Stmt{.kind = kind, .span = span}); }

  /// Parses a compound statement. If it is the body of a `loop`, `loop` receives its `continuing` block, if
  /// any.
  Block* block(ast::Attributes leading, Stmt* loop = nullptr, bool continuing = false) {
    const Span opening = expect(Tok::LeftBrace, "to start a block");
    const Nested nested(depth_, opening, "statements");
    std::vector<Stmt*> list;
    while (!at(Tok::RightBrace) && !at(Tok::End)) {
      if (accept(Tok::Semicolon)) continue;
      if (loop && accept(Tok::Continuing)) {
        loop->continuing = block(attributes(), nullptr, true);
        break;
      }
      if (continuing && at(Tok::Break) && peek(1).kind == Tok::If) {
        list.push_back(break_if());
        break;
      }
      list.push_back(statement());
    }
    close(Tok::RightBrace, opening);
    return module_.arena.make(Block{since(opening), leading, module_.arena.list(list)});
  }

  Stmt* statement() {
    const ast::Attributes leading = attributes();
    if (at(Tok::LeftBrace)) {
      Stmt* stmt = start(Stmt::Kind::Block, peek().span);
      stmt->body = block(leading);
      return stmt;
    }
    if (Stmt* stmt = control_flow()) {
      stmt->attributes = leading;
      return stmt;
    }
    if (!leading.empty()) throw Fault(leading[0].span, "this statement cannot have attributes");
    Stmt* stmt = jump();
    if (!stmt) stmt = simple_statement();
    expect(Tok::Semicolon, "after the statement");
    return stmt;
  }

  Stmt* control_flow() {
    switch (peek().kind) {
      case Tok::If: return if_statement();
      case Tok::Switch: return switch_statement();
      case Tok::For: return for_statement();
      case Tok::While: {
        Stmt* stmt = start(Stmt::Kind::For, take().span);
        stmt->value = expression();
        stmt->body = block(attributes());
        return stmt;
      }
      case Tok::Loop: {
        Stmt* stmt = start(Stmt::Kind::Loop, take().span);
        stmt->body = block(attributes(), stmt);
        return stmt;
      }
      default: return nullptr;
    }
  }

  Stmt* jump() {
    switch (peek().kind) {
      case Tok::Break:
        if (peek(1).kind == Tok::If)
          throw Fault(peek().span, "'break if' must be the last statement of a 'continuing' block");
        return start(Stmt::Kind::Break, take().span);
      case Tok::Continue: return start(Stmt::Kind::Continue, take().span);
      case Tok::Discard: return start(Stmt::Kind::Discard, take().span);
      case Tok::Return: {
        Stmt* stmt = start(Stmt::Kind::Return, take().span);
        if (!at(Tok::Semicolon) && !at(Tok::RightBrace)) stmt->value = expression();
        return stmt;
      }
      default: return nullptr;
    }
  }

  Stmt* break_if() {
    Stmt* stmt = start(Stmt::Kind::BreakIf, take().span);
    take();
    stmt->value = expression();
    expect(Tok::Semicolon, "after the statement");
    return stmt;
  }

  /// Parses a declaration, an assignment or a call, without its semicolon.
  Stmt* simple_statement() {
    if (!at(Tok::Var) && !at(Tok::Let) && !at(Tok::Const) && !at(Tok::ConstAssert)) return update_statement();
    Stmt* stmt = start(Stmt::Kind::Declare, peek().span);
    stmt->decl = value_declaration();
    stmt->span = since(stmt->span);
    return stmt;
  }

  Stmt* update_statement() {
    const Token first = peek();
    Stmt* stmt = start(Stmt::Kind::Assign, first.span);
    if (accept(Tok::Underscore)) {
      if (!at(Tok::Assign)) throw expected("'=' after '_'");
    } else if (at(Tok::Identifier) || at(Tok::LeftParen) || at(Tok::Star) || at(Tok::And) ||
               at(Tok::PlusPlus) || at(Tok::MinusMinus)) {
      stmt->target = unary();
    } else {
      throw expected("a statement");
    }

    if (first.kind == Tok::Identifier && stmt->target->kind == Expr::Kind::Call) {
      stmt->kind = Stmt::Kind::Call;
      std::swap(stmt->value, stmt->target);
    } else if (at(Tok::PlusPlus) || at(Tok::MinusMinus)) {
      stmt->kind = Stmt::Kind::Increment;
      stmt->token = take().kind == Tok::PlusPlus ? Tok::Plus : Tok::Minus;
    } else if (at(Tok::Assign) || is_compound_assignment(peek().kind)) {
      stmt->token = at(Tok::Assign) ? take().kind : operator_of(take().kind);
      stmt->value = expression();
    } else if (first.kind == Tok::Identifier && at(Tok::Identifier)) {
      throw Fault(first.span, "a statement cannot start with two names")
          .suggest(text(first.span), {"let", "var", "const", "return", "while", "switch"})
          .note("a variable is declared as 'var name: type'");
    } else {
      throw expected("an assignment or a call");
    }
    stmt->span = since(first.span);
    return stmt;
  }

  Stmt* if_statement() {
    Stmt* stmt = start(Stmt::Kind::If, peek().span);
    std::vector<Clause> clauses;
    do {
      Clause& clause = clauses.emplace_back(Clause{.span = peek().span});
      if (accept(Tok::If)) clause.tests = module_.arena.list({expression()});
      clause.body = block(attributes());
    } while (!clauses.back().tests.empty() && accept(Tok::Else));
    stmt->clauses = module_.arena.list(clauses);
    return stmt;
  }

  Stmt* switch_statement() {
    Stmt* stmt = start(Stmt::Kind::Switch, take().span);
    stmt->value = expression();
    stmt->body = module_.arena.make(Block{.attributes = attributes()});
    const Span opening = expect(Tok::LeftBrace, "to start the cases");
    std::vector<Clause> clauses;
    while (!at(Tok::RightBrace) && !at(Tok::End)) clauses.push_back(switch_clause());
    close(Tok::RightBrace, opening);
    stmt->clauses = module_.arena.list(clauses);
    return stmt;
  }

  Clause switch_clause() {
    const Span keyword = peek().span;
    std::vector<Expr*> tests;
    if (accept(Tok::Default)) {
      tests.push_back(nullptr);
    } else if (accept(Tok::Case)) {
      do {
        tests.push_back(accept(Tok::Default) ? nullptr : expression());
      } while (accept(Tok::Comma) && !at(Tok::Colon) && !at(Tok::LeftBrace) && !at(Tok::At));
    } else {
      throw expected("'case' or 'default'");
    }
    const Span span = since(keyword);
    accept(Tok::Colon);
    return {span, module_.arena.list(tests), block(attributes())};
  }

  Stmt* for_statement() {
    Stmt* stmt = start(Stmt::Kind::For, take().span);
    const Span opening = expect(Tok::LeftParen, "after 'for'");
    if (at(Tok::ConstAssert)) throw expected("a declaration, an assignment or a call");
    if (!at(Tok::Semicolon)) stmt->first = simple_statement();
    expect(Tok::Semicolon, "after the loop's initializer");
    if (!at(Tok::Semicolon)) stmt->value = expression();
    expect(Tok::Semicolon, "after the loop's condition");
    if (!at(Tok::RightParen)) stmt->update = update_statement();
    close(Tok::RightParen, opening);
    stmt->body = block(attributes());
    return stmt;
  }

  uint32_t depth_ = 0;
};

}  // namespace

std::string_view ast::name_of(Attribute::Kind kind) { return kAttributes[int(kind)].name; }
std::string_view ast::name_of(Extension extension) { return kExtensions[int(extension)]; }

void parse(ast::Module& module, const std::optional<Extensions>& extensions) {
  Parser(module).run(extensions);
}

}  // namespace lanework::wgsl

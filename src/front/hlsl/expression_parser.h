#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/fault.h"
#include "front/hlsl/ast.h"
#include "front/hlsl/token.h"

namespace lanework::hlsl {

/// The base of the recursive-descent parser: the token cursor, type names and expressions.
class ExpressionParser {
 public:
  ExpressionParser(std::vector<Token> tokens, Arena& arena) : arena_(arena), tokens_(std::move(tokens)) {}

 protected:
  /// `(a) - b` is a cast only if `a` is a type, so the parser tracks which names are types. A NameScope's
  /// destructor forgets the names declared during its lifetime.
  class NameScope {
   public:
    explicit NameScope(ExpressionParser& parser) : parser_(parser), start_(parser.hidden_.size()) {}
    NameScope(const NameScope&) = delete;
    ~NameScope();

   private:
    ExpressionParser& parser_;
    size_t start_;
  };

  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  bool at(std::string_view text) const { return peek().text == text; }
  bool at_end() const { return peek().kind == TokenKind::End; }
  bool at_name(size_t ahead = 0) const;
  bool at_tag() const { return at("struct") || at("class") || at("enum"); }
  ast::Name take();
  bool accept(std::string_view text);
  Span expect(std::string_view text, std::string_view where);
  /// Consumes the closing bracket that matches `opening`, or throws.
  Span close(std::string_view text, const ast::Name& opening);
  Fault expected(std::string_view what) const;
  /// Returns the span from `start` to the last token consumed.
  Span since(Span start) const { return join(start, tokens_[at_ - 1].span); }

  ast::Name name(std::string_view what);
  ast::Name qualified_name(std::string_view what);
  void note_declared(std::string_view name, bool as_type);

  /// Returns the number of tokens in the possibly qualified name at lookahead `ahead`, or 0 if there is none.
  size_t name_length(size_t ahead = 0) const;
  bool at_type(size_t ahead = 0) const;
  bool at_modifier(size_t ahead = 0) const;
  uint16_t modifiers();
  ast::TypeName type_name(uint16_t modifiers);
  ast::Lengths lengths();

  const ast::Expr* expression();
  /// Parses an assignment-expression, which has no top-level comma operator.
  const ast::Expr* assignment();
  const ast::Expr* initializer();

  Arena& arena_;

 private:
  using Exprs = std::vector<const ast::Expr*>;

  bool is_type(std::string_view name) const;
  /// Parses a type as written in a cast: with modifiers and array dimensions, but no declared name.
  const ast::TypeName* abstract_type();
  void template_arguments(ast::TypeName& type);
  void close_template(const ast::Name& opening);

  const ast::Expr* inner_assignment();
  const ast::Expr* binary(int lowest_precedence);
  const ast::Expr* unary();
  const ast::Expr* inner_unary();
  bool at_cast() const;
  const ast::Expr* size_of();
  const ast::Expr* postfix();
  ast::Expr member(const ast::Expr* object);
  const ast::Expr* primary();
  const ast::Expr* parenthesized();
  List<const ast::Expr*> arguments(Exprs before = {});
  const ast::Expr* make(ast::Expr::Kind kind, Span span, const ast::Name& name,
                        std::initializer_list<const ast::Expr*> operands, ir::Op op = ir::Op::Add);

  std::vector<Token> tokens_;
  size_t at_ = 0;
  uint32_t expression_depth_ = 0;
  uint32_t type_depth_ = 0;
  /// Whether each name is a type in the current scope. Only names that have ever been types have entries.
  std::unordered_map<std::string_view, bool> is_type_;
  std::vector<std::pair<std::string_view, bool>> hidden_;
  std::unordered_set<std::string_view> declared_types_;  ///< Type names declared so far, in any scope.
};

}  // namespace lanework::hlsl

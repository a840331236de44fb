#pragma once

#include <string_view>
#include <vector>

#include "base/fault.h"
#include "front/wgsl/ast.h"

namespace lanework::wgsl {

/// A place among the tokens, and the grammar of expressions.
class ExpressionParser {
 public:
  explicit ExpressionParser(ast::Module& module) : module_(module), tokens_(tokenize(module.source.text())) {}

 protected:
  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  bool at(Tok kind) const { return peek().kind == kind; }
  Token take();
  bool accept(Tok kind);
  /// `where` finishes the sentence "expected ';' ...".
  Span expect(Tok kind, std::string_view where);
  Span expect_name(std::string_view what);
  /// Takes the bracket that matches an opening one.
  void close(Tok kind, Span opening);
  Fault expected(std::string_view what) const;
  /// From the start of a span to the end of the last token taken.
  Span since(Span first) const { return {first.begin, tokens_[at_ - 1].span.end}; }
  std::string_view text(Span span) const { return module_.source.text(span); }

  /// Items parted by commas, perhaps with one after the last, and then the closing bracket.
  template <typename Parse>
  void separated(Tok closing, Span opening, Parse item) {
    while (!at(closing)) {
      item();
      if (!accept(Tok::Comma)) break;
    }
    close(closing, opening);
  }

  ast::Expr* expression();
  ast::Expr* unary();
  /// A name with its template arguments, if it has any.
  ast::Expr* name(std::string_view what);
  List<ast::Expr*> template_arguments();
  /// Appends the expressions between parentheses.
  void arguments(std::vector<ast::Expr*>& list);

  ast::Module& module_;

 private:
  using Rule = ast::Expr* (ExpressionParser::*)(ast::Expr* first, Span start);

  ast::Expr* nested_expression();
  ast::Expr* binary(ast::Expr* left, Span start, Rule right = nullptr);
  ast::Expr* comparison(ast::Expr* first, Span start);
  ast::Expr* shift(ast::Expr* first, Span start);
  ast::Expr* product(ast::Expr* first, Span start);
  ast::Expr* postfix();
  ast::Expr* primary();
  ast::Expr* make(ast::Expr expr);

  std::vector<Token> tokens_;
  size_t at_ = 0;
  uint32_t depth_ = 0;
};

}  // namespace lanework::wgsl

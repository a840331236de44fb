#pragma once

#include <string_view>
#include <vector>

#include "base/fault.h"
#include "front/wgsl/ast.h"

namespace lanework::wgsl {

/// The token cursor and the recursive-descent parser for expressions.
class ExpressionParser {
 public:
  explicit ExpressionParser(ast::Module& module) : module_(module), tokens_(tokenize(module.source.text())) {}

 protected:
  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  bool at(Tok kind) const { return peek().kind == kind; }
  Token take();
  bool accept(Tok kind);
  /// Consumes a token of this kind or throws. `where` completes the message "expected ';' ...".
  Span expect(Tok kind, std::string_view where);
  Span expect_name(std::string_view what);
  /// Consumes the closing bracket that matches the one at `opening`, or throws.
  void close(Tok kind, Span opening);
  Fault expected(std::string_view what) const;
  /// Returns the span from the start of `first` to the end of the last token consumed.
  Span since(Span first) const { return {first.begin, tokens_[at_ - 1].span.end}; }
  std::string_view text(Span span) const { return module_.source.text(span); }

  /// Parses a comma-separated list, with an optional trailing comma, and then the closing bracket.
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
  /// Parses a name and its template arguments, if any.
  ast::Expr* name(std::string_view what);
  List<ast::Expr*> template_arguments();
  /// Parses a parenthesised argument list and appends it to `list`.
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

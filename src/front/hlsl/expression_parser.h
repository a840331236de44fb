#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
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
  /// What the parser must know of a name. It is a bit set.
  enum Meaning : uint8_t { kValue = 0, kType = 1, kTemplate = 2 };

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
  bool at_tag() const { return at("struct") || at("class") || at("enum") || at("interface"); }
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
  void note_declared(std::string_view name, uint8_t meaning);
  uint8_t meaning_of(std::string_view name) const;

  /// Returns the number of tokens in the name at lookahead `ahead`, with its qualifiers and template
  /// arguments, or 0 if there is none.
  size_t name_length(size_t ahead = 0) const { return scan_name(ahead).length; }
  bool at_type(size_t ahead = 0) const;
  bool at_operator(size_t ahead) const;
  bool at_modifier(size_t ahead = 0) const;
  uint16_t modifiers();
  ast::TypeName type_name(uint16_t modifiers);
  /// Parses a type as written in a cast: with modifiers and array dimensions, but no declared name.
  const ast::TypeName* abstract_type();
  ast::Lengths lengths();
  void close_template(const ast::Name& opening);
  /// Parses an expression that ends at a `>`.
  const ast::Expr* template_value();

  const ast::Expr* expression();
  /// Parses an assignment-expression, which has no top-level comma operator.
  const ast::Expr* assignment();
  const ast::Expr* initializer();

  Arena& arena_;

 private:
  using Exprs = std::vector<const ast::Expr*>;

  struct Scan {
    size_t length = 0;
    uint8_t meaning = kValue;
  };

  Scan scan_name(size_t ahead) const;
  /// Like `meaning_of`, for a name after `::` or `.`, whose scope the parser does not know.
  uint8_t meaning_anywhere(std::string_view name) const;
  /// Returns the number of tokens from a `<` to its `>`, or 0 if there are none. A `>>` that also ends an
  /// outer list is not counted.
  size_t arguments_length(size_t ahead) const;
  /// Whether a list of template arguments starts here with a type, and a call's arguments follow it.
  bool at_call_with_type() const;
  ast::Name operator_name();
  void template_arguments(ast::Name& name);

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
  bool ends_at_greater_ = false;  ///< Whether a `>` would end a list of template arguments.
  /// The meaning of each name in the current scope. Only names that have ever had one have entries.
  std::unordered_map<std::string_view, uint8_t> meanings_;
  std::vector<std::pair<std::string_view, uint8_t>> hidden_;
  std::unordered_map<std::string_view, uint8_t> all_meanings_;  ///< Those so far, in any scope.
};

}  // namespace lanework::hlsl

#include "front/hlsl/expression_parser.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "front/hlsl/predeclared.h"

namespace lanework::hlsl {
namespace {

using ast::Expr;
using ir::Op;
using Kind = Expr::Kind;

struct Operator {
  std::string_view symbol;
  int precedence;
  Op op;
};

constexpr int kShortCircuit = 2;
constexpr Operator kOperators[] = {
    {"||", 1, Op::Or},  {"&&", 2, Op::And}, {"|", 3, Op::Or},   {"^", 4, Op::Xor}, {"&", 5, Op::And},
    {"==", 6, Op::Eq},  {"!=", 6, Op::Ne},  {"<", 7, Op::Lt},   {"<=", 7, Op::Le}, {">", 7, Op::Gt},
    {">=", 7, Op::Ge},  {"<<", 8, Op::Shl}, {">>", 8, Op::Shr}, {"+", 9, Op::Add}, {"-", 9, Op::Sub},
    {"*", 10, Op::Mul}, {"/", 10, Op::Div}, {"%", 10, Op::Rem},
};

const Operator* find_operator(std::string_view symbol) {
  const auto* found = std::ranges::find(kOperators, symbol, &Operator::symbol);
  return found == std::end(kOperators) ? nullptr : found;
}

// The modifiers that map to 0 have no effect on a compute kernel.
constexpr std::pair<std::string_view, uint16_t> kModifiers[] = {
    {"const", ast::kConst},
    {"static", ast::kStatic},
    {"groupshared", ast::kGroupshared},
    {"in", ast::kIn},
    {"out", ast::kOut},
    {"inout", ast::kIn | ast::kOut},
    {"row_major", ast::kRowMajor},
    {"column_major", ast::kColumnMajor},
    {"precise", ast::kPrecise},
    {"uniform", ast::kUniform},
    {"extern", ast::kUniform},
    {"volatile", 0},
    {"inline", 0},
    {"export", 0},
    {"nointerpolation", 0},
    {"noperspective", 0},
    {"linear", 0},
    {"centroid", 0},
    {"sample", 0},
    {"globallycoherent", ast::kCoherent},
    {"reordercoherent", ast::kCoherent},
    {"unorm", ast::kUnorm},
    {"snorm", ast::kSnorm},
    {"shared", 0},
    {"point", 0},
    {"line", 0},
    {"lineadj", 0},
    {"triangle", 0},
    {"triangleadj", 0},
    {"vertices", 0},
    {"indices", 0},
    {"primitives", 0},
    {"payload", 0},
};

const auto* find_modifier(std::string_view word) {
  const auto* found = std::ranges::find_if(kModifiers, [&](const auto& row) { return row.first == word; });
  return found == std::end(kModifiers) ? nullptr : found;
}

/// `unsigned int` is `uint`, and so on for its vectors and matrices.
std::string_view unsigned_form_of(std::string_view type) {
  static const Names names = predeclared_type_names();
  const auto found = std::ranges::find(names, fmt::format("u{}", type));
  return found == names.end() ? "" : *found;
}

}  // namespace

// The token cursor.

bool ExpressionParser::at_name(size_t ahead) const {
  return peek(ahead).kind == TokenKind::Identifier && !is_keyword(peek(ahead).text);
}

ast::Name ExpressionParser::take() {
  const Token& token = peek();
  if (!at_end()) ++at_;
  return {token.text, token.span};
}

bool ExpressionParser::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

Fault ExpressionParser::expected(std::string_view what) const {
  constexpr size_t kMostColumns = 60;
  if (at_end()) return {peek().span, "expected {}, but the source ends", what};
  return {peek().span, "expected {}, found '{}'", what, printable(peek().text, kMostColumns)};
}

Span ExpressionParser::expect(std::string_view text, std::string_view where) {
  if (at(text)) return take().span;
  Fault fault = expected(fmt::format("'{}' {}", text, where));
  // Report a missing semicolon just after the previous token, since the next is often on another line.
  if (text == ";") fault.diagnostic.span = {tokens_[at_ - 1].span.end, tokens_[at_ - 1].span.end};
  throw std::move(fault);
}

Span ExpressionParser::close(std::string_view text, const ast::Name& opening) {
  if (at(text)) return take().span;
  throw expected(fmt::format("'{}'", text)).label(opening.span, "to match this '{}'", opening.text);
}

// Names and types.

ast::Name ExpressionParser::name(std::string_view what) {
  if (at_name()) return take();
  if (at("operator")) return operator_name();
  if (peek().kind == TokenKind::Identifier) throw expected(what).note("'{}' is a keyword", peek().text);
  throw expected(what);
}

ast::Name ExpressionParser::operator_name() {
  const Span start = take().span;
  std::string symbol(take().text);
  if (symbol == "(" || symbol == "[") symbol += take().text;
  const std::string_view spelling = operator_function(symbol);
  if (spelling.empty()) throw Fault(since(start), "'{}' cannot be overloaded", symbol);
  return {spelling, since(start)};
}

ast::Name ExpressionParser::qualified_name(std::string_view what) {
  ast::Name whole = at("::") ? ast::Name{"", peek().span} : name(what);
  if ((at("<") && meaning_of(whole.text) != kValue) || at_call_with_type()) template_arguments(whole);
  for (uint32_t depth = 0; accept("::"); ++depth) {
    if (depth == limits::kNesting) throw too_deep(whole.span, "scopes");
    const ast::Name* scope = arena_.make(whole);
    const bool is_template = accept("template");
    whole = name("a name after '::'");
    whole.scope = scope;
    if (at("<") && (is_template || (meaning_anywhere(whole.text) & kTemplate) != 0 || at_call_with_type()) &&
        arguments_length(0) != 0)
      template_arguments(whole);
  }
  return whole;
}

void ExpressionParser::note_declared(std::string_view name, uint8_t meaning) {
  if (meaning != kValue) all_meanings_[name] |= meaning;
  const uint8_t earlier = meaning_of(name);
  if (earlier == meaning) return;
  hidden_.emplace_back(name, earlier);
  meanings_[name] = meaning;
}

ExpressionParser::NameScope::~NameScope() {
  for (auto& hidden = parser_.hidden_; hidden.size() > start_; hidden.pop_back())
    parser_.meanings_.find(hidden.back().first)->second = hidden.back().second;
}

uint8_t ExpressionParser::meaning_of(std::string_view name) const {
  if (const auto declared = meanings_.find(name); declared != meanings_.end()) return declared->second;
  return name == "unsigned" || name == "typename" || find_predeclared_type(name) ? kType : kValue;
}

uint8_t ExpressionParser::meaning_anywhere(std::string_view name) const {
  const auto declared = all_meanings_.find(name);
  return declared == all_meanings_.end() ? uint8_t{kValue} : declared->second;
}

size_t ExpressionParser::arguments_length(size_t ahead) const {
  constexpr size_t kLongest = 256;
  if (peek(ahead).text != "<") return 0;
  for (int length = 0, depth = 0, brackets = 0; length < static_cast<int>(kLongest) && brackets >= 0;
       ++length) {
    const std::string_view text = peek(ahead + length).text;
    if (text.empty() || text == ";" || text == "{") break;
    brackets += text == "(" || text == "[" ? 1 : text == ")" || text == "]" ? -1 : 0;
    if (brackets == 0) depth += text == "<" ? 1 : text == ">" ? -1 : text == ">>" ? -2 : 0;
    if (depth <= 0) return length + 1 + depth;
  }
  return 0;
}

ExpressionParser::Scan ExpressionParser::scan_name(size_t ahead) const {
  Scan scan{.length = peek(ahead).text == "::" ? 1U : 0U};
  for (uint32_t depth = 0; peek(ahead + scan.length).kind == TokenKind::Identifier; ++scan.length) {
    if (scan.length != 0 && peek(ahead + scan.length).text == "template") ++scan.length;
    const std::string_view word = peek(ahead + scan.length).text;
    scan.meaning = scan.length == 0 ? meaning_of(word) : meaning_anywhere(word);
    ++scan.length;
    if (scan.meaning != kValue) scan.length += arguments_length(ahead + scan.length);
    if (peek(ahead + scan.length).text != "::" || ++depth > limits::kNesting) return scan;
  }
  return {};
}

bool ExpressionParser::at_type(size_t ahead) const { return (scan_name(ahead).meaning & kType) != 0; }

bool ExpressionParser::at_operator(size_t ahead) const { return find_operator(peek(ahead).text); }

bool ExpressionParser::at_call_with_type() const {
  if (!at("<") || !at_type(1) || peek(1 + name_length(1)).text == "(") return false;
  const size_t length = arguments_length(0);
  return length != 0 && peek(length).text == "(";
}

bool ExpressionParser::at_modifier(size_t ahead) const {
  // Some modifiers are contextual keywords that can also name a variable, so require an identifier to follow.
  const std::string_view word = peek(ahead).text;
  return peek(ahead).kind == TokenKind::Identifier && peek(ahead + 1).kind == TokenKind::Identifier &&
         find_modifier(word) && meaning_of(word) == kValue;
}

uint16_t ExpressionParser::modifiers() {
  uint16_t all = 0;
  while (at_modifier() || (is_keyword(peek().text) && find_modifier(peek().text))) {
    const ast::Name word = take();
    all |= find_modifier(word.text)->second;
    if ((all & ast::kRowMajor) && (all & ast::kColumnMajor))
      throw Fault(word.span, "a matrix cannot be both 'row_major' and 'column_major'");
  }
  return all;
}

ast::TypeName ExpressionParser::type_name(uint16_t before) {
  ast::TypeName type{.span = peek().span, .packs_row_major = peek().packs_row_major};
  if (at_tag() || at("typename")) take();
  if (accept("unsigned")) {
    const std::string_view name = at_type() ? unsigned_form_of(take().text) : "uint";
    if (name.empty()) throw Fault(since(type.span), "only integers can be 'unsigned'");
    type.name = {name, since(type.span)};
  } else {
    type.name = is_keyword(peek().text) && at_type() ? take() : qualified_name("a type");
  }
  if (at("<")) template_arguments(type.name);
  type.span = since(type.span);
  type.modifiers = before | (accept("const") ? ast::kConst : 0);
  return type;
}

void ExpressionParser::template_arguments(ast::Name& name) {
  const Nested nested(type_depth_, peek().span, "types");
  const ast::Name opening = take();
  std::vector<ast::TemplateArgument> all;
  while (!peek().text.starts_with('>') && (all.empty() || accept(","))) {
    const bool is_type = at_modifier() || at_tag() || (at_type() && peek(name_length()).text != "(");
    all.push_back(is_type ? ast::TemplateArgument{abstract_type()}
                          : ast::TemplateArgument{.value = template_value()});
  }
  name.arguments = arena_.make(arena_.list(all));
  close_template(opening);
}

const Expr* ExpressionParser::template_value() {
  const bool outer = std::exchange(ends_at_greater_, true);
  const Expr* value = inner_assignment();
  ends_at_greater_ = outer;
  return value;
}

void ExpressionParser::close_template(const ast::Name& opening) {
  if (!at(">>")) return static_cast<void>(close(">", opening));
  tokens_[at_].text = ">";
}

const ast::TypeName* ExpressionParser::abstract_type() {
  ast::TypeName type = type_name(modifiers());
  type.lengths = lengths();
  type.span = since(type.span);
  return arena_.make(type);
}

ast::Lengths ExpressionParser::lengths() {
  Exprs all;
  while (at("[")) {
    const ast::Name opening = take();
    if (all.size() == limits::kNesting) throw too_deep(opening.span, "types");
    all.push_back(at("]") ? nullptr : inner_assignment());
    close("]", opening);
  }
  return arena_.list(all);
}

// Expressions.

const Expr* ExpressionParser::make(Kind kind, Span span, const ast::Name& name,
                                   std::initializer_list<const Expr*> operands, Op op) {
  return arena_.make(
      Expr{.kind = kind, .op = op, .span = span, .name = name, .operands = arena_.list(operands)});
}

const Expr* ExpressionParser::expression() {
  const Span start = peek().span;
  const Expr* left = assignment();
  while (at(",")) {
    const ast::Name comma = take();
    const Expr* right = assignment();
    left = make(Kind::Comma, since(start), comma, {left, right});
  }
  return left;
}

const Expr* ExpressionParser::initializer() {
  if (!at("{")) return assignment();
  const Nested nested(expression_depth_, peek().span, "expressions");
  const ast::Name opening = take();
  Exprs items;
  while (!at("}")) {
    items.push_back(initializer());
    if (!accept(",")) break;
  }
  close("}", opening);
  return arena_.make(Expr{.kind = Kind::Braces, .span = since(opening.span), .operands = arena_.list(items)});
}

const Expr* ExpressionParser::inner_assignment() {
  const Nested nested(expression_depth_, peek().span, "expressions");
  return assignment();
}

const Expr* ExpressionParser::assignment() {
  const Span start = peek().span;
  const Expr* left = binary(0);
  const bool assigns = peek().kind == TokenKind::Punctuation && peek().text.ends_with('=');
  if (!assigns && !at("?")) return left;

  const Nested nested(expression_depth_, peek().span, "expressions");
  const ast::Name symbol = take();
  if (assigns) {
    const Operator* update = find_operator(symbol.text.substr(0, symbol.text.size() - 1));
    const Expr* right = assignment();
    return make(update ? Kind::Update : Kind::Assign, since(start), symbol, {left, right},
                update ? update->op : Op::Add);
  }
  const Expr* if_true = expression();
  close(":", symbol);
  const Expr* if_false = assignment();
  return make(Kind::Conditional, since(start), symbol, {left, if_true, if_false});
}

const Expr* ExpressionParser::binary(int lowest_precedence) {
  const Span start = peek().span;
  const Expr* left = unary();
  for (const Operator* found = nullptr;
       (found = find_operator(peek().text)) && found->precedence >= lowest_precedence;) {
    if (ends_at_greater_ && (at(">") || at(">>"))) break;
    const ast::Name symbol = take();
    const Expr* right = binary(found->precedence + 1);
    left = make(found->precedence <= kShortCircuit ? Kind::ShortCircuit : Kind::Binary, since(start), symbol,
                {left, right}, found->op);
  }
  return left;
}

const Expr* ExpressionParser::inner_unary() {
  const Nested nested(expression_depth_, peek().span, "expressions");
  return unary();
}

/// Whether a cast starts here. This needs lookahead, since `(float(x) + y)` and `(float)x` begin alike.
bool ExpressionParser::at_cast() const {
  if (!at("(")) return false;
  if (at_modifier(1)) return true;
  return at_type(1) && peek(1 + name_length(1)).text != "(";
}

const Expr* ExpressionParser::unary() {
  constexpr Operator kPrefixes[] = {{"+", 0, Op::Add}, {"-", 0, Op::Neg},  {"~", 0, Op::Not},
                                    {"!", 0, Op::Eq},  {"++", 0, Op::Add}, {"--", 0, Op::Sub}};
  if (const auto* prefix = std::ranges::find(kPrefixes, peek().text, &Operator::symbol);
      prefix != std::end(kPrefixes)) {
    const ast::Name symbol = take();
    const Expr* operand = inner_unary();
    return make(symbol.text.size() == 2 ? Kind::Prefix : Kind::Unary, since(symbol.span), symbol, {operand},
                prefix->op);
  }
  if (at("sizeof")) return size_of();
  if (!at_cast()) return postfix();
  const ast::Name opening = take();
  const ast::TypeName* type = abstract_type();
  close(")", opening);
  const Expr* operand = inner_unary();
  return arena_.make(Expr{
      .kind = Kind::Cast, .span = since(opening.span), .type = type, .operands = arena_.list({operand})});
}

const Expr* ExpressionParser::size_of() {
  const ast::Name keyword = take();
  if (!at_cast()) {
    const Expr* operand = inner_unary();
    return make(Kind::SizeOf, since(keyword.span), keyword, {operand});
  }
  const ast::Name opening = take();
  const ast::TypeName* type = abstract_type();
  close(")", opening);
  return arena_.make(Expr{.kind = Kind::SizeOf, .span = since(keyword.span), .type = type});
}

const Expr* ExpressionParser::postfix() {
  const Span start = peek().span;
  const Expr* whole = primary();
  for (uint32_t depth = expression_depth_; at(".") || at("[") || at("++") || at("--"); ++depth) {
    if (depth == limits::kNesting) throw too_deep(peek().span, "expressions");
    const ast::Name symbol = take();
    if (symbol.text == ".") {
      Expr step = member(whole);
      step.span = since(start);
      whole = arena_.make(step);
    } else if (symbol.text == "[") {
      const Nested nested(expression_depth_, symbol.span, "expressions");
      const Expr* index = expression();
      close("]", symbol);
      whole = make(Kind::Index, since(start), symbol, {whole, index});
    } else {
      whole = make(Kind::Postfix, since(start), symbol, {whole}, symbol.text == "++" ? Op::Add : Op::Sub);
    }
  }
  return whole;
}

Expr ExpressionParser::member(const Expr* object) {
  const bool is_marked = accept("template");
  Expr step{.kind = Kind::Member, .packs_row_major = peek().packs_row_major == true};
  step.name = peek(1).text == "::" ? qualified_name("the name of a member") : name("the name of a member");
  const bool may_be_template = is_marked || step.name.text == "Load" || step.name.text == "Store" ||
                               (meaning_anywhere(step.name.text) & kTemplate) != 0 || at_call_with_type();
  if (const size_t length = arguments_length(0); may_be_template && length != 0 && peek(length).text == "(")
    template_arguments(step.name);
  if (at("(")) step.kind = Kind::MethodCall;
  step.operands = step.kind == Kind::MethodCall ? arguments({object}) : arena_.list({object});
  return step;
}

const Expr* ExpressionParser::primary() {
  const Span start = peek().span;
  if (at("(")) return parenthesized();
  if (peek().kind == TokenKind::Number) return make(Kind::Number, start, take(), {});
  if (at("true") || at("false")) return make(Kind::Bool, start, take(), {});
  if (at("this")) return make(Kind::Name, start, take(), {});
  if (peek().kind == TokenKind::String) {
    while (peek().kind == TokenKind::String) take();
    return make(Kind::String, since(start), {}, {});
  }
  if (at("{")) throw expected("an expression").note("only a declaration can take a list in braces");

  Expr whole;
  if (at_type()) {
    whole = {.kind = Kind::Construct, .type = arena_.make(type_name(0))};
  } else if (at_name() || at("::") || at("operator")) {
    whole.name = qualified_name("a name");
    if (at("(")) whole.kind = Kind::Call;
  } else {
    throw expected("an expression");
  }
  if (whole.kind != Kind::Name) whole.operands = arguments();
  whole.span = since(start);
  return arena_.make(whole);
}

const Expr* ExpressionParser::parenthesized() {
  const Nested nested(expression_depth_, peek().span, "expressions");
  const ast::Name opening = take();
  const bool outer = std::exchange(ends_at_greater_, false);
  const Expr* inner = expression();
  ends_at_greater_ = outer;
  close(")", opening);
  return inner;
}

List<const Expr*> ExpressionParser::arguments(Exprs before) {
  const ast::Name opening{"(", expect("(", "and arguments")};
  const bool outer = std::exchange(ends_at_greater_, false);
  if (!at(")")) {
    do {
      before.push_back(inner_assignment());
    } while (accept(","));
  }
  ends_at_greater_ = outer;
  close(")", opening);
  return arena_.list(before);
}

}  // namespace lanework::hlsl

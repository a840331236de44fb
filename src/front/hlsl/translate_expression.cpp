#include <algorithm>

#include "front/hlsl/number.h"
#include "front/hlsl/predeclared.h"
#include "front/hlsl/textures.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using ir::Op;
using Kind = Type::Kind;
using Form = ast::Expr::Kind;

bool is_link(const ast::Expr& expr) {
  return expr.kind == Form::Binary || expr.kind == Form::ShortCircuit || expr.kind == Form::Comma;
}

bool has_components(const Value& value) { return value.type->is_numeric() && value.type->scalars > 1; }

void append(const ir::Builder& builder, const ir::Block& code) {
  std::ranges::copy(code.insts, std::back_inserter(builder.block().insts));
}

/// Whether the code is safe and cheap to execute speculatively: it only loads locals, and constructs,
/// extracts from or negates values.
bool is_speculatable(const ir::Block& code) {
  return std::ranges::all_of(code.insts, [](const ir::Inst* inst) {
    if (inst->op == Op::Load) return inst->operands[0]->made_by(Op::Declare) != nullptr;
    return inst->op == Op::Construct || inst->op == Op::Neg ||
           (inst->op == Op::Extract && inst->operands[1]->is_constant());
  });
}

/// Gives a finished If one more result: the value of the arm that ran, converted to `type`.
Value add_result(Emitter& emit, ir::Inst* choice, const Values& arms, const Type* type) {
  for (size_t i = 0; i < arms.size(); ++i) {
    ir::Block& block = choice->blocks[i];
    ir::Inst* exit = block.terminator();
    block.insts.pop_back();
    exit->operands.push_back(emit.inside(block, [&] { return emit.cast(arms[i], type); }).ir);
    block.insts.push_back(exit);
  }
  return {type, emit.builder.module().add_result(choice, type->ir), emit.span()};
}

Value as_index(Emitter& emit, const Value& given) {
  const Value index = emit.concrete(given);
  if (!index.type->is_numeric() || index.type->scalars != 1)
    throw Fault(index.span, "an index must be a scalar, not '{}'", to_string(index.type));
  return emit.convert(index, emit.types.numeric(is_signed(index.base()) ? Scalar::I32 : Scalar::U32));
}

/// Parses a swizzle such as `xy`, `_m00_m11` or `_11_22` into the row and column of each component.
std::vector<Shape> read_swizzle(const ast::Name& name, const Type* type) {
  const auto no_member = [&] {
    return Fault(name.span, "'{}' has no member '{}'", to_string(type), name.text);
  };
  std::vector<Shape> chosen;
  const std::string_view letters =
      std::string_view("xyzw").find(name.text[0]) != std::string_view::npos ? "xyzw" : "rgba";
  const bool counts_from_zero = name.text.starts_with("_m");
  for (std::string_view rest = name.text; !rest.empty();) {
    if (chosen.size() == 4) throw no_member().note("a swizzle has at most 4 components");
    const size_t length = !type->is(Kind::Matrix) ? 1 : counts_from_zero ? 4 : 3;
    if (length > 1 && (rest.size() < length || !rest.starts_with(counts_from_zero ? "_m" : "_")))
      throw no_member();
    const auto digit = [&](size_t at) {
      return static_cast<uint32_t>(rest[at] - (counts_from_zero ? '0' : '1'));
    };
    const Shape pick = length == 1 ? Shape{0, static_cast<uint32_t>(letters.find(rest[0]))}
                                   : Shape{digit(length - 2), digit(length - 1)};
    if (pick.rows >= std::max(type->shape.rows, 1U) || pick.columns >= std::max(type->shape.columns, 1U))
      throw no_member();
    chosen.push_back(pick);
    rest.remove_prefix(length);
  }
  return chosen;
}

}  // namespace

Value Translator::value(const Expr& expr) { return load(operand(expr)); }

Value Translator::load(const Operand& operand) {
  emit_.at(operand.span);
  if (operand.type->holds_resources && operand.root && operand.root->is_resource)
    note_access(operand, kAsValue);
  if (!operand.place) return operand;
  Value loaded = hlsl::load(emit_, operand.place);
  if (operand.stored) loaded.type = operand.stored;
  if (operand.stored)
    loaded = operand.field ? emit_.field_of(loaded, *operand.field) : emit_.cast(loaded, operand.type);
  return {operand.type, loaded.ir, operand.span};
}

Operand Translator::target(const Expr& expr) {
  return expr.kind == Form::Cast ? cast(expr, /*is_target=*/true) : operand(expr);
}

/// A cast that only selects a part of an lvalue gives an lvalue.
Operand Translator::cast(const Expr& expr, bool is_target) {
  const Type* type = type_of(*expr.type).type;
  Operand inner = is_target ? target(*expr.operands[0]) : operand(*expr.operands[0]);
  const Type* from = inner.type;
  if (const Symbol* conversions = from->scope ? from->scope->find_member(ast::kConversion) : nullptr) {
    const auto found = std::ranges::find(conversions->overloads, type, &Function::result);
    if (found != conversions->overloads.end()) return {call(expr, **found, {}, inner)};
  }
  if (derives_from(from, type)) return as_base(inner, *type->scope);
  const bool is_line = from->is(Kind::Vector) && type->is_numeric() && !type->is(Kind::Matrix);
  if (inner.place && !inner.stored && is_target && is_line && type->scalars < from->scalars) {
    std::vector<SwizzleComponent> first;
    for (uint32_t i = 0; i < type->scalars; ++i)
      first.push_back({emit_.builder.u32(0), emit_.builder.u32(i)});
    inner.place = swizzle(emit_.at(expr.span), inner.place, first);
    from = inner.type = types_.with_base(type, from->base);
  }
  if (inner.place && from == type && (is_target || type->is(Kind::Struct))) return inner;
  if (inner.place && !inner.stored && is_target && from->is_data() && type->is_data() &&
      from->scalars == type->scalars)
    return {{type, nullptr, expr.span}, inner.place, inner.root, from};
  const Value given = load(inner);
  return {emit_.at(expr.span).cast(given, type)};
}

Operand Translator::operand(const Expr& expr) {
  const auto deeper = descend(expr.span);
  const auto here = [&]() -> Emitter& { return emit_.at(expr.span); };
  switch (expr.kind) {
    case Form::Number: {
      const ir::Constant number = number_value(expr.name.text, expr.span);
      return {here().constant(types_.numeric(number.type()->scalar), number)};
    }
    case Form::Bool: return {here().number(Scalar::Bool, expr.name.text == "true" ? 1 : 0)};
    case Form::Name: return named(expr.name);
    case Form::Unary: {
      const Operand inner = operand(*expr.operands[0]);
      if (const std::optional<Value> result = call_operator(expr, expr.name.text, {inner})) return {*result};
      const Value loaded = load(inner);
      return {here().unary(expr.op, expr.name.text, loaded)};
    }
    case Form::Binary:
    case Form::ShortCircuit:
    case Form::Comma: return {chain(expr)};
    case Form::Prefix:
    case Form::Postfix:
    case Form::Assign:
    case Form::Update: return {assignment(expr)};
    case Form::Conditional: return {conditional(expr)};
    case Form::Cast: return cast(expr, /*is_target=*/false);
    case Form::Construct: return {construct(expr)};
    case Form::SizeOf: return {size_of(expr)};
    case Form::Call: return {call(expr)};
    case Form::MethodCall: return {method_call(expr)};
    case Form::Member: return member(expr, operand(*expr.operands[0]));
    case Form::Index: return element(expr);
    case Form::String: throw unsupported(expr.span, "strings and characters");
    case Form::Declaration: declare(*expr.decl); return named(expr.decl->name);
    case Form::Braces: break;
  }
  throw Fault(expr.span, "only a declaration can take a list in braces");
}

// Operators.

Value Translator::chain(const Expr& last) {
  std::vector<const Expr*> links{&last};
  while (is_link(*links.back()->operands[0])) links.push_back(links.back()->operands[0]);
  Operand left = operand(*links.back()->operands[0]);
  for (; !links.empty(); links.pop_back()) {
    const Expr& link = *links.back();
    if (!left.type->is(Kind::Struct)) left = {load(left)};
    if (link.kind == Form::ShortCircuit && !left.type->is(Kind::Struct)) {
      left = {short_circuit(link, left)};
    } else if (const Value right = value(*link.operands[1]); link.kind == Form::Comma) {
      left = {right};
    } else if (const std::optional<Value> result = call_operator(link, link.name.text, {left, {right}})) {
      left = {*result};
    } else {
      left = {emit_.at(link.span).binary(link.op, link.name.text, left, right)};
    }
    left.span = link.span;
  }
  return left;
}

Value Translator::truth(const Value& value, std::string_view what) {
  if (value.type->is_numeric() && value.type->scalars == 1)
    return emit_.convert(value, types_.numeric(Scalar::Bool));
  Fault fault(value.span, "{} must be a scalar, not '{}'", what, to_string(value.type));
  throw value.type->is_numeric() ? fault.note("'any' and 'all' make one bool of several") : std::move(fault);
}

/// Lowers `&&`, `||` or `?:` on vectors component-wise, as before HLSL 2021, and warns. HLSL 2021 requires
/// the intrinsic `function` instead.
Value Translator::as_before_2021(const Expr& expr, std::string_view function, const Values& operands) {
  emit_.warn(Fault(expr.span, "HLSL 2021 allows only scalars to decide '{}'; this is taken as '{}'",
                   expr.kind == Form::Conditional ? "?:" : expr.name.text, function));
  Call call{.intrinsic = *find_intrinsic(function),
            .emit = emit_.at(expr.span),
            .layouts = layouts_,
            .inputs = operands};
  return call.intrinsic.lower(call);
}

Value Translator::short_circuit(const Expr& expr, const Value& given) {
  const bool is_or = expr.op == Op::Or;
  ir::Builder& builder = emit_.builder;
  ir::Block code;
  Value right = emit_.inside(code, [&] { return value(*expr.operands[1]); });
  if (has_components(given) || has_components(right)) {
    append(builder, code);
    return as_before_2021(expr, is_or ? "or" : "and", {given, right});
  }
  const std::string_view what = is_or ? "an operand of '||'" : "an operand of '&&'";
  Value left = truth(given, what);
  right = emit_.inside(code, [&] { return truth(right, what); });
  if (left.is_constant() && (left.ir->bits() != 0) == is_or) return left;
  if (left.is_constant()) return append(builder, code), right;

  ir::Inst* choice = emit_.at(expr.span).builder.if_(left.ir);
  builder.in(code).exit(choice, {right.ir});
  choice->blocks[is_or ? 1 : 0] = std::move(code);
  builder.in(choice->blocks[is_or ? 0 : 1]).exit(choice, {builder.boolean(is_or)});
  return {left.type, builder.module().add_result(choice, left.type->ir)};
}

Value Translator::conditional(const Expr& expr) {
  Value test = value(*expr.operands[0]);
  if (has_components(test))
    return as_before_2021(expr, "select", {test, value(*expr.operands[1]), value(*expr.operands[2])});
  test = truth(test, "the condition of '?:'");
  std::vector<ir::Block> blocks(2);
  Values arms(2);
  for (size_t i = 0; i < 2; ++i)
    arms[i] = emit_.inside(blocks[i], [&] { return value(*expr.operands[i + 1]); });

  ir::Builder& builder = emit_.at(expr.span).builder;
  const Type* type = arms[0].type;
  if (type->is_numeric() && arms[1].type->is_numeric()) {
    type = emit_.common_type(arms, "?:");
    if (is_abstract(type->base) && !test.is_constant())
      type =
          types_.with_base(type, higher_rank(emit_.concrete(arms[0]).base(), emit_.concrete(arms[1]).base()));
  } else if (type != arms[1].type) {
    throw Fault(expr.span, "'?:' cannot combine '{}' and '{}'", to_string(type), to_string(arms[1].type));
  }
  const Values given = arms;
  const bool is_of_literals = std::ranges::all_of(given, &Value::is_literal);
  for (size_t i = 0; i < 2; ++i)
    arms[i] = emit_.inside(blocks[i], [&] { return emit_.convert(arms[i], type); });

  if (test.is_constant()) {
    const size_t taken = test.ir->bits() != 0 ? 0 : 1;
    append(builder, blocks[taken]);
    return {type, arms[taken].ir, expr.span};
  }
  if ((type->is(Kind::Scalar) || type->is(Kind::Vector)) && std::ranges::all_of(blocks, is_speculatable)) {
    for (const ir::Block& code : blocks) append(builder, code);
    const Values& operands = is_of_literals ? given : arms;
    return emit_.select(type, operands[1], operands[0], test);
  }
  ir::Inst* choice = builder.if_(test.ir);
  choice->blocks = std::move(blocks);
  for (size_t i = 0; i < 2; ++i)
    builder.in(choice->blocks[i]).exit(choice, type->ir ? ir::Values{arms[i].ir} : ir::Values());
  Value chosen{type, type->ir ? builder.module().add_result(choice, type->ir) : nullptr, expr.span};
  if (is_of_literals) {
    chosen.remake = std::make_shared<std::function<Value(Scalar)>>(
        [=, this](Scalar base) { return add_result(emit_, choice, given, types_.with_base(type, base)); });
  }
  return chosen;
}

/// As in DXC, the right operand is evaluated before the left.
Value Translator::assignment(const Expr& expr) {
  const bool is_step = expr.operands.size() == 1;
  Value right = is_step ? emit_.at(expr.span).number(Scalar::AbstractInt, 1) : value(*expr.operands[1]);
  const Operand left = target(*expr.operands[0]);
  if (expr.kind == Form::Update) {
    if (const std::optional<Value> result = call_operator(expr, expr.name.text, {left, {right}}))
      return *result;
  }
  require_writable(left);
  Value old;
  if (expr.kind != Form::Assign) {
    old = load(left);
    const std::string_view symbol = expr.name.text.substr(0, expr.name.text.size() - 1);
    const std::optional<Value> result =
        is_step ? std::nullopt : call_operator(expr, symbol, {{old}, {right}});
    right = result ? *result : emit_.at(expr.span).binary(expr.op, expr.name.text, old, right);
  }
  emit_.at(expr.span);
  const Value stored = assign(left, right);
  return {left.type, (expr.kind == Form::Postfix ? old : stored).ir, expr.span};
}

bool Translator::is_writable(const Operand& target) {
  return target.place && target.place.is_writable() &&
         (target.place.is_in_resource() || !target.root->is_const);
}

void Translator::require_writable(const Operand& target) {
  const Symbol* root = target.root;
  if (!is_writable(target)) {
    if (!root) throw Fault(target.span, "this cannot be assigned to: it is a value, not a variable");
    const std::string why = !target.place && root->is_resource            ? "it is a global resource"
                            : !target.place || target.place.is_writable() ? "it is const"
                            : target.place.space() == ir::Space::Uniform
                                ? "it is in a constant buffer"
                                : fmt::format("it is a '{}'", to_string(root->type()));
    throw Fault(target.span, "'{}' cannot be written: {}", root->name.text, why)
        .label(root->name.span, "it is declared here");
  }
  const std::span components(target.place.components.data(), target.place.component_count);
  for (const SwizzleComponent& pick : components) {
    if (std::ranges::count(components, pick) > 1)
      throw Fault(target.span, "a swizzle that is assigned to cannot repeat a component");
  }
  if (!target.place.is_in_resource()) survey_.entities[root->id].is_assigned = true;
}

Value Translator::assign(const Operand& target, const Value& value) {
  Value converted = emit_.convert(value, target.type);
  if (!target.field) {
    store(emit_, target.place, target.stored ? emit_.cast(converted, target.stored) : converted);
    return converted;
  }
  const Value unit = emit_.with_field(hlsl::load(emit_, target.place), *target.field, converted);
  store(emit_, target.place, unit);
  return emit_.field_of(unit, *target.field);
}

Value Translator::construct(const Expr& expr) {
  const Type* type = type_of(*expr.type).type;
  if (!type->is_numeric()) {
    throw Fault(expr.type->span, "'{}' has no constructor", to_string(type))
        .note("a declaration takes a list in braces, and a cast of 0 gives zeros");
  }
  Values items;
  uint64_t scalars = 0;
  for (const Expr* argument : expr.operands) {
    Emitter::require_number(items.emplace_back(value(*argument)), expr.type->name.text);
    scalars += items.back().type->scalars;
  }
  emit_.at(expr.span);
  if (scalars == 1) return emit_.cast(items[0], type);
  if (scalars != type->scalars)
    throw Fault(expr.span, "'{}' needs {}, but is given {}", to_string(type),
                counted(type->scalars, "scalar"), scalars);
  return {type, emit_.gather(type, std::move(items)).ir, expr.span};
}

Value Translator::size_of(const Expr& expr) {
  const Type* type = expr.type ? type_of(*expr.type).type
                               : emit_.discarding([&] { return operand(*expr.operands[0]).type; });
  if (!type->is_data()) throw Fault(expr.span, "'{}' has no size", to_string(type));
  return emit_.at(expr.span).number(Scalar::U32,
                                    static_cast<double>(layouts_.of(type, Packing::Tight, true)->size));
}

// Names, members and indexing.

Operand Translator::named(const ast::Name& name) {
  const Symbol* symbol = find(name);
  if (!symbol && name.text == "this") throw Fault(name.span, "only a method has 'this'");
  if (!symbol && name.text.ends_with("DescriptorHeap")) throw unsupported(name.span, "descriptor heaps");
  if (!symbol && std::ranges::any_of(split("RAY_FLAG_ COMMITTED_ CANDIDATE_ HIT_KIND_"),
                                     [&](std::string_view prefix) { return name.text.starts_with(prefix); }))
    throw unsupported(name.span, "ray queries and their constants");
  if (!symbol && find_intrinsic(name.text))
    throw Fault(name.span, "'{}' is a function, and can only be called", name.text);
  if (!symbol) throw undeclared(name, "name", {"true", "false"});
  if (symbol->kind == Symbol::Kind::Value || symbol->kind == Symbol::Kind::Variable)
    return operand_of(*symbol, name.span);
  if (symbol->kind == Symbol::Kind::Field && self_ && self_->type()->scope->reaches(*symbol->owner))
    return field_of(operand_of(*self_, name.span), *symbol, name.span);
  const std::string_view what = symbol->kind == Symbol::Kind::Field ? "a member, and needs an object"
                                : symbol->kind == Symbol::Kind::Functions
                                    ? "a function, and can only be called"
                                : symbol->kind == Symbol::Kind::Type ? "a type, not a value"
                                                                     : "a namespace, not a value";
  throw Fault(name.span, "'{}' is {}", name.text, what).label(symbol->name.span, "it is declared here");
}

Operand Translator::operand_of(const Symbol& symbol, Span span) {
  if (symbol.global) note_use(*symbol.global, span);
  if (symbol.global && survey_.entities[*symbol.global].rests_on_override) {
    has_read_override_ = true;
    if (!user_) survey_.always_reached.push_back(*symbol.global);
  }
  Operand whole{{symbol.type(), symbol.value.ir, span}, {symbol.address}, &symbol};
  // A constant may belong to another module, so recreate it in the current one.
  if (whole.is_constant()) whole.ir = emit_.builder.module().constant(whole.ir->constant);
  return symbol.position ? part_of(whole, emit_.builder.u32(*symbol.position), span) : whole;
}

Operand Translator::part_of(const Operand& whole, ir::Value* index, Span span) {
  emit_.at(span);
  if (whole.place) {
    const Type* type = whole.type->is(Kind::Struct) ? whole.type->part(index->bits()) : whole.type->element;
    return {{type, nullptr, span}, hlsl::part_of(emit_, whole.place, index), whole.root};
  }
  const Value part = emit_.part(whole, index);
  return {{part.type, part.ir, span}, {}, whole.root};
}

Operand Translator::member(const Expr& expr, Operand whole) {
  if (whole.stored) whole = {load(whole)};
  const Type* type = whole.type;
  if (!type->is_numeric()) {
    const Symbol* symbol = !type->scope      ? nullptr
                           : expr.name.scope ? find(expr.name)
                                             : type->scope->find_member(expr.name.text);
    if (symbol && symbol->kind == Symbol::Kind::Field && type->scope->reaches(*symbol->owner))
      return field_of(whole, *symbol, expr.span);
    if (symbol && symbol->type()) return operand_of(*symbol, expr.span);
    Names known;
    for (const Member& member : type->members) known.push_back(member.name);
    throw Fault(expr.name.span, "'{}' has no member '{}'", to_string(type), expr.name.text)
        .suggest(expr.name.text, known);
  }
  std::vector<SwizzleComponent> components;
  for (const Shape pick : read_swizzle(expr.name, type))
    components.push_back({emit_.builder.u32(pick.rows), emit_.builder.u32(pick.columns)});
  const Type* picked =
      types_.numeric(type->base, {0, components.size() == 1 ? 0 : static_cast<uint32_t>(components.size())});
  emit_.at(expr.span);
  if (whole.place) return {{picked, nullptr, expr.span}, swizzle(emit_, whole.place, components), whole.root};
  return {{picked, swizzle(emit_, whole, components).ir, expr.span}, {}, whole.root};
}

Operand Translator::element_of_resource(const Expr& expr, const Operand& whole, const Expr* level) {
  const Type* type = whole.type;
  if (type->is(Kind::Texture) && !(level && type->buffer.is_writable)) {
    ir::Value* number = level ? emit_.convert(value(*level), types_.numeric(Scalar::U32)).ir : nullptr;
    const Value position = value(*expr.operands[1]);
    const Value texture = pointer_to(whole);
    return {{type->element, nullptr, expr.span},
            {texel_address(emit_.at(expr.span), texture, position, number)},
            whole.root};
  }
  if (level) throw Fault(whole.span, "'{}' has no member 'mips'", to_string(type));
  if (!type->element || type->buffer.form >= BufferForm::Append) {
    Fault fault(whole.span, "'{}' cannot be indexed", to_string(type));
    throw type->buffer.form == BufferForm::ByteAddress
        ? fault.note("it is read by 'Load', at an offset in bytes")
        : std::move(fault);
  }
  const Value index = as_index(emit_, value(*expr.operands[1]));
  const Value buffer = pointer_to(whole);
  return {{type->element, nullptr, expr.span},
          {element_address(emit_.at(expr.span), layouts_, buffer, index.ir)},
          whole.root};
}

Operand Translator::element(const Expr& expr) {
  const Expr& base = *expr.operands[0];
  if (base.kind != Form::Index || base.operands[0]->kind != Form::Member ||
      base.operands[0]->name.text != "mips")
    return element(expr, operand(base));
  const Expr& mips = *base.operands[0];
  const Operand owner = operand(*mips.operands[0]);
  return owner.type->is_resource() ? element_of_resource(expr, owner, base.operands[1])
                                   : element(expr, element(base, member(mips, owner)));
}

Operand Translator::element(const Expr& expr, Operand whole) {
  if (whole.stored) whole = {load(whole)};
  const Type* type = whole.type;
  if (type->is_resource()) return element_of_resource(expr, whole, nullptr);
  if (type->is(Kind::Struct)) {
    if (const std::optional<Value> result = call_operator(expr, "[]", {whole, {value(*expr.operands[1])}}))
      return {*result};
  }
  if (!type->element) throw Fault(whole.span, "'{}' cannot be indexed", to_string(type));
  const Value index = as_index(emit_, value(*expr.operands[1]));
  // Report this only in the checking pass. A kernel's pass also folds variables that are never assigned, and
  // those are not constant expressions in the source.
  if (!plan_ && index.is_constant() && index.ir->bits() >= type->count) {
    throw Fault(index.span, "index {} is out of bounds for '{}'",
                to_integer(index.ir->scalar(), index.ir->bits()), to_string(type));
  }
  Operand part = part_of(whole, index.ir, expr.span);
  if (!part.type->is(Kind::Buffer) || part.type->buffer.form != BufferForm::Constant) return part;
  return {{part.type->element, nullptr, expr.span},
          {constants_at(pointer_to(part).ir, part.type->element)},
          part.root};
}

}  // namespace lanework::hlsl

#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using Kind = Type::Kind;

List<ast::TemplateArgument> arguments_of(const ast::TypeName& name) {
  return name.name.arguments ? *name.name.arguments : List<ast::TemplateArgument>();
}

Span span_of(const ast::TemplateArgument& argument) {
  return argument.type ? argument.type->span : argument.value->span;
}

void refuse_arguments(const ast::TypeName& name) {
  if (name.name.arguments) throw Fault(name.span, "'{}' takes nothing between '<' and '>'", name.name.text);
}

}  // namespace

Declared Translator::type_of(const ast::TypeName& name) {
  const auto deeper = descend(name.span);
  Declared declared;
  if (name.definition) {
    const auto defined = defined_types_.find(id_of(*name.definition));
    if (defined == defined_types_.end() || !defined->second)
      throw unsupported(name.span, "variables of a struct that is left out");
    declared.type = defined->second;
  } else if (const Symbol* symbol = find(name.name)) {
    if (symbol->kind != Symbol::Kind::Type)
      throw Fault(name.name.span, "'{}' is not a type", name.name.text)
          .label(symbol->name.span, "it is declared here");
    if (!symbol->declared.type) throw Fault(name.name.span, "'{}' cannot hold itself", name.name.text);
    if (symbol->templates.empty()) refuse_arguments(name);
    declared = symbol->declared;
  } else {
    declared = predeclared_type(name);
  }
  declared.type = with_lengths(declared.type, name.lengths, name.span);
  declared.is_const |= name.has(ast::kConst);
  declared.modifiers |= name.modifiers & (ast::kCoherent | ast::kUnorm | ast::kSnorm);
  if (name.has(ast::kRowMajor) || name.has(ast::kColumnMajor))
    declared.is_row_major = name.has(ast::kRowMajor);
  // Record the pragma's order now, so that a typedef keeps it.
  if (!declared.is_row_major) declared.is_row_major = name.packs_row_major;
  return declared;
}

Declared Translator::predeclared_type(const ast::TypeName& name) {
  using Form = PredeclaredType::Kind;
  const PredeclaredType* known = find_predeclared_type(name.name.text);
  if (!known) throw undeclared(name.name, "type", predeclared_type_names());
  if (known->kind == Form::Unsupported)
    throw unsupported(name.name.span, fmt::format("{}, such as '{}',", known->family, name.name.text));
  if (known->kind == Form::Buffer) return buffer_type(name, known->buffer);
  if (known->kind == Form::Texture) {
    const Declared texel = texel_type(name);
    if (bits_in(texel.type->base) == 64) throw unsupported(name.span, "textures of 64-bit numbers");
    return {.type = types_.texture(known->dimension, known->buffer.is_writable, texel.type),
            .modifiers = texel.modifiers};
  }
  if (known->kind == Form::ConstantBuffer) {
    const Type* held = held_type(name).type;
    if (!held->is(Kind::Struct))
      throw Fault(span_of(arguments_of(name)[0]), "a 'ConstantBuffer' holds a struct, not '{}'",
                  to_string(held));
    return {.type = held, .is_const = true, .is_constant_buffer = true};
  }
  if (!arguments_of(name).empty() && (known->kind == Form::Vector || known->kind == Form::Matrix))
    return {numeric_template(name, known->shape)};
  refuse_arguments(name);
  if (known->kind == Form::Sampler) return {types_.sampler(known->is_comparison)};
  return {known->kind == Form::Void ? types_.void_type() : types_.numeric(known->base, known->shape)};
}

/// The parser takes a name that it does not know as a type for an expression.
Declared Translator::type_argument(const ast::TemplateArgument& argument) {
  if (argument.type) return type_of(*argument.type);
  if (argument.value->kind != Expr::Kind::Name) throw Fault(argument.value->span, "expected a type");
  return type_of(ast::TypeName{argument.value->name, argument.value->span});
}

const Type* Translator::numeric_template(const ast::TypeName& name, Shape shape) {
  const List<ast::TemplateArgument> given = arguments_of(name);
  const Type* scalar = type_argument(given[0]).type;
  if (!scalar->is(Kind::Scalar))
    throw Fault(span_of(given[0]), "a {} is made of scalars, not of '{}'", name.name.text, to_string(scalar));
  const std::vector<uint32_t*> sizes =
      shape.rows != 0 ? std::vector{&shape.rows, &shape.columns} : std::vector{&shape.columns};
  if (given.size() - 1 > sizes.size())
    throw Fault(name.span, "a {} has {}, not {}", name.name.text, counted(sizes.size(), "size"),
                given.size() - 1);
  for (size_t i = 1; i < given.size(); ++i) {
    if (given[i].type) throw Fault(given[i].type->span, "expected the size of a {}", name.name.text);
    *sizes[i - 1] = whole_number(*given[i].value, fmt::format("the size of a {}", name.name.text), 1, 4);
  }
  return types_.numeric(scalar->base, shape);
}

Declared Translator::held_type(const ast::TypeName& name) {
  if (arguments_of(name).size() != 1)
    throw Fault(name.span, "'{}' needs one type between '<' and '>'", name.name.text);
  const Declared held = type_argument(arguments_of(name)[0]);
  if (!held.type->is_data() || held.type->scalars == 0)
    throw Fault(span_of(arguments_of(name)[0]), "a buffer cannot hold '{}'", to_string(held.type));
  return held;
}

Declared Translator::texel_type(const ast::TypeName& name) {
  if (arguments_of(name).empty()) return {types_.vector(Scalar::F32, 4)};
  const Declared held = held_type(name);
  if (held.type->is(Kind::Scalar) || held.type->is(Kind::Vector)) return held;
  throw Fault(span_of(arguments_of(name)[0]), "a '{}' holds scalars or vectors, not '{}'", name.name.text,
              to_string(held.type))
      .note("a '{}' holds anything", name_of({BufferForm::Structured, name.name.text.starts_with("RW")}));
}

Declared Translator::buffer_type(const ast::TypeName& name, BufferKind kind) {
  if (kind.form == BufferForm::ByteAddress) {
    refuse_arguments(name);
    return {types_.buffer(kind, nullptr, false)};
  }
  const Declared held = kind.form == BufferForm::Typed ? texel_type(name) : held_type(name);
  return {.type = types_.buffer(kind, held.type, holds_matrices(held.type) && held.is_row_major == true),
          .modifiers = held.modifiers};
}

Declared Translator::type_of(const Decl& decl, bool may_be_open) {
  Declared declared = type_of(*decl.type);
  if (!decl.lengths.empty() && std::exchange(declared.is_constant_buffer, false))
    declared = {types_.buffer({BufferForm::Constant}, declared.type, false)};
  const bool is_open = may_be_open && decl.value && !decl.lengths.empty() && !decl.lengths[0];
  declared.type = with_lengths(declared.type, decl.lengths.subspan(is_open ? 1 : 0), decl.name.span);
  if (declared.type->is(Kind::Void) && decl.kind == Decl::Kind::Variable)
    throw Fault(decl.type->span, "only the result of a function can be 'void'");
  return declared;
}

const Type* Translator::with_lengths(const Type* element, ast::Lengths lengths, Span span) {
  for (size_t i = lengths.size(); i-- > 0;) {
    if (element->holds_resources && !lengths[i]) throw unsupported(span, "unbounded arrays of resources");
    if (element->is(Kind::Void)) throw Fault(span, "an array cannot hold 'void'");
    if (!lengths[i])
      throw Fault(span, "this array needs a length")
          .note("only an initialiser can give one, and only the first");
    element = types_.array(element, whole_number(*lengths[i], "the length of an array", 1), span);
  }
  return element;
}

Member Translator::member_of(const Decl& decl, const Declared& declared) {
  if (declared.is_constant_buffer) throw unsupported(decl.type->span, "constant buffers inside structs");
  return {decl.name.text, decl.name.span, declared.type, declared.is_row_major == true,
          decl.annotations->semantic};
}

/// An enum is treated as an alias of its underlying type.
void Translator::declare_enum(const Decl& decl) {
  const Type* type = defined_types_[id_of(decl)] =
      decl.type ? type_of(*decl.type).type : types_.numeric(Scalar::I32);
  if (!type->is(Kind::Scalar) || !is_integer(type->base))
    throw Fault(decl.type->span, "an enum is made of integers, not of '{}'", to_string(type));
  Scope& scope = new_scope();
  if (decl.name) {
    Symbol& symbol = add(decl, Symbol::Kind::Type);
    symbol.declared = {.type = type, .is_enum = true};
    symbol.members = &scope;
  }
  within(scope, [&] {
    Value next = emit_.zero(type);
    for (const Decl* enumerator : decl.members) {
      if (enumerator->value) next = constant(*enumerator->value, type, "an enumerator");
      Symbol& symbol = add(*enumerator, Symbol::Kind::Value);
      symbol.is_const = true;
      symbol.value = next;
      if (decl.kind == Decl::Kind::Enum) scope.outer()->add(symbol);
      next = emit_.binary(ir::Op::Add, "+", next, emit_.number(type->base, 1));
    }
  });
}

Value Translator::constant(const Expr& expr, const Type* type, std::string_view what) {
  return emit_.discarding([&] {
    const Value given = value(expr);
    if (!given.is_constant()) throw Fault(expr.span, "{} must be a constant expression", what);
    return type ? emit_.convert(given, type) : given;
  });
}

uint32_t Translator::whole_number(const Expr& expr, std::string_view what, uint32_t least, uint32_t most) {
  const Value given = constant(expr, nullptr, what);
  if (!given.type->is(Kind::Scalar) || is_float(given.base()))
    throw Fault(expr.span, "{} must be an integer, not '{}'", what, to_string(given.type));
  const Integer number = to_integer(given.ir->scalar(), given.ir->bits());
  if (number < least && most == UINT32_MAX)
    throw Fault(expr.span, "{} must be at least {}, not {}", what, least, number);
  if (number < least || number > most)
    throw Fault(expr.span, "{} must be from {} to {}, not {}", what, least, most, number);
  return static_cast<uint32_t>(number);
}

}  // namespace lanework::hlsl

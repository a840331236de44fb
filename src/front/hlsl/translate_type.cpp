#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using Kind = Type::Kind;

void refuse_arguments(const ast::TypeName& name) {
  if (name.argument) throw Fault(name.span, "'{}' takes nothing between '<' and '>'", name.name.text);
}

}  // namespace

Declared Translator::type_of(const ast::TypeName& name) {
  Declared declared;
  if (name.definition) {
    declared.type = defined_types_.at(name.definition);
  } else if (const Symbol* symbol = find(name.name)) {
    if (symbol->kind != Symbol::Kind::Type)
      throw Fault(name.name.span, "'{}' is not a type", name.name.text)
          .label(symbol->name.span, "it is declared here");
    if (!symbol->declared.type) throw Fault(name.name.span, "'{}' cannot hold itself", name.name.text);
    refuse_arguments(name);
    declared = symbol->declared;
  } else {
    declared = predeclared_type(name);
  }
  declared.type = with_lengths(declared.type, name.lengths, name.span);
  declared.is_const |= name.has(ast::kConst);
  if (name.has(ast::kRowMajor) || name.has(ast::kColumnMajor))
    declared.is_row_major = name.has(ast::kRowMajor);
  // Record the pragma's order now, so that a typedef keeps it.
  if (!declared.is_row_major) declared.is_row_major = name.packs_row_major;
  return declared;
}

Declared Translator::predeclared_type(const ast::TypeName& name) {
  using Form = PredeclaredType::Kind;
  const PredeclaredType* known = find_predeclared_type(name.name.text);
  if (!known || known->kind == Form::Unsupported)
    throw undeclared(name.name, "type", predeclared_type_names());
  if (known->kind == Form::Buffer) return {buffer_type(name, known->buffer)};
  if (known->kind == Form::ConstantBuffer) {
    const Type* held = held_type(name).type;
    if (!held->is(Kind::Struct))
      throw Fault(name.argument->span, "a 'ConstantBuffer' holds a struct, not '{}'", to_string(held));
    return {.type = held, .is_const = true, .is_constant_buffer = true};
  }
  if (name.argument && (known->kind == Form::Vector || known->kind == Form::Matrix))
    return {numeric_template(name, known->shape)};
  refuse_arguments(name);
  return {known->kind == Form::Void ? types_.void_type() : types_.numeric(known->base, known->shape)};
}

const Type* Translator::numeric_template(const ast::TypeName& name, Shape shape) {
  const Type* scalar = type_of(*name.argument).type;
  if (!scalar->is(Kind::Scalar))
    throw Fault(name.argument->span, "a {} is made of scalars, not of '{}'", name.name.text,
                to_string(scalar));
  const std::vector<uint32_t*> sizes =
      shape.rows != 0 ? std::vector{&shape.rows, &shape.columns} : std::vector{&shape.columns};
  if (name.sizes.size() > sizes.size())
    throw Fault(name.span, "a {} has {}, not {}", name.name.text, counted(sizes.size(), "size"),
                name.sizes.size());
  for (size_t i = 0; i < name.sizes.size(); ++i)
    *sizes[i] = whole_number(*name.sizes[i], fmt::format("the size of a {}", name.name.text), 1, 4);
  return types_.numeric(scalar->base, shape);
}

Declared Translator::held_type(const ast::TypeName& name) {
  if (!name.argument || !name.sizes.empty())
    throw Fault(name.span, "'{}' needs one type between '<' and '>'", name.name.text);
  const Declared held = type_of(*name.argument);
  if (!held.type->is_value() || held.type->scalars == 0)
    throw Fault(name.argument->span, "a buffer cannot hold '{}'", to_string(held.type));
  return held;
}

const Type* Translator::buffer_type(const ast::TypeName& name, BufferKind kind) {
  if (kind.form == BufferForm::ByteAddress) {
    refuse_arguments(name);
    return types_.buffer(kind, nullptr, false);
  }
  const Declared held = held_type(name);
  if (kind.form == BufferForm::Typed && !held.type->is(Kind::Scalar) && !held.type->is(Kind::Vector)) {
    throw Fault(name.argument->span, "a '{}' holds scalars or vectors, not '{}'", name.name.text,
                to_string(held.type))
        .note("a '{}' holds anything", name_of({BufferForm::Structured, kind.is_writable}));
  }
  return types_.buffer(kind, held.type, holds_matrices(held.type) && held.is_row_major == true);
}

Declared Translator::type_of(const Decl& decl, bool may_be_open) {
  Declared declared = type_of(*decl.type);
  if (declared.is_constant_buffer && !decl.lengths.empty())
    throw unsupported(decl.name.span, "arrays of buffers");
  const bool is_open = may_be_open && decl.value && !decl.lengths.empty() && !decl.lengths[0];
  declared.type = with_lengths(declared.type, decl.lengths.subspan(is_open ? 1 : 0), decl.name.span);
  if (declared.type->is(Kind::Void) && decl.kind == Decl::Kind::Variable)
    throw Fault(decl.type->span, "only the result of a function can be 'void'");
  return declared;
}

const Type* Translator::with_lengths(const Type* element, ast::Lengths lengths, Span span) {
  for (size_t i = lengths.size(); i-- > 0;) {
    if (element->is(Kind::Buffer)) throw unsupported(span, "arrays of buffers");
    if (element->is(Kind::Void)) throw Fault(span, "an array cannot hold 'void'");
    if (!lengths[i])
      throw Fault(span, "this array needs a length")
          .note("only an initialiser can give one, and only the first");
    element = types_.array(element, whole_number(*lengths[i], "the length of an array", 1), span);
  }
  return element;
}

Member Translator::member_of(const Decl& decl, const Declared& declared) {
  if (declared.type->is(Kind::Buffer) || declared.is_constant_buffer)
    throw unsupported(decl.type->span, "buffers inside structs");
  return {decl.name.text, decl.name.span, declared.type, declared.is_row_major == true,
          decl.annotations->semantic};
}

/// Declares a struct. Methods are declared last, since they may use the struct's type and all its members.
void Translator::declare_struct(const Decl& decl) {
  Scope& scope = new_scope();
  Symbol* symbol = decl.name ? &add(decl, Symbol::Kind::Type) : nullptr;
  if (symbol) symbol->members = &scope;
  within(scope, [&] {
    std::vector<Member> members;
    for (const Decl* member : decl.members) {
      if (member->kind == Decl::Kind::Function) continue;
      if (member->kind == Decl::Kind::Namespace || member->kind == Decl::Kind::ConstantBuffer)
        throw Fault(member->name.span, "'{}' cannot be declared inside a struct", member->name.text);
      if (member->kind != Decl::Kind::Variable || member->type->has(ast::kStatic)) {
        declare(*member);
        continue;
      }
      if (member->value) throw Fault(member->value->span, "a member cannot have an initialiser");
      if (member->type->has(ast::kPrecise)) survey_.entities[decl.id].is_precise = true;
      add(*member, Symbol::Kind::Field).position = members.size();
      members.push_back(member_of(*member, type_of(*member)));
    }
    if (survey_.entities[decl.id].is_precise) survey_.always_reached.push_back(decl.id);
    const Type* type =
        types_.structure(decl.name ? decl.name.text : "Unnamed", std::move(members), &scope, decl.name.span);
    defined_types_[&decl] = type;
    if (symbol) symbol->declared.type = type;
    for (const Decl* member : decl.members) {
      if (member->kind != Decl::Kind::Function) continue;
      declare_function(*member, member->type->has(ast::kStatic) ? nullptr : type, decl.end);
    }
  });
}

/// An enum is treated as an alias of its underlying type.
void Translator::declare_enum(const Decl& decl) {
  const Type* type = defined_types_[&decl] =
      decl.type ? type_of(*decl.type).type : types_.numeric(Scalar::I32);
  if (!type->is(Kind::Scalar) || !is_integer(type->base))
    throw Fault(decl.type->span, "an enum is made of integers, not of '{}'", to_string(type));
  Scope& scope = new_scope();
  if (decl.name) {
    Symbol& symbol = add(decl, Symbol::Kind::Type);
    symbol.declared.type = type;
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

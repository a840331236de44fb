#include "front/wgsl/resolver.h"
#include "ir/check_limits.h"

namespace lanework::wgsl {
namespace {

using Kind = Predeclared::Kind;
using DeclKind = ast::Decl::Kind;

std::string_view describe(DeclKind kind) {
  switch (kind) {
    case DeclKind::Var: return "a variable";
    case DeclKind::Const: return "a constant";
    case DeclKind::Override: return "an override";
    case DeclKind::Parameter: return "a parameter";
    case DeclKind::Alias:
    case DeclKind::Struct: return "a type";
    case DeclKind::Function: return "a function";
    default: return "a value";
  }
}

std::string_view describe(Kind kind) {
  switch (kind) {
    case Kind::Space: return "an address space";
    case Kind::Access: return "an access mode";
    case Kind::Format: return "a texel format";
    case Kind::Bitcast:
    case Kind::Function: return "a built-in function";
    default: return "a type";
  }
}

std::string_view reason(const Type* obstacle) {
  if (obstacle->is_runtime_array()) return "has no fixed size";
  if (is_override_sized(obstacle)) return "is sized by an override";
  switch (obstacle->kind) {
    case Type::Kind::Atomic: return "is atomic";
    case Type::Kind::Pointer: return "is a pointer";
    case Type::Kind::Opaque: return "is a texture or a sampler";
    default: return "has no layout that the host shares; use u32 for bool";
  }
}

}  // namespace

Fault Resolver::wrong_kind(const ast::Expr& expr, std::string_view wanted) const {
  if (expr.kind != ast::Expr::Kind::Name) return {expr.span, "expected {}, found a value", wanted};
  Fault fault(expr.word, "expected {}, but '{}' is {}", wanted, text(expr.word),
              expr.decl ? describe(expr.decl->kind) : describe(predeclared(expr)->kind));
  if (expr.decl) fault.label(expr.decl->span, "it is declared here");
  return fault;
}

void Resolver::require(const Type* type, Types::Property property, Span span, std::string_view what) {
  if (types_.is(type, property)) return;
  const Type* obstacle = types_.obstacle(type, property);
  const std::string subject = obstacle == type ? "it" : fmt::format("its part '{}'", to_string(obstacle));
  throw Fault(span, "'{}' cannot be {}: {} {}", to_string(type), what, subject, reason(obstacle));
}

void Resolver::require(ast::Extension extension, Span span, std::string_view what) const {
  if (module_.syntax.enables(extension)) return;
  throw Fault(span, "'{}' needs 'enable {};' at the top of the source", what, name_of(extension));
}

void Resolver::expect_template_arguments(const ast::Expr& name, size_t fewest, size_t most) const {
  const size_t count = name.operands.size();
  if (count >= fewest && count <= most) return;
  if (most == 0) throw Fault(name.span, "'{}' takes no template arguments", text(name.word));
  const std::string range = fewest == most ? "" : fmt::format("{} or ", fewest);
  throw Fault(name.span, "'{}' takes {}{}, not {}", text(name.word), range,
              counted(most, "template argument"), count);
}

const Predeclared& Resolver::enumerant(const ast::Expr& expr, Kind kind) {
  const Predeclared* meaning = expr.kind == ast::Expr::Kind::Name ? predeclared(expr) : nullptr;
  if (!meaning || meaning->kind != kind) throw wrong_kind(expr, describe(kind));
  expect_template_arguments(expr, 0, 0);
  return *meaning;
}

const Type* Resolver::type(const ast::Expr& expr) {
  if (expr.kind == ast::Expr::Kind::Name) {
    if (const Predeclared* meaning = predeclared(expr)) {
      if (meaning->is_type()) return predeclared_type(expr, *meaning);
    } else if (expr.decl->kind == DeclKind::Alias || expr.decl->kind == DeclKind::Struct) {
      expect_template_arguments(expr, 0, 0);
      return module_[expr.decl].type;
    }
  }
  throw wrong_kind(expr, "a type");
}

const Type* Resolver::predeclared_type(const ast::Expr& expr, const Predeclared& meaning) {
  switch (meaning.kind) {
    case Kind::Shape: return shape_type(expr, meaning.type);
    case Kind::Array: return array_type(expr);
    case Kind::Pointer: return pointer_type(expr);
    case Kind::Texture: return texture_type(expr, *meaning.texture);
    case Kind::Atomic: {
      expect_template_arguments(expr, 1, 1);
      const Type* value = type(*expr.operands[0]);
      if (value == ir::vector_type(Scalar::U32, 2)) throw unsupported(expr.span, "atomic_vec2u_min_max");
      if (!is_integer_scalar(value))
        throw Fault(expr.span, "an atomic holds i32 or u32, not '{}'", to_string(value));
      return types_.table.atomic(value->scalar);
    }
    case Kind::Sampler:
      expect_template_arguments(expr, 0, 0);
      return ir::sampler_type(text(expr.word) != "sampler");
    default:
      expect_template_arguments(expr, 0, 0);
      if (meaning.type->scalar == Scalar::F16) require(ast::Extension::F16, expr.span, text(expr.word));
      return meaning.type;
  }
}

const Type* Resolver::shape_type(const ast::Expr& expr, const Type* shape) {
  expect_template_arguments(expr, 1, 1);
  const Type* element = type(*expr.operands[0]);
  const bool matrix = shape->is(Type::Kind::Matrix);
  if (!element->is_scalar() || (matrix && !is_float(element->scalar))) {
    throw Fault(expr.operands[0]->span, "{}, not '{}'",
                matrix ? "a matrix holds f32 or f16" : "a vector holds scalars", to_string(element));
  }
  return with_scalar(shape, element->scalar);
}

const Type* Resolver::array_type(const ast::Expr& expr) {
  expect_template_arguments(expr, 1, 2);
  const Type* element = type(*expr.operands[0]);
  require(element, Types::kFixedSize, expr.operands[0]->span, "an array's element");
  if (expr.operands.size() == 1) return within_limits(types_.table.array(element, 0), expr.span);

  const ast::Expr& written = *expr.operands[1];
  const Scoped always(evaluating_, true);
  const Expr* count = value(written, Phase::Override, "an array's count");
  if (!is_integer_scalar(count->type)) {
    throw Fault(written.span, "an array's count must be an integer, not '{}'", to_string(count->type));
  }
  count = concrete(count);
  if (!count->constant()) {
    // Two override-sized arrays have the same type only if both counts are identifiers naming the same
    // override.
    std::string name(text(written.span));
    if (written.kind != ast::Expr::Kind::Name) name += fmt::format(" /* {} */", ++computed_counts_);
    return within_limits(types_.table.override_sized_array(element, std::move(name)), expr.span);
  }
  const int64_t elements = to_integer(count->type->scalar, count->value->bits());
  if (elements <= 0) throw Fault(written.span, "an array's count must be positive, not {}", elements);
  return within_limits(types_.table.array(element, elements), expr.span);
}

const Type* Resolver::within_limits(const Type* type, Span span) {
  ir::check_type_size(type, span);
  return type;
}

const Type* Resolver::pointer_type(const ast::Expr& expr) {
  expect_template_arguments(expr, 2, 3);
  const ir::Space space = enumerant(*expr.operands[0], Kind::Space).space;
  const ast::Expr* access = expr.operands.size() == 3 ? expr.operands[2] : nullptr;
  return pointer_to(type(*expr.operands[1]), expr.operands[1]->span, space, access);
}

/// Returns the type of a pointer or a variable, after checking the address space rules that both share.
const Type* Resolver::pointer_to(const Type* pointee, Span span, ir::Space space, const ast::Expr* access) {
  using enum ir::Space;
  ir::AccessMode mode =
      space == Uniform || space == Storage ? ir::AccessMode::Read : ir::AccessMode::ReadWrite;
  if (access) {
    mode = enumerant(*access, Kind::Access).access;
    if (space != Storage) throw Fault(access->span, "only 'storage' memory takes an access mode");
    if (mode == ir::AccessMode::Write)
      throw Fault(access->span, "'storage' memory is either 'read' or 'read_write'");
  }
  const auto need = [&](Types::Property property, std::string_view mode_name = "") {
    if (!types_.is(pointee, property))
      require(pointee, property, span, fmt::format("in {}'{}' memory", mode_name, name_of(space)));
  };
  if (space == Uniform || space == Storage) need(Types::kHostShareable);
  if (space == Uniform || space == Function || space == Private) need(Types::kConstructible);
  if (space == Workgroup && !is_override_sized(pointee)) need(Types::kFixedSize);
  if (space == Storage && mode == ir::AccessMode::Read) need(Types::kAtomicFree, "read-only ");
  return types_.table.pointer(space, pointee, mode);
}

const Type* Resolver::texture_type(const ast::Expr& expr, Texture kind) {
  using Family = Texture::Family;
  const size_t count = kind.family == Family::Storage ? 2 : kind.family == Family::Sampled ? 1 : 0;
  expect_template_arguments(expr, count, count);
  if (kind.family == Family::Sampled) {
    const Type* texel = type(*expr.operands[0]);
    if (!is_integer_scalar(texel) && texel != ir::scalar_type(Scalar::F32)) {
      throw Fault(expr.operands[0]->span, "a texture holds f32, i32 or u32, not '{}'", to_string(texel));
    }
    kind.scalar = texel->scalar;
  }
  if (kind.family == Family::Storage) {
    enumerant(*expr.operands[0], Kind::Format);
    kind.access = enumerant(*expr.operands[1], Kind::Access).access;
    kind.format = find_texel_format(text(expr.operands[0]->word));
    kind.scalar = kind.format->scalar();
  }
  return ir::texture_type(kind);
}

}  // namespace lanework::wgsl

#include "ir/type.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <numeric>

#include "base/limits.h"
#include "ir/syntax.h"

namespace lanework::ir {
namespace {

constexpr uint64_t kHuge = uint64_t{1} << 62;

uint64_t saturated(uint64_t value) { return std::min(value, kHuge); }
uint64_t product(uint64_t a, uint64_t b) { return b != 0 && a > kHuge / b ? kHuge : a * b; }
uint64_t round_up(uint64_t value, uint64_t align) { return saturated((value + align - 1) / align * align); }

/// Lays out `count` elements, each aligned as the element type requires.
Type sequence(Type::Kind kind, const Type* element, uint32_t count) {
  const uint64_t stride = round_up(element->size, element->align);
  const uint32_t laid_out = std::max(count, 1U);
  return {.kind = kind,
          .scalar = element->scalar,
          .element = element,
          .count = count,
          .align = element->align,
          .size = product(stride, laid_out),
          .stride = stride,
          .scalars = product(element->scalars, laid_out),
          .words = product(element->words, laid_out),
          .made_of = element->made_of,
          .depth = element->depth + 1};
}

/// The scalar, vector and matrix types of one scalar kind. Matrices are indexed by columns, then rows.
struct Family {
  Type scalar;
  std::array<Type, 5> vectors;
  std::array<std::array<Type, 5>, 5> matrices;

  void fill(Scalar kind) {
    scalar = {.scalar = kind,
              .align = size_of(kind),
              .size = size_of(kind),
              .scalars = 1,
              .words = size_of(kind) == 8 ? 2U : 1U,
              .made_of = scalar_set(kind)};
    for (uint32_t rows = 2; rows <= 4; ++rows) {
      vectors[rows] = sequence(Type::Kind::Vector, &scalar, rows);
      vectors[rows].align *= rows == 2 ? 2 : 4;
      for (uint32_t columns = 2; columns <= 4; ++columns) {
        matrices[columns][rows] = sequence(Type::Kind::Matrix, &vectors[rows], columns);
      }
    }
  }
};

const Family& family_of(Scalar scalar) {
  // Never freed, so that static objects may hold types until the very end.
  static const auto* const families = [] {
    auto* all = new std::array<Family, kScalars.size()>;
    for (size_t kind = 0; kind < kScalars.size(); ++kind) (*all)[kind].fill(static_cast<Scalar>(kind));
    return all;
  }();
  return (*families)[static_cast<size_t>(scalar)];
}

const Type* opaque_type(const std::string& name, const std::optional<Texture>& texture) {
  static auto& types = *new std::map<std::string, Type>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return &types.try_emplace(name, Type{.kind = Type::Kind::Opaque, .name = name, .texture = texture})
              .first->second;
}

}  // namespace

std::string_view name_of(Space space) {
  constexpr std::array kNames{"function", "private", "workgroup", "uniform", "storage", "constant", "handle"};
  return kNames[static_cast<size_t>(space)];
}

const Type* scalar_type(Scalar scalar) { return &family_of(scalar).scalar; }
const Type* vector_type(Scalar scalar, uint32_t count) { return &family_of(scalar).vectors.at(count); }
const Type* matrix_type(Scalar scalar, uint32_t columns, uint32_t rows) {
  return &family_of(scalar).matrices.at(columns).at(rows);
}

const Type* numbers_type(Scalar scalar, uint32_t count) {
  return count == 1 ? scalar_type(scalar) : vector_type(scalar, count);
}

std::string Texture::keyword() const {
  constexpr std::array kDimensions{"1d", "1d_array", "2d", "2d_array", "3d", "cube", "cube_array", "buffer"};
  if (family == Family::External) return "texture_external";
  return fmt::format("texture_{}{}{}",
                     family == Family::Depth     ? "depth_"
                     : family == Family::Storage ? "storage_"
                                                 : "",
                     is_multisampled ? "multisampled_" : "", kDimensions[static_cast<size_t>(dimension)]);
}

const TexelFormat& Texture::usual_format() const {
  return format ? *format : family == Family::Depth ? texel_format("depth32float") : plain_format(scalar, 4);
}

const Type* sampler_type(bool is_comparison) {
  return opaque_type(is_comparison ? "sampler_comparison" : "sampler", std::nullopt);
}

const Type* texture_type(const Texture& texture) {
  std::string name = texture.keyword();
  if (texture.family == Texture::Family::Sampled) name += fmt::format("<{}>", name_of(texture.scalar));
  if (texture.format)
    name += fmt::format("<{}, {}>", texture.format->name,
                        syntax::kAccessModes[static_cast<size_t>(texture.access)]);
  return opaque_type(name, texture);
}

const Type* tile_type(Scalar scalar, const std::vector<uint32_t>& shape) {
  if (shape.empty()) return scalar_type(scalar);
  static auto& tiles = *new std::map<std::pair<Scalar, std::vector<uint32_t>>, Type>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto [known, is_new] = tiles.try_emplace({scalar, shape});
  if (is_new) {
    known->second = sequence(Type::Kind::Tile, scalar_type(scalar),
                             std::reduce(shape.begin(), shape.end(), 1U, std::multiplies()));
    known->second.shape = shape;
  }
  return &known->second;
}

const Type* token_type() {
  static const auto* const token = new Type{.kind = Type::Kind::Token, .name = "token"};
  return token;
}

bool is_tile_shape(const std::vector<uint32_t>& shape) {
  uint64_t elements = 1;
  return shape.size() <= limits::kTileAxes && std::ranges::all_of(shape, [&](uint32_t extent) {
           return std::has_single_bit(extent) && (elements *= extent) <= limits::kTileElements;
         });
}

const Type* with_scalar(const Type* shape, Scalar scalar) {
  if (shape->is(Type::Kind::Tile)) return scalar == shape->scalar ? shape : tile_type(scalar, shape->shape);
  if (shape->is(Type::Kind::Matrix)) return matrix_type(scalar, shape->count, shape->rows());
  return shape->is(Type::Kind::Vector) ? vector_type(scalar, shape->count) : scalar_type(scalar);
}

RuntimeArray runtime_array_of(const Type* type) {
  if (type->is_runtime_array()) return {type, 0};
  if (type->members.empty() || !type->members.back().type->is_runtime_array()) return {};
  return {type->members.back().type, type->members.back().offset};
}

std::string to_string(const Type* type) {
  const std::string_view scalar = name_of(type->scalar);
  switch (type->kind) {
    case Type::Kind::Scalar: return std::string(scalar);
    case Type::Kind::Vector: return fmt::format("vec{}<{}>", type->count, scalar);
    case Type::Kind::Matrix: return fmt::format("mat{}x{}<{}>", type->count, type->rows(), scalar);
    case Type::Kind::Atomic: return fmt::format("atomic<{}>", scalar);
    case Type::Kind::Array:
      if (type->is_runtime_array()) return fmt::format("array<{}>", to_string(type->element));
      return fmt::format("array<{}, {}>", to_string(type->element),
                         type->name.empty() ? std::to_string(type->count) : type->name);
    case Type::Kind::Pointer: {
      const bool says_mode = type->space == Space::Storage && type->access == AccessMode::ReadWrite;
      return fmt::format("ptr<{}, {}{}>", name_of(type->space), to_string(type->element),
                         says_mode ? ", read_write" : "");
    }
    case Type::Kind::Tile: return fmt::format("tile<{}, {}>", scalar, fmt::join(type->shape, ", "));
    case Type::Kind::Struct:
    case Type::Kind::Token:
    case Type::Kind::Opaque: break;
  }
  return type->name;
}

const Type* TypeTable::array(const Type* element, uint32_t count) {
  return intern(sequence(Type::Kind::Array, element, count));
}

const Type* TypeTable::override_sized_array(const Type* element, std::string count_name) {
  Type type = sequence(Type::Kind::Array, element, 1);
  type.name = std::move(count_name);
  return intern(std::move(type));
}

const Type* TypeTable::atomic(Scalar scalar) {
  Type type = *scalar_type(scalar);
  type.kind = Type::Kind::Atomic;
  type.element = scalar_type(scalar);
  return intern(std::move(type));
}

const Type* TypeTable::pointer(Space space, const Type* pointee, AccessMode access) {
  return intern({.kind = Type::Kind::Pointer, .element = pointee, .space = space, .access = access});
}

const Type* TypeTable::structure(std::string name, std::vector<Member> members) {
  Type type{
      .kind = Type::Kind::Struct, .count = static_cast<uint32_t>(members.size()), .name = std::move(name)};
  for (Member& member : members) {
    if (member.align == 0) member.align = member.type->align;
    if (member.size == 0) member.size = member.type->size;
    member.offset = round_up(type.size, member.align);
    type.size = saturated(member.offset + member.size);
    type.align = std::max(type.align, member.align);
    type.scalars = saturated(type.scalars + member.type->scalars);
    type.words = saturated(type.words + member.type->words);
    type.made_of |= member.type->made_of;
    type.depth = std::max(type.depth, member.type->depth + 1);
  }
  type.size = round_up(type.size, type.align);
  type.members = std::move(members);
  return &types_.emplace_back(std::move(type));
}

const Type* TypeTable::intern(Type type) {
  const Type*& known = interned_[{type.kind, type.element, type.count, type.space, type.access, type.name}];
  if (!known) known = &types_.emplace_back(std::move(type));
  return known;
}

}  // namespace lanework::ir

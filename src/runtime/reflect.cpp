#include "runtime/reflect.h"

#include <unordered_map>

#include "base/error.h"
#include "base/limits.h"

namespace lanework::runtime {
namespace {

Type::Kind reflect(ir::Type::Kind kind) {
  switch (kind) {
    case ir::Type::Kind::Scalar: return Type::Kind::Scalar;
    case ir::Type::Kind::Vector: return Type::Kind::Vector;
    case ir::Type::Kind::Matrix: return Type::Kind::Matrix;
    case ir::Type::Kind::Array: return Type::Kind::Array;
    case ir::Type::Kind::Struct: return Type::Kind::Struct;
    case ir::Type::Kind::Atomic: return Type::Kind::Atomic;
    case ir::Type::Kind::Opaque: return Type::Kind::Opaque;
    default: internal_error("a pointer in an interface");
  }
}

EntryPoint::Stage reflect(ir::EntryInfo::Stage stage) {
  switch (stage) {
    case ir::EntryInfo::Stage::Vertex: return EntryPoint::Stage::Vertex;
    case ir::EntryInfo::Stage::Fragment: return EntryPoint::Stage::Fragment;
    default: return EntryPoint::Stage::Compute;
  }
}

Binding::Kind reflect(ir::Space space) {
  switch (space) {
    case ir::Space::Uniform: return Binding::Kind::Uniform;
    case ir::Space::Storage: return Binding::Kind::Storage;
    default: return Binding::Kind::Handle;
  }
}

uint32_t alignment_of(const ir::BindingInfo& info) {
  if (info.reflected) return info.space == ir::Space::Storage ? info.reflected->align : 4;
  return (info.type->made_of & scalars_of_size(8)) != 0 ? 8 : std::min(info.type->align, 4U);
}

/// Returns a binding's largest size. It is halved for 8-bit elements, because an in-bounds index must fit in
/// an i32.
uint64_t most_bytes_of(const ir::BindingInfo& info) {
  const bool holds_bytes =
      info.is_accessed_by_bytes || (info.type && (info.type->made_of & scalars_of_size(1)) != 0);
  return limits::kBindingBytes / (holds_bytes ? 2 : 1);
}

std::optional<TextureType> texture_of(const ir::BindingInfo& info) {
  if (!info.texture) return std::nullopt;
  const ir::Texture& type = *info.texture;
  return TextureType{type.dimension, type.scalar, type.family == ir::Texture::Family::Depth,
                     std::string(type.usual_format().name), info.requires_format};
}

/// Converts IR types to public ones, with memoisation: expanded as a tree, nested structs can be
/// exponentially larger than their source.
class TypeReflector {
 public:
  std::shared_ptr<const Type> reflect_type(const ir::Type* type) {
    if (const auto known = done_.find(type); known != done_.end()) return known->second;
    Type made{.kind = reflect(type->kind),
              .name = ir::to_string(type),
              .scalar = type->scalar,
              .size = type->size,
              .align = type->align};
    if (made.kind == Type::Kind::Vector || made.kind == Type::Kind::Matrix ||
        made.kind == Type::Kind::Array) {
      made.element = reflect_type(type->element);
      made.count = type->count;
      made.stride = type->stride;
    }
    for (const ir::Member& member : type->members) {
      made.members.push_back({member.name, member.offset, reflect_type(member.type)});
    }
    return done_[type] = std::make_shared<Type>(std::move(made));
  }

 private:
  std::unordered_map<const ir::Type*, std::shared_ptr<const Type>> done_;
};

}  // namespace

std::vector<EntryPoint> reflect_entry_points(const ir::Interface& interface) {
  std::vector<EntryPoint> entry_points;
  entry_points.reserve(interface.entries.size());
  for (const ir::EntryInfo& info : interface.entries) {
    entry_points.push_back(
        {info.name, reflect(info.stage), info.workgroup_size, info.bindings, info.overrides, info.is_called});
  }
  return entry_points;
}

std::vector<Binding> reflect_bindings(const ir::Interface& interface) {
  TypeReflector types;
  std::vector<Binding> bindings;
  bindings.reserve(interface.bindings.size());
  for (const ir::BindingInfo& info : interface.bindings) {
    bindings.push_back({info.name, info.group, info.binding, reflect(info.space), info.writable,
                        info.reflected ? info.reflected : types.reflect_type(info.type), alignment_of(info),
                        most_bytes_of(info), texture_of(info), info.is_comparison});
  }
  return bindings;
}

std::vector<Override> reflect_overrides(const ir::Interface& interface) {
  std::vector<Override> overrides;
  overrides.reserve(interface.overrides.size());
  for (const ir::OverrideInfo& info : interface.overrides) {
    overrides.push_back({info.name, info.id, info.type, info.has_default});
  }
  return overrides;
}

}  // namespace lanework::runtime

#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "front/wgsl/textures.h"
#include "ir/type.h"

namespace lanework::wgsl {

using ir::Type;

inline bool is_scalar_or_vector(const Type* type) {
  return type->is_scalar() || type->is(Type::Kind::Vector);
}
inline bool is_integer_scalar(const Type* type) { return type->is_scalar() && is_integer(type->scalar); }
inline bool is_override_sized(const Type* type) { return type->is(Type::Kind::Array) && !type->name.empty(); }

/// WGSL's rules about types, and the types that only WGSL has.
class Types {
 public:
  enum Property : uint8_t {
    kPlain = 1 << 0,          ///< Not a pointer, a texture or a sampler.
    kConstructible = 1 << 1,  ///< It can be created, loaded, stored, passed and returned.
    kHostShareable = 1 << 2,
    kFixedSize = 1 << 3,  ///< It has a creation-fixed footprint: a size that needs no override.
    kAtomicFree = 1 << 4,
  };

  explicit Types(ir::TypeTable& types) : table(types) {}

  ir::TypeTable& table;

  bool is(const Type* type, Property property) { return (properties(type) & property) != 0; }
  /// Returns the innermost part of `type` that lacks the property, for error messages.
  const Type* obstacle(const Type* type, Property property);

  /// Whether `from` converts automatically to `to`: they are equal, or `from` is a suitable abstract type.
  bool converts(const Type* from, const Type* to);
  /// Returns whichever of the two types the other converts to, or null.
  const Type* common(const Type* a, const Type* b);
  /// Returns the concretization of a type: abstract integers become i32, and abstract floats f32.
  const Type* concrete(const Type* type);

  /// The result structs of `modf`, `frexp` and `atomicCompareExchangeWeak`.
  enum class Result : uint8_t { Modf, Frexp, Exchange };
  const Type* result(Result kind, const Type* value);

 private:
  uint8_t properties(const Type* type);
  /// Returns the innermost scalar type, which decides whether `type` is abstract. Empty if there is none.
  std::optional<Scalar> leaf(const Type* type) const;
  const Type* with_leaf(const Type* type, Scalar scalar);

  std::unordered_map<const Type*, uint8_t> properties_;
  std::map<std::pair<Result, const Type*>, const Type*> results_;
  std::unordered_map<const Type*, Result> result_kinds_;
};

/// Null unless the type is a texture.
inline const Texture* texture_of(const Type* type) { return type->texture ? &*type->texture : nullptr; }

}  // namespace lanework::wgsl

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
    kConstructible = 1 << 1,  ///< It can be a value.
    kHostShareable = 1 << 2,
    kFixedSize = 1 << 3,  ///< Its size is known before overrides are.
    kAtomicFree = 1 << 4,
  };

  explicit Types(ir::TypeTable& types) : table(types) {}

  ir::TypeTable& table;

  bool is(const Type* type, Property property) { return (properties(type) & property) != 0; }
  /// The innermost part of a type that keeps it from having the property.
  const Type* obstacle(const Type* type, Property property);

  /// Whether a value converts without being told to, as an abstract one does.
  bool converts(const Type* from, const Type* to);
  /// The one of the two that the other converts to, or null.
  const Type* common(const Type* a, const Type* b);
  /// With i32 for abstract integers and f32 for abstract floats.
  const Type* concrete(const Type* type);

  /// What `modf`, `frexp` and `atomicCompareExchangeWeak` give for a value.
  enum class Result : uint8_t { Modf, Frexp, Exchange };
  const Type* result(Result kind, const Type* value);

  const Type* texture(std::string name, Texture texture);
  /// Null unless the type is a texture.
  const Texture* texture_of(const Type* type) const;

 private:
  uint8_t properties(const Type* type);
  /// The scalar that decides whether a type is abstract, if it has one.
  std::optional<Scalar> leaf(const Type* type) const;
  const Type* with_leaf(const Type* type, Scalar scalar);

  std::unordered_map<const Type*, uint8_t> properties_;
  std::map<std::pair<Result, const Type*>, const Type*> results_;
  std::unordered_map<const Type*, Result> result_kinds_;
  std::unordered_map<const Type*, Texture> textures_;
};

}  // namespace lanework::wgsl

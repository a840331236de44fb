#pragma once

#include <string_view>

#include "base/fault.h"
#include "front/wgsl/builtins.h"

namespace lanework::wgsl {

/// What a name means unless the source declares it.
struct Predeclared {
  enum class Kind : uint8_t {
    Type,   ///< `type`
    Shape,  ///< `vec3` or `mat2x2`, which is `type` but for its scalar.
    Array,
    Atomic,
    Pointer,
    Texture,
    Sampler,
    Space,
    Access,
    Format,
    Bitcast,
    Function,
  };

  Kind kind = Kind::Type;
  const Type* type = nullptr;
  const TextureKind* texture = nullptr;
  ir::Space space = ir::Space::Function;
  ir::AccessMode access = ir::AccessMode::Read;
  const Builtin* function = nullptr;

  bool is_type() const { return kind <= Kind::Sampler; }
};

const Predeclared* find_predeclared(std::string_view name);
/// In alphabetical order.
Names predeclared_names();
/// The feature that would declare a name, if it is one that lanework lacks.
std::string_view unsupported_feature_of(std::string_view name);

/// The refusal of a part of WGSL that lanework lacks.
Fault unsupported(Span span, std::string_view feature);

}  // namespace lanework::wgsl

#pragma once

#include <string_view>

#include "base/fault.h"
#include "front/wgsl/builtins.h"

namespace lanework::wgsl {

/// A predeclared name, which is in scope unless a declaration in the source shadows it.
struct Predeclared {
  enum class Kind : uint8_t {
    Type,   ///< `type`
    Shape,  ///< A type generator such as `vec3` or `mat2x2`. Only the shape of `type` is meaningful.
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
  const Texture* texture = nullptr;
  ir::Space space = ir::Space::Function;
  ir::AccessMode access = ir::AccessMode::Read;
  const Builtin* function = nullptr;

  bool is_type() const { return kind <= Kind::Sampler; }
};

const Predeclared* find_predeclared(std::string_view name);
/// Returns all predeclared names, sorted.
Names predeclared_names();
/// Returns the unsupported WGSL feature that would predeclare `name`, or an empty string.
std::string_view unsupported_feature_of(std::string_view name);

/// Returns the error for a WGSL feature that lanework does not support.
Fault unsupported(Span span, std::string_view feature);

}  // namespace lanework::wgsl

// HLSL's predeclared types and keywords.
#pragma once

#include <string_view>

#include "base/fault.h"
#include "front/hlsl/types.h"

namespace lanework::hlsl {

struct PredeclaredType {
  enum class Kind : uint8_t {
    Void,
    Numeric,
    Vector,  ///< `vector<T, N>`
    Matrix,  ///< `matrix<T, R, C>`
    Buffer,
    ConstantBuffer,
    Unsupported,
  };

  Kind kind = Kind::Numeric;
  Scalar base = Scalar::F32;
  Shape shape;
  BufferKind buffer;
  std::string_view family;  ///< For an unsupported type, its category, such as "textures".
};

const PredeclaredType* find_predeclared_type(std::string_view name);
/// Returns the names of the supported predeclared types, sorted.
Names predeclared_type_names();

bool is_keyword(std::string_view name);

/// Returns the error for an HLSL feature that lanework does not support. `what` must be a plural noun phrase.
Fault unsupported(Span span, std::string_view what);

}  // namespace lanework::hlsl

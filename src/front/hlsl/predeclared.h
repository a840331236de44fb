// The names that HLSL gives a meaning before any source does.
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
  std::string_view family;  ///< Of an unsupported type, such as "textures".
};

const PredeclaredType* find_predeclared_type(std::string_view name);
/// The supported ones, in alphabetical order.
Names predeclared_type_names();

bool is_keyword(std::string_view name);

/// The refusal of a part of HLSL that lanework lacks. `what` is a plural.
Fault unsupported(Span span, std::string_view what);

}  // namespace lanework::hlsl

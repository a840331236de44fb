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
    Texture,
    Sampler,
    Unsupported,
  };

  Kind kind = Kind::Numeric;
  Scalar base = Scalar::F32;
  Shape shape;
  BufferKind buffer;
  ir::Dimension dimension = ir::Dimension::D2;
  bool is_comparison = false;
  std::string_view family;  ///< For an unsupported type, its category, such as "ray-tracing types".
};

const PredeclaredType* find_predeclared_type(std::string_view name);
/// Returns the names of the supported predeclared types, sorted.
Names predeclared_type_names();

bool is_keyword(std::string_view name);

/// Returns the name of the function that overloads an operator, such as "operator+", or an empty string.
std::string_view operator_function(std::string_view symbol);

/// Returns the error for a source that is GLSL.
Fault not_hlsl(Span span);

/// Returns the error for an HLSL feature that lanework does not support. `what` must be a plural noun phrase.
Fault unsupported(Span span, std::string_view what);
/// Marks an error as being of that kind.
Fault unsupported(Fault fault);

}  // namespace lanework::hlsl

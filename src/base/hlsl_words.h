// HLSL type names, shared by the HLSL front end and back end.
#pragma once

#include <string_view>

#include "base/scalar.h"

namespace lanework {

constexpr std::string_view hlsl_name_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::I16: return "int16_t";
    case Scalar::U16: return "uint16_t";
    case Scalar::I32:
    case Scalar::AbstractInt: return "int";
    case Scalar::U32: return "uint";
    case Scalar::I64: return "int64_t";
    case Scalar::U64: return "uint64_t";
    case Scalar::F16: return "half";
    case Scalar::F32:
    case Scalar::AbstractFloat: return "float";
    case Scalar::F64: return "double";
    default: return name_of(scalar);
  }
}

}  // namespace lanework

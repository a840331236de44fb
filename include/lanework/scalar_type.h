#pragma once

#include <cstdint>

namespace lanework {

/// Every kind of scalar. In memory a bool takes 4 bytes.
enum class ScalarType : uint8_t {
  Bool,
  I32,
  U32,
  F32,
  F16,
  I16,
  U16,
  I8,
  U8,
  I64,
  U64,
  BF16,
  F64,
  E4M3,  ///< An 8-bit float with no infinity. E4M3 and E5M2 support only storage and conversion.
  E5M2,
  AbstractInt,  ///< The type of a literal with no suffix. Abstract types never occur in bindings.
  AbstractFloat,
};

}  // namespace lanework

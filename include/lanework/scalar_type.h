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
  E4M3,  ///< An 8-bit float with no infinity. Like the next, it is only stored and converted.
  E5M2,
  AbstractInt,  ///< That of a literal with no suffix. Like the next, it is in no binding.
  AbstractFloat,
};

}  // namespace lanework

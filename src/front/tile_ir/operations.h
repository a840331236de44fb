#pragma once

#include <cstdint>
#include <string_view>

namespace lanework::tile_ir {

enum class Opcode : uint8_t {
#define TILE_OP(name, opcode, spelling, encoding) name = (opcode),
#include "front/tile_ir/operations.def"
#undef TILE_OP
};

/// One row of operations.def.
struct OperationInfo {
  Opcode opcode;
  std::string_view spelling;
  std::string_view encoding;
};

/// Null if no operation has that number.
const OperationInfo* find_operation(uint64_t opcode);

inline std::string_view name_of(Opcode opcode) {
  return find_operation(static_cast<uint64_t>(opcode))->spelling;
}

// The enums among an operation's fields.
enum class Rounding : uint8_t { NearestEven, Zero, Down, Up, Approximate, Full, IntegerTowardZero };
enum class Predicate : uint8_t { Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual };
enum class MemoryOrder : uint8_t { Weak, Relaxed, Acquire, Release, AcquireRelease };
enum class AtomicMode : uint8_t { And, Or, Xor, Add, AddF, Max, Min, UnsignedMax, UnsignedMin, Exchange };

}  // namespace lanework::tile_ir

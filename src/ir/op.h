#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ir/type.h"

namespace lanework::ir {

enum class Op : uint8_t {
#define OP(name, ...) name,
#include "ir/op.def"
#undef OP
};

/// What kind of thing an operation is. A trait includes those that it implies.
enum Traits : uint16_t {
  kConstruct = 1 << 0,
  kTerminator = 1 << 1,
  kReads = 1 << 2,   ///< Reads memory, and may be dropped if nothing uses it.
  kEffect = 1 << 3,  ///< Has side effects, so it is never removed or moved.
  kAtomic = 1 << 4 | kEffect,
  kBarrier = 1 << 5 | kEffect,
  kSubgroup = 1 << 6,                     ///< Depends on which invocations are active, so it never moves.
  kPure = 1 << 7,                         ///< Depends on its operands alone and cannot fail.
  kArithmetic = 1 << 8 | kPure,           ///< Arithmetic, which `expand` can put in terms of primitives.
  kComponentWise = 1 << 9 | kArithmetic,  ///< Applies to each component separately.
  kPrimitive = 1 << 10 | kComponentWise,  ///< `evaluate` and every back end implement it on scalars.
  kInexact = 1 << 11 | kPrimitive,        ///< Devices may differ, within WGSL's accuracy bounds.
  kCommutative = 1 << 12,
  kFence = 1 << 13 | kEffect | kSubgroup,
  kTile = 1 << 14,              ///< Occurs only in the tile form.
  kTensor = 1 << 15 | kEffect,  ///< Occurs only on a GPU that has tensor cores.
};

// The domains of op.def: the types that an operation's first operand may have.
constexpr ScalarSet kNone = 0;
constexpr ScalarSet kBool = scalar_set(Scalar::Bool);
constexpr ScalarSet kF32 = scalar_set(Scalar::F32);
constexpr ScalarSet kInts = scalars_where(is_integer);
constexpr ScalarSet kInts32And64 = scalar_set(Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64);
constexpr ScalarSet kIntegers = kInts | scalar_set(Scalar::AbstractInt);
constexpr ScalarSet kFloats =
    scalar_set(Scalar::F16, Scalar::BF16, Scalar::F32, Scalar::F64, Scalar::AbstractFloat);
constexpr ScalarSet kNumbers = kIntegers | kFloats;
constexpr ScalarSet kSigned = kNumbers & ~scalars_where(is_unsigned);
constexpr ScalarSet kComparable = kNumbers | kBool;
constexpr ScalarSet kAny = kComparable | scalar_set(Scalar::E4M3, Scalar::E5M2);
/// The floats that no back end has instructions for.
constexpr ScalarSet kSoftFloats = scalar_set(Scalar::BF16, Scalar::E4M3, Scalar::E5M2);
/// The numbers that every device has arithmetic for.
constexpr ScalarSet kNative = kInts32And64 | scalar_set(Scalar::F16, Scalar::F32, Scalar::F64);

/// One row of op.def.
struct OpInfo {
  Op op;
  std::string_view spelling;
  uint16_t traits;
  ScalarSet domain;
  std::string_view signatures;

  bool accepts(Scalar scalar) const { return contains(domain, scalar); }
};

std::span<const OpInfo> all_ops();
const OpInfo& info(Op op);
inline bool is(Op op, Traits traits) { return (info(op).traits & traits) == traits; }
inline std::string_view name_of(Op op) { return info(op).spelling; }
constexpr bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::Ge; }
constexpr bool is_on_texture(Op op) { return op >= Op::TextureDimensions && op <= Op::TextureGatherCompare; }

/// Returns the primitive with which an atomic or a subgroup operation combines two values, if any.
std::optional<Op> combiner_of(Op op);

/// Whether Op::Convert is a primitive between two types. `expand` makes any other conversion in steps.
constexpr bool converts_directly(Scalar from, Scalar to) {
  const auto reaches = [](Scalar a, Scalar b) {
    return widened(a) == a || widened(a) == b || (a == Scalar::F16 && (size_of(b) == 4 || is_abstract(b)));
  };
  return from == to || (!is_float(from) && !is_float(to)) || (reaches(from, to) && reaches(to, from));
}

/// The upper bound of Op::AssumeRange. Adding the offsets of a gang's lanes to it stays below 2^31.
constexpr uint32_t kLargestAssumed = 0x7F000000;
/// The largest angle for which a few multiplies are enough for range reduction.
constexpr float kLargestQuickAngle = 0x1p20;

/// The built-in inputs of a compute kernel. The first four are vec3<u32>, the rest u32.
enum class Input : uint8_t {
  LocalInvocationId,
  GlobalInvocationId,
  WorkgroupId,
  NumWorkgroups,
  LocalInvocationIndex,
  GlobalInvocationIndex,
  WorkgroupIndex,
  SubgroupInvocationId,
  SubgroupSize,
  SubgroupId,
  NumSubgroups,
};
std::string_view name_of(Input input);
const Type* type_of(Input input);

}  // namespace lanework::ir

#pragma once

#include <cstdint>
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
  kEffect = 1 << 3,  ///< Must run, where it stands.
  kAtomic = 1 << 4 | kEffect,
  kBarrier = 1 << 5 | kEffect,
  kSubgroup = 1 << 6,                     ///< Depends on which invocations are active, so it never moves.
  kPure = 1 << 7,                         ///< Depends on its operands alone and cannot fail.
  kComposite = 1 << 8 | kPure,            ///< Arithmetic, which `expand` can put in terms of primitives.
  kComponentWise = 1 << 9 | kComposite,   ///< Applies to each component apart.
  kPrimitive = 1 << 10 | kComponentWise,  ///< On scalars, `evaluate` and every back end have it.
  kInexact = 1 << 11 | kPrimitive,        ///< Devices may differ, within WGSL's accuracy bounds.
  kCommutative = 1 << 12,
  kFence = 1 << 13 | kEffect | kSubgroup,
};

/// A set of scalar kinds.
enum Domain : uint8_t {
  kNone = 0,
  kBool = 1 << int(Scalar::Bool),
  kF32 = 1 << int(Scalar::F32),
  kInts = 1 << int(Scalar::I32) | 1 << int(Scalar::U32),
  kIntegers = kInts | 1 << int(Scalar::AbstractInt),
  kFloats = kF32 | 1 << int(Scalar::F16) | 1 << int(Scalar::AbstractFloat),
  kConcrete = kInts | kF32 | 1 << int(Scalar::F16),
  kNumbers = kIntegers | kFloats,
  kSigned = kNumbers & ~(1 << int(Scalar::U32)),
  kAny = kNumbers | kBool,
};

/// One row of op.def.
struct OpInfo {
  Op op;
  std::string_view spelling;
  uint16_t traits;
  uint8_t domain;
  std::string_view signatures;

  bool accepts(Scalar scalar) const { return (domain >> int(scalar) & 1) != 0; }
};

std::span<const OpInfo> all_ops();
const OpInfo& info(Op op);
inline bool is(Op op, Traits traits) { return (info(op).traits & traits) == traits; }
inline std::string_view name_of(Op op) { return info(op).spelling; }
constexpr bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::Ge; }

/// See Op::Small. It leaves room for the offsets of a gang's lanes below 2^31.
constexpr uint32_t kLargestSmall = 0x7F000000;
/// Up to here, a few multiplies take the whole turns off an angle.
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

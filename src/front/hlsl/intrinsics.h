// HLSL's built-in functions and the methods of its resources, in terms of the operations of ir/op.def.
#pragma once

#include <span>
#include <string_view>

#include "front/hlsl/emitter.h"
#include "front/hlsl/layout.h"

namespace lanework::hlsl {

struct Intrinsic;

/// A call of an intrinsic, with its input arguments already evaluated.
struct Call {
  const Intrinsic& intrinsic;
  Emitter& emit;
  Layouts& layouts;
  /// For a method, its resource; for an Interlocked function, the destination. Here, and in `inputs`, the
  /// `ir` of a resource is a pointer.
  Value object;
  ir::Value* counter = nullptr;  ///< The pointer to the buffer's counter, for a method that `counts`.
  const Type* type_argument = nullptr;
  bool is_row_major = false;  ///< The matrix order for byte-address loads and stores.
  Values inputs;
  Values outputs;  ///< Values for the trailing `out` arguments. There may be more than were passed.
  size_t outputs_given = 0;
  uint8_t access_kinds = 0;  ///< Output: how it accesses a byte-address buffer, as `AccessKind` flags.
};

struct Intrinsic {
  std::string_view name;
  Value (*lower)(Call&) = nullptr;
  ir::Op op = ir::Op::Add;  ///< Selects the operation if several intrinsics share `lower`.
  uint8_t inputs = 1;
  uint8_t least_outputs = 0;
  uint8_t most_outputs = least_outputs;
  bool has_destination = false;  ///< Whether an atomic's destination lvalue precedes the inputs.
  uint8_t optional_inputs = 0;   ///< Only if it has no outputs.
  bool counts = false;           ///< Whether it uses its buffer's counter.
};

std::span<const Intrinsic> math_intrinsics();
/// Bit counts, bit casts and packing.
std::span<const Intrinsic> bit_intrinsics();
std::span<const Intrinsic> wave_intrinsics();
/// Barriers and the Interlocked functions.
std::span<const Intrinsic> memory_intrinsics();
std::span<const Intrinsic> methods_of(BufferForm form);

const Intrinsic* find_intrinsic(std::string_view name);
void list_intrinsics(Names& names);
/// Throws if the name is an HLSL intrinsic or method that lanework does not support.
void refuse_unsupported_intrinsic(std::string_view name, Span span);

/// Converts the inputs to their common type, and returns it. A scalar type outside `domain` is replaced by
/// the first of int, float and bool that is in it. Throws if floats are passed where only integers are
/// accepted.
const Type* unify(Call& call, ScalarSet domain);
/// As above, with the domain of the intrinsic's operation.
const Type* unify(Call& call);

/// The types for which DXC overloads most floating-point intrinsics. It converts a double argument to float.
constexpr ScalarSet kSingles = scalar_set(Scalar::F16, Scalar::F32);

Value input_as(Call& call, size_t position, Scalar base, Shape shape = {});
/// Returns the first input converted to the scalar type `base`, with its shape unchanged.
Value input_of(Call& call, Scalar base);
/// Returns the error "'name' takes `wanted`, not 'type'" for an argument.
Fault wrong_argument(const Call& call, const Value& argument, std::string_view wanted);

}  // namespace lanework::hlsl

// HLSL's built-in functions and the methods of its buffers, in terms of the operations of ir/op.def.
#pragma once

#include <span>
#include <string_view>

#include "front/hlsl/emitter.h"
#include "front/hlsl/layout.h"

namespace lanework::hlsl {

struct Intrinsic;

/// A call, with its inputs evaluated.
struct Call {
  const Intrinsic& intrinsic;
  Emitter& emit;
  Layouts& layouts;
  Value object;  ///< The buffer of a method; for an Interlocked function, a pointer to its destination.
  const Type* type_argument = nullptr;
  bool is_row_major = false;  ///< Of the matrices that a byte-address buffer loads and stores.
  Values inputs;
  Values outputs;  ///< For the `out` arguments, which come last. There may be more than were given.
  size_t outputs_given = 0;
  uint8_t reach = 0;  ///< How it reaches a byte-address buffer.
};

struct Intrinsic {
  std::string_view name;
  Value (*lower)(Call&) = nullptr;
  ir::Op op = ir::Op::Add;  ///< For a `lower` that serves several.
  uint8_t inputs = 1;
  uint8_t least_outputs = 0;
  uint8_t most_outputs = least_outputs;
  bool has_destination = false;  ///< Whether a place in shared memory comes before the inputs.
};

std::span<const Intrinsic> math_intrinsics();
/// Counts, casts and packing.
std::span<const Intrinsic> bit_intrinsics();
std::span<const Intrinsic> wave_intrinsics();
/// Barriers and the Interlocked functions.
std::span<const Intrinsic> memory_intrinsics();
std::span<const Intrinsic> methods_of(BufferForm form);

const Intrinsic* find_intrinsic(std::string_view name);
void list_intrinsics(Names& names);
/// Throws if the name is that of a function or a method that lanework lacks.
void refuse_unsupported_intrinsic(std::string_view name, Span span);

/// Brings the inputs to one type, which is returned. If its scalars are outside the domain, they become
/// floats or else ints where that helps.
const Type* unify(Call& call, ScalarSet domain);
/// Likewise, for the domain of the intrinsic's operation.
const Type* unify(Call& call);

/// What DXC has most functions of floats for. It converts a double to a float.
constexpr ScalarSet kSingles = scalar_set(Scalar::F16, Scalar::F32);

Value input_as(Call& call, size_t position, Scalar base, Shape shape = {});
/// The only input, with its shape kept.
Value input_of(Call& call, Scalar base);
/// The refusal of an argument: "'name' takes `wanted`, not 'type'".
Fault wrong_argument(const Call& call, const Value& argument, std::string_view wanted);

}  // namespace lanework::hlsl

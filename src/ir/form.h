#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lanework::ir {

/// A set of properties, which says how far a module has been lowered. Passes add to it
/// (passes/contracts.h). The verifier checks each property that shows in the instructions.
using Form = uint32_t;

namespace form {

/// The form that front ends produce, with functions, pointers and composite values.
constexpr Form kWhole = 0;
/// The form that a tile front end makes: one function, whose values may be tiles and tokens. It is the only
/// property that a pass removes.
constexpr Form kTiles = 1 << 23;
/// A buffer may be aligned only as its scalars are, even on a GPU, since it may be a slice of an array.
constexpr Form kUnalignedBuffers = 1 << 24;

// Properties for the compiled devices.

/// There is one function, and its only Return is its last instruction. Textures have become buffers.
constexpr Form kInlined = 1 << 0;
/// There is no Switch, no workgroupUniformLoad and no private variable.
constexpr Form kDesugared = 1 << 1;
/// Memory is accessed by Place, and no value is a pointer.
constexpr Form kPlaces = 1 << 2;
/// Every value is a scalar, and all arithmetic is primitive.
constexpr Form kScalarized = 1 << 3;
/// Nothing is converted to or from bf16 or an 8-bit float.
constexpr Form kNativeConversions = 1 << 4;
constexpr Form kLowered = kInlined | kDesugared | kPlaces | kScalarized | kNativeConversions;

/// The index of a Place may be an i32.
constexpr Form kSignedIndices = 1 << 5;
/// No transcendental on f32 is left.
constexpr Form kExpandedMath = 1 << 6;
/// Invocations are numbered in the order of a gang's lanes, and LocalInvocationId is not read.
constexpr Form kLinearIds = 1 << 7;
/// A function variable holds the copies of all the lanes of a gang, interleaved.
constexpr Form kInterleavedVariables = 1 << 8;
/// A Read or Write may be `is_interleaved`, so its values are no longer one scalar for each lane.
constexpr Form kInterleavedVectors = 1 << 9;
/// Each workgroup of the module is a GPU block, which may hold several of the source's workgroups. The code
/// tests whether they are inside the dispatch.
constexpr Form kPackedWorkgroups = 1 << 10;

// Properties for any target.

/// Instructions zero the workgroup's memory, so the back end need not.
constexpr Form kExplicitZeroing = 1 << 11;
/// Control flow that reaches a barrier is structurally uniform. No later pass may change that structure.
constexpr Form kUniformBarriers = 1 << 12;

// Properties for the WGSL and HLSL exports.

/// No value is a bf16, an 8-bit float or an 8-bit integer.
constexpr Form kNativeScalars = 1 << 13;
/// No pointer into a buffer is passed to a function.
constexpr Form kSpecializedCalls = 1 << 14;
/// WorkgroupIndex is not read.
constexpr Form kComputedWorkgroupIndex = 1 << 15;
/// Compare-exchange may fail spuriously, and gives WGSL's struct.
constexpr Form kWeakCompareExchange = 1 << 16;
/// Only the entry point has Input instructions.
constexpr Form kInputsInEntry = 1 << 17;
/// Each constant that would make a WGSL constant expression invalid is wrapped in a Name, which defers the
/// evaluation to run time.
constexpr Form kHiddenConstants = 1 << 18;
/// Every Input is one that HLSL has.
constexpr Form kHlslInputs = 1 << 19;
/// Every access that may be out of bounds has an explicit bounds check.
constexpr Form kExplicitBounds = 1 << 20;
/// Buffers are accessed by byte offset.
constexpr Form kByteAddresses = 1 << 21;
/// Arithmetic has HLSL's semantics, which leave some results undefined.
constexpr Form kHlslArithmetic = 1 << 22;

// What each back end needs.
constexpr Form kForCpu = kLowered | kExpandedMath | kLinearIds | kInterleavedVariables;
constexpr Form kForGpu = kLowered | kExplicitZeroing;
constexpr Form kForWgsl = kNativeScalars | kInputsInEntry | kHiddenConstants | kUniformBarriers;
constexpr Form kForHlsl =
    kNativeScalars | kInputsInEntry | kHlslInputs | kExplicitZeroing | kByteAddresses | kHlslArithmetic;

}  // namespace form

/// The names of a form's properties, such as "lowered, signed_indices".
std::string describe_form(Form form);

/// Looks up a property by name. "lowered" gives the whole set `kLowered`.
std::optional<Form> find_form(std::string_view name);

/// Throws an internal error unless `form` has all the properties that `user` needs and none that it forbids.
void require_form(Form form, std::string_view user, Form needs, Form forbids = form::kWhole);

}  // namespace lanework::ir

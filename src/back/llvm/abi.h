// How the runtime calls a compiled kernel.
#pragma once

#include <array>
#include <cstdint>

namespace lanework::llvm {

constexpr const char* kFastSymbol = "fast";
constexpr const char* kGeneralSymbol = "general";

constexpr uint64_t kCacheLine = 64;

constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

struct KernelArguments {
  const void* cancelled;   ///< Points to a byte that becomes non-zero on cancellation.
  const void* buffers;     ///< For each slot, an address, and a size and a slack of 64 bits each.
  uint32_t workgroups[3];  ///< As dispatched, before any are merged.
  uint32_t privatized_reductions =
      0;  ///< Bit i is set if reduction i's buffer is this thread's private copy.
};

/// Runs the (merged) workgroups [first_x, end_x) of one row; the range is not empty. `variables` and `kept`
/// are the calling thread's scratch memory, aligned to a cache line and sized as `KernelLayout` says. A
/// fast version returns false at once if its precondition does not hold for them all.
using KernelFunction = bool(const KernelArguments* arguments, void* variables, void* kept, uint32_t first_x,
                            uint32_t end_x, uint32_t y, uint32_t z);

/// A buffer that the kernel accesses only through one kind of combining atomic, so it can be privatised.
struct Reduction {
  enum class Merge : uint32_t { None, Add, And, Or, Xor, UnsignedMin, UnsignedMax, SignedMin, SignedMax };

  Merge merge = Merge::None;
  uint32_t slot = 0;
  uint32_t bytes = 4;  ///< The size of each integer.
};

using Reductions = std::array<Reduction, 4>;

/// A buffer in which every workgroup of a grid column reads the same strip in a loop, as a matrix product
/// reads its second matrix.
struct Strips {
  static constexpr uint32_t kNone = UINT32_MAX;

  uint32_t slot = kNone;
  uint32_t width = 0;  ///< Bytes from one column's strip to the next, or 0 if each strip is a separate block.
};

/// What the runtime must know of one version.
struct KernelLayout {
  uint64_t variable_bytes = 0;  ///< Workgroup and function variables.
  uint64_t kept_bytes = 0;      ///< Values that are live across barriers.
  uint64_t stack_bytes = 0;     ///< A loose upper bound.
  uint64_t merged_workgroups = 1;
  uint64_t most_merged = 1;  ///< A multiple of `merged_workgroups` in every version of the kernel.
  uint64_t invocations = 1;  ///< In one merged workgroup.
  Reductions reductions{};
  Strips strips;
  uint64_t may_wait = 0;  ///< 1 if a workgroup may spin-wait on an earlier one.
  uint64_t is_fast = 0;   ///< 1 if it has a precondition.

  uint64_t scratch_bytes() const { return variable_bytes + kept_bytes; }
};

}  // namespace lanework::llvm

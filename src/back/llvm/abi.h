// How the runtime calls a compiled kernel.
#pragma once

#include <array>
#include <cstdint>

namespace lanework::llvm {

constexpr const char* kKernelSymbol = "kernel";
/// The function of the general version, which can be compiled apart from the rest.
constexpr const char* kGeneralSymbol = "general";

constexpr uint64_t kCacheLine = 64;

constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

struct KernelArguments {
  const void* cancelled;   ///< A byte that becomes non-zero.
  const void* buffers;     ///< By slot, an address and a 64-bit size.
  uint32_t workgroups[3];  ///< As dispatched, before any are merged.
  uint32_t privatized_reductions =
      0;  ///< A bit for each of the layout's reductions whose buffer is this thread's own copy.
};

/// Runs the (merged) workgroups from `first_x` up to `end_x`, at least one, of a row. `variables` and `kept`
/// are the calling thread's own, aligned to a cache line and as large as `KernelLayout` says.
using KernelFunction = void(const KernelArguments* arguments, void* variables, void* kept, uint32_t first_x,
                            uint32_t end_x, uint32_t y, uint32_t z);

/// A buffer that the kernel only combines values into, by atomics of one kind.
struct Reduction {
  enum class Merge : uint32_t { None, Add, And, Or, Xor, UnsignedMin, UnsignedMax, SignedMin, SignedMax };

  Merge merge = Merge::None;
  uint32_t slot = 0;
  uint32_t bytes = 4;  ///< Of each integer.
};

using Reductions = std::array<Reduction, 4>;

/// A buffer that a loop reads alike in all the workgroups of a column, as a product reads its second matrix.
struct Strips {
  static constexpr uint32_t kNone = UINT32_MAX;

  uint32_t slot = kNone;
  uint32_t width = 0;  ///< The bytes from one column's strip to the next, or 0 if each is a block of its own.
};

struct KernelLayout {
  uint64_t variable_bytes = 0;  ///< Workgroup and function variables.
  uint64_t kept_bytes = 0;      ///< Values that live across barriers.
  uint64_t stack_bytes = 0;     ///< An upper bound, and a loose one.
  uint64_t merged_workgroups = 1;
  uint64_t invocations = 1;  ///< In so many workgroups.
  Reductions reductions{};
  Strips strips;
  uint64_t may_wait = 0;  ///< 1 if a workgroup may wait for an earlier one.
};

}  // namespace lanework::llvm

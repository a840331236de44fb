// How the runtime calls a compiled kernel.
#pragma once

#include <cstdint>

namespace lanework::llvm {

constexpr const char* kKernelSymbol = "kernel";

struct KernelArguments {
  const void* cancelled;   ///< A byte that becomes non-zero.
  const void* buffers;     ///< By slot, an address and a 64-bit size.
  uint32_t workgroups[3];  ///< As dispatched, before any are merged.
};

/// Runs the (merged) workgroups from `first_x` up to `end_x`, at least one, of a row. `variables` and `kept`
/// are the calling thread's own, aligned to 64 bytes and as large as `KernelLayout` says.
using KernelFunction = void(const KernelArguments* arguments, void* variables, void* kept, uint32_t first_x,
                            uint32_t end_x, uint32_t y, uint32_t z);

struct KernelLayout {
  uint64_t variable_bytes = 0;  ///< Workgroup and function variables.
  uint64_t kept_bytes = 0;      ///< Values that live across barriers.
  uint64_t stack_bytes = 0;     ///< An upper bound, and a loose one.
  uint64_t merged_workgroups = 1;
};

}  // namespace lanework::llvm

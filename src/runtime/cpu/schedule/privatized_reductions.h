#pragma once

#include <cstdint>
#include <span>

#include "back/llvm/abi.h"
#include "runtime/bound_buffer.h"
#include "runtime/cpu/schedule/small_buffer.h"

namespace lanework::cpu {

/// One thread's private copies of a dispatch's reduction buffers, so that their atomics can be plain
/// operations and no cache line bounces between cores. A buffer stays shared if it is large, little used, or
/// aliased by another binding, or if there is no memory for a copy.
class PrivatizedReductions {
 public:
  /// `invocations` estimates how many invocations the thread will run.
  PrivatizedReductions(const llvm::Reductions& reductions, std::span<const runtime::BoundBuffer> buffers,
                       uint64_t invocations);

  /// Substitutes the private copies for their buffers in the arguments.
  void bind(llvm::KernelArguments& arguments) const;
  void merge() const;

 private:
  /// Calls `visit` with each reduction that is privatised, and with a zero of its integer type.
  template <typename Visit>
  void for_each_private(const Visit& visit) const;
  uint64_t bytes_needed() const;

  const llvm::Reductions& reductions_;
  std::span<const runtime::BoundBuffer> shared_;
  uint32_t private_bits_;
  SmallBuffer<2048> memory_;  ///< The buffers that the kernel is given, and then the copies.
};

}  // namespace lanework::cpu

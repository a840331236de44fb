#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "back/llvm/abi.h"
#include "runtime/backend.h"

namespace lanework::cpu {

/// One thread's private copies of a dispatch's reduction buffers, so that their atomics can be plain
/// operations and no cache line bounces between cores. A buffer stays shared if it is large, little used, or
/// aliased by another binding.
class PrivatizedReductions {
 public:
  /// `invocations` estimates how many invocations the thread will run.
  PrivatizedReductions(const llvm::Reductions& reductions, std::span<const runtime::BoundBuffer> buffers,
                       uint64_t invocations);

  /// Substitutes the private copies for their buffers in the arguments.
  void bind(llvm::KernelArguments& arguments) const;
  void merge() const;

 private:
  struct Copy {
    llvm::Reduction::Merge merge;
    void* shared;
    std::variant<std::vector<uint32_t>, std::vector<uint64_t>> words;
  };

  std::vector<Copy> copies_;
  std::vector<runtime::BoundBuffer> buffers_;
  uint32_t private_bits_ = 0;
};

}  // namespace lanework::cpu

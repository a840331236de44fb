#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "back/llvm/abi.h"
#include "runtime/backend.h"

namespace lanework::cpu {

/// One thread's own copies of a dispatch's reductions, so that their atomics need no lock and no line moves
/// between cores. A reduction stays shared if it is large, hardly used, or also bound somewhere else.
class PrivatizedReductions {
 public:
  /// `invocations` is about how many the thread will run.
  PrivatizedReductions(const llvm::Reductions& reductions, std::span<const runtime::BoundBuffer> buffers,
                       uint64_t invocations);

  /// Puts the copies in the place of their buffers.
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

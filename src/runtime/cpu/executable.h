#pragma once

#include <atomic>
#include <string_view>

#include "back/llvm/abi.h"
#include "runtime/backend.h"
#include "runtime/cpu/loaded_code.h"

namespace lanework::cpu {

/// A loaded kernel, which hands a dispatch's workgroups to threads in chunks.
class Executable : public runtime::Executable {
 public:
  Executable(std::string_view object, llvm::KernelLayout layout);

  runtime::Outcome run(const runtime::Dispatch& dispatch) const override;

 private:
  LoadedCode code_;
  llvm::KernelLayout layout_;
  /// What a workgroup took last time, which tells how many threads a dispatch is worth.
  mutable std::atomic<float> seconds_a_workgroup_ = 1;
};

}  // namespace lanework::cpu

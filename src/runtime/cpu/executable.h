#pragma once

#include <atomic>
#include <memory>

#include "back/llvm/abi.h"
#include "back/llvm/toolchain.h"
#include "runtime/backend.h"

namespace lanework::cpu {

/// A loaded kernel, which hands a dispatch's workgroups to threads in chunks.
class Executable : public runtime::Executable {
 public:
  Executable(std::unique_ptr<llvm::LoadedObject> object, llvm::KernelLayout layout);

  runtime::Outcome run(const runtime::Dispatch& dispatch) const override;

 private:
  std::unique_ptr<llvm::LoadedObject> object_;
  llvm::KernelFunction* function_;
  llvm::KernelLayout layout_;
  /// What a workgroup took last time, which tells whether a dispatch is worth waking threads for.
  mutable std::atomic<float> seconds_a_workgroup_ = 1;
};

}  // namespace lanework::cpu

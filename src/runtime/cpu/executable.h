#pragma once

#include <atomic>
#include <memory>

#include "runtime/backend.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/loaded_code.h"

namespace lanework::cpu {

/// A loaded kernel, which hands a dispatch's workgroups to threads in chunks.
class Executable : public runtime::Executable {
 public:
  explicit Executable(const CompiledKernel& kernel);

  runtime::Outcome run(const runtime::Dispatch& dispatch) const override;

 private:
  std::unique_ptr<LoadedCode> general_code_;
  LoadedCode code_;
  llvm::KernelLayout layout_;
  /// What a workgroup took last time, which tells how many threads a dispatch is worth.
  mutable std::atomic<float> seconds_a_workgroup_ = 1;
};

}  // namespace lanework::cpu

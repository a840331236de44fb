#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

#include "runtime/backend.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/loaded_code.h"

namespace lanework::cpu {

/// An estimate of a workgroup's running time, which decides how many threads a dispatch gets. It is the
/// lesser of the last two measurements, since an interrupt may have inflated either.
class WorkgroupTimeEstimate {
 public:
  double seconds() const {
    return std::min(last_.load(std::memory_order_relaxed), before_.load(std::memory_order_relaxed));
  }
  void note(double seconds) {
    before_.store(last_.load(std::memory_order_relaxed), std::memory_order_relaxed);
    last_.store(seconds, std::memory_order_relaxed);
  }

 private:
  std::atomic<double> last_ = 1;
  std::atomic<double> before_ = 1;
};

/// A loaded kernel, which hands a dispatch's workgroups to threads in chunks.
class Executable : public runtime::Executable {
 public:
  explicit Executable(const CompiledKernel& kernel);

  runtime::Outcome run(const runtime::Dispatch& dispatch) const override;

 private:
  std::unique_ptr<LoadedCode> general_code_;
  LoadedCode code_;
  llvm::KernelLayout layout_;
  mutable WorkgroupTimeEstimate pace_;
};

}  // namespace lanework::cpu

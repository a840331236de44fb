// Optimisation remarks: how a kernel is compiled for a CPU, in terms of its source.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "passes/cpu/lower.h"

namespace lanework::llvm {

/// How one instruction was compiled. After unrolling and inlining, one source location may have several.
struct Remark {
  enum class Topic : uint8_t { Arithmetic, Load, Store, Atomic, Branch };
  enum class Form : uint8_t {
    Scalar,   ///< Once per gang. For a branch: uniform.
    Vector,   ///< For a branch: divergent, so masked.
    Shuffle,  ///< A few vector accesses, plus shuffles.
    EachLane  ///< A gather, a scatter, or an atomic for each lane.
  };
  enum class Check : uint8_t {
    None,     ///< Not an access.
    Proved,   ///< Removed at compile time.
    Hoisted,  ///< Checked once for a run of workgroups, by the precondition.
    Kept,
  };

  ir::Origin origin;
  Topic topic = Topic::Arithmetic;
  Form form = Form::Scalar;
  Check check = Check::None;
  std::string_view variable;  ///< Only for an access.
  /// Why the lanes' addresses are unknown or only speculated, and the source span that causes it.
  std::string reason;
  Span cause;
};

/// Returns the remarks on the usual version, in instruction order. They hold references into the kernel.
std::vector<Remark> remarks_on(const passes::CpuKernel& kernel);

}  // namespace lanework::llvm

// How a kernel is compiled for a CPU, in terms of its source.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "passes/cpu/lower.h"

namespace lanework::llvm {

/// What became of one instruction. Unrolling and inlining give one place in the source several.
struct Remark {
  enum class Topic : uint8_t { Arithmetic, Load, Store, Atomic, Branch };
  enum class Form : uint8_t {
    Scalar,   ///< Once for the gang. Of a branch: uniform.
    Vector,   ///< Of a branch: masked.
    Shuffle,  ///< A few vector accesses, and lanes moved into place.
    EachLane  ///< A gather, a scatter, or an atomic for each lane.
  };
  enum class Check : uint8_t {
    None,     ///< Not an access.
    Proved,   ///< Removed at compile time.
    Hoisted,  ///< Made once for a run of workgroups, by the precondition.
    Kept,
  };

  ir::Origin origin;
  Topic topic = Topic::Arithmetic;
  Form form = Form::Scalar;
  Check check = Check::None;
  std::string_view variable;  ///< Of an access.
  /// Why the lanes' places are not known, or are only guessed, and the part of the source that is to blame.
  std::string reason;
  Span cause;
};

/// For the usual version, in the order of its instructions. They refer to the kernel.
std::vector<Remark> remarks_on(const passes::CpuKernel& kernel);

}  // namespace lanework::llvm

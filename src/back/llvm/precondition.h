#pragma once

#include <array>

#include "back/llvm/storage.h"
#include "passes/cpu/precondition.h"

namespace lanework::llvm {

/// A run of the source's workgroups, by axis.
struct WorkgroupRun {
  std::array<Val, 3> first;
  std::array<Val, 3> last;
  std::array<Val, 3> count;
};

/// Carries on if the run lies in the dispatch and the precondition holds for it, and else goes to the label.
void require(Code& code, const passes::Precondition& precondition, const WorkgroupRun& run, Storage& storage,
             const Code::Label& otherwise);

}  // namespace lanework::llvm

#pragma once

#include <array>

#include "back/llvm/storage.h"
#include "passes/cpu/precondition.h"

namespace lanework::llvm {

/// A run of workgroups, in the source's ids (before merging). Each array is indexed by axis.
struct WorkgroupRun {
  std::array<Val, 3> first;
  std::array<Val, 3> last;
  std::array<Val, 3> count;
};

/// Falls through if the run lies within the dispatch and satisfies the precondition, and otherwise branches
/// to the label.
void require(Code& code, const passes::Precondition& precondition, const WorkgroupRun& run, Storage& storage,
             const Code::Label& otherwise);

}  // namespace lanework::llvm

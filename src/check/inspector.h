// The observers of the interpreter that find and describe a kernel's faults.
#pragma once

#include <cstdint>
#include <functional>

#include "check/coverage.h"
#include "runtime/backend.h"

namespace lanework::check {

struct Inspection {
  uint32_t subgroup_size = 32;
  Client client = Client::Tester;
  /// If set, only these workgroups run, and buffers are not watched for races or unwritten elements.
  std::function<bool(uint64_t workgroup)> only;
  /// If set, it is asked before each workgroup and each trip of a loop, with the steps so far.
  std::function<bool(uint64_t steps, uint64_t workgroup)> has_enough;
  std::function<void(uint64_t workgroups)> progress;
};

struct Inspected {
  enum class End : uint8_t { Finished, Cancelled, HadEnough };

  End end = End::Finished;
  uint64_t workgroups = 0;  ///< How many came before the one at which it ended.
  uint64_t steps = 0;       ///< The work done: about one for each invocation at each checked instruction.
};

/// Interprets a kernel in its whole form, on host buffers.
Inspected inspect(const ir::Module& module, const runtime::Dispatch& dispatch, const Inspection& how,
                  Findings& findings);

/// The same for a kernel in the tile form.
Inspected inspect_tiles(const ir::Module& module, bool has_warnings, const runtime::Dispatch& dispatch,
                        const std::function<void(uint64_t workgroups)>& progress, Findings& findings);

}  // namespace lanework::check

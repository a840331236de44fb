#pragma once

#include "check/findings.h"
#include "check/snapshot.h"
#include "runtime/backend.h"

namespace lanework::check {

/// Runs an inlined kernel, or one in the tile form, under `count` other legal orders, and reports the buffers
/// whose contents then differ. Each starts from `initial`. Returns false if it was cancelled.
bool compare_schedules(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                       const Snapshot& initial, uint32_t count, Findings& findings);

}  // namespace lanework::check

#pragma once

#include <cstdint>
#include <functional>

#include "ir/module.h"
#include "lanework/check.h"
#include "runtime/backend.h"

namespace lanework::check {

/// Runs a kernel, in its whole form, on buffers of the host. `progress` may be empty.
CheckReport check(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                  const std::function<void(uint64_t workgroups)>& progress);

}  // namespace lanework::check

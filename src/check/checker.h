#pragma once

#include <cstdint>
#include <functional>

#include "ir/module.h"
#include "lanework/check.h"
#include "runtime/backend.h"

namespace lanework::check {

/// Checks an unlowered kernel by interpreting it on host buffers. `progress` may be empty.
CheckReport check(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                  const std::function<void(uint64_t workgroups)>& progress);

/// The same for a kernel in the tile form.
CheckReport check_tiles(const ir::Module& module, bool has_warnings, const runtime::Dispatch& dispatch,
                        const std::function<void(uint64_t workgroups)>& progress);

}  // namespace lanework::check

#pragma once

#include <cstdint>
#include <functional>

#include "ir/module.h"
#include "lanework/lanework.h"
#include "runtime/backend.h"

namespace lanework::check {

/// Traces a kernel built with `ir::Purpose::Tracing`, on host buffers. `options.invocation` must lie inside
/// the dispatch.
runtime::Outcome trace(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                       const TraceOptions& options, const std::function<void(const TraceLine&)>& take);

}  // namespace lanework::check

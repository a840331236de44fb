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

/// The same for a kernel in the tile form, whose invocations are its blocks.
runtime::Outcome trace_tiles(const ir::Module& module, const runtime::Dispatch& dispatch,
                             const TraceOptions& options, const std::function<void(const TraceLine&)>& take);

/// Formats a line with its values. `span` is its text in the source.
std::string text_of(const TraceLine& line, const Source& source, Span span);

}  // namespace lanework::check

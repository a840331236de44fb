#pragma once

#include "front/tile/graph.h"
#include "ir/program.h"

namespace lanework::tile {

/// A block becomes a workgroup, whose size suits the largest tile and the kind of processor.
ir::Module lower(const Graph& graph, const ir::Request& request);

}  // namespace lanework::tile

#pragma once

#include "front/tile/graph.h"
#include "ir/program.h"

namespace lanework::tile {

/// Lowers a graph to IR. A block becomes a workgroup, sized for the largest tile and for a CPU or a GPU.
ir::Module lower(const Graph& graph, const ir::Request& request);

}  // namespace lanework::tile

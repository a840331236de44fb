#pragma once

#include <memory>

#include "front/tile/graph.h"
#include "ir/program.h"

namespace lanework::tile {

std::unique_ptr<ir::Program> program_of(Graph graph);

}  // namespace lanework::tile

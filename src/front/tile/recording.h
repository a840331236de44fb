#pragma once

#include "ir/program.h"

namespace lanework::tile {

/// Makes the program of a recorded kernel, which has a Name for each value that a trace shows.
ir::Loaded program_of(ir::Module recorded);

}  // namespace lanework::tile

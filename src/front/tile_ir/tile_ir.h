// The front end for CUDA Tile IR, the bytecode that cuTile's Python and Rust front ends emit.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "ir/program.h"

namespace lanework::tile_ir {

/// Decodes and checks bytecode, or throws an Error. `files` has the text of any of the files that its debug
/// locations name, for messages to quote.
ir::Loaded read(std::string bytes, const std::string& name, const std::map<std::string, std::string>& files);

}  // namespace lanework::tile_ir

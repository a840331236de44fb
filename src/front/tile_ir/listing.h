#pragma once

#include <map>
#include <memory>
#include <string>

#include "front/tile_ir/bytecode.h"

namespace lanework::tile_ir {

/// Makes the Source that messages, findings and traces quote, and gives each operation its span in it.
///
/// It has one line for each line that the debug locations name. That is the line's text if `files` has the
/// file, and otherwise the names of its operations. An operation with no location gets a line of `name` to
/// itself, numbered by its position.
std::shared_ptr<const Source> make_listing(Bytecode& bytecode, const std::string& name,
                                           const std::map<std::string, std::string>& files);

}  // namespace lanework::tile_ir

// The public, plain-data view of a program's interface.
#pragma once

#include <vector>

#include "ir/program.h"
#include "lanework/reflection.h"

namespace lanework::runtime {

std::vector<EntryPoint> reflect_entry_points(const ir::Interface& interface);
std::vector<Binding> reflect_bindings(const ir::Interface& interface);
std::vector<Override> reflect_overrides(const ir::Interface& interface);

}  // namespace lanework::runtime

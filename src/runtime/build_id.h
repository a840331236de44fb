#pragma once

#include <string>

namespace lanework::runtime {

/// The ELF build id of the loaded program or library that holds an address; empty if it was linked without
/// one.
std::string build_id(const void* address);

}  // namespace lanework::runtime

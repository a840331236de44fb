#pragma once

#include <string>

namespace lanework::runtime {

/// The ELF build id of the loaded program or library that holds an address; empty if it was linked without
/// one.
std::string build_id(const void* address);
/// The ELF build id of a file, which need not be loaded; empty if it has none or cannot be read.
std::string build_id_of_file(const std::string& path);

}  // namespace lanework::runtime

// The SOURCE of --bind TARGET=SOURCE.
#pragma once

#include <cstdint>
#include <string>

#include "cli/npy_buffer.h"
#include "lanework/lanework.h"

namespace lanework::cli {

bool names_file(const std::string& source);

/// Loads a binding's data. Random data depends only on the seed and the binding's group and number.
Contents load_source(const std::string& source, const Binding& binding, const Device& device, uint64_t seed);

}  // namespace lanework::cli

#pragma once

#include <string_view>

#include "lanework/lanework.h"

namespace lanework::cli {

/// A buffer that holds a JSON value in a type's layout.
Buffer load_json(std::string_view text, const Type& type, const Device& device);

}  // namespace lanework::cli

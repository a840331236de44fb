// The front end for the C++ tile API. It runs a kernel's body once, and records it in the IR's tile form.
#pragma once

#include <functional>
#include <memory>
#include <source_location>
#include <string>

#include "ir/program.h"

namespace lanework::tile {

/// The name of the uniform buffer that holds each tensor's extents and each parameter, in a member named
/// after the tensor or parameter.
constexpr std::string_view kSizesName = "sizes";

/// Throws an Error if `body` misuses the tile language.
ir::Loaded record(std::string name, const std::function<void()>& body, std::source_location where);

}  // namespace lanework::tile

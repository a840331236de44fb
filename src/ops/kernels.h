// The operations' kernels. Each variant is compiled on its first use, and kept.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>

#include "lanework/ops.h"

namespace lanework::ops {

struct Compiled {
  Module module;

  Kernel kernel;
};

/// Returns a compiled tile kernel. `variant` is its cache key, so it must cover everything that `body`
/// depends on.
const Compiled& tile_kernel(const Device& device, std::string_view name,
                            std::initializer_list<uint32_t> variant, const std::function<void()>& body,
                            std::source_location where = std::source_location::current());

}  // namespace lanework::ops

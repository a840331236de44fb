// The operations' kernels. Each variant is compiled on its first use, and kept.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <variant>

#include "lanework/ops.h"

namespace lanework::ops {

struct Compiled {
  Module module;
  KernelOptions options;
  Kernel kernel;
};

/// Returns a compiled tile kernel. `variant` is its cache key, so it must cover everything that `body`
/// depends on.
const Compiled& tile_kernel(const Device& device, std::string_view name,
                            std::initializer_list<uint32_t> variant, const std::function<void()>& body,
                            std::source_location where = std::source_location::current());

struct Shader {
  std::string_view name;
  std::string_view text;
};

/// A declaration that a shader expects to be appended to it: a constant, or an alias for a storage type.
struct Setting {
  std::string_view name;
  std::variant<uint32_t, bool, Storage> value;
};

/// Returns the kernel compiled from the concatenated shaders and settings. `lanes` is the gang width on the
/// cpu device; 0 lets the compiler choose.
const Compiled& shader_kernel(const Device& device, std::initializer_list<Shader> shaders,
                              std::initializer_list<Setting> settings, uint32_t lanes = 0,
                              std::initializer_list<Setting> more = {});

}  // namespace lanework::ops

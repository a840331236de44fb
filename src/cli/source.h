// The SOURCE of --bind TARGET=SOURCE.
#pragma once

#include <cstdint>
#include <string>

#include "cli/npy_buffer.h"
#include "lanework/lanework.h"

namespace lanework::cli {

bool names_file(const std::string& source);

/// Whether a binding takes a texture. HLSL's typed buffers do once they are given a format.
inline bool takes_texture(const Binding& binding, std::string_view format) {
  return binding.texture && (binding.kind == Binding::Kind::Handle || !format.empty());
}

/// What follows "zeros:" for a texture, such as "WxH".
std::string_view size_form_of(const TextureType& type);

/// Loads a binding's data, or one level of it. `format` may be empty. Random data depends only on the seed
/// and the binding's group and number.
Contents load_source(const std::string& source, const Binding& binding, const std::string& format,
                     const Device& device, uint64_t seed);

Sampler load_sampler(const std::string& source);

}  // namespace lanework::cli

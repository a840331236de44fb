#pragma once

#include "passes/textures/image.h"

namespace lanework::passes {

/// Emits a sample or a gather, and returns its four scalars. No coordinate, NaN included, makes it read
/// outside the image.
Numbers sample(TexelEmitter& emit, const Image& image, const Sampler& sampler, const ir::TextureCall& call);

}  // namespace lanework::passes

#pragma once

#include <array>
#include <cstddef>

#include "back/cuda/tensor_maps.h"
#include "runtime/backend.h"
#include "runtime/cuda/driver.h"

namespace lanework::cuda {

/// A kernel's parameter for a TensorMap.
struct alignas(64) EncodedMap {
  EncodedMap(const Driver& driver, const TensorMap& map, const runtime::Dispatch& dispatch);

  std::array<std::byte, 128> opaque{};
  /// In elements. If there can be no map it is odd, and so matches no copy's.
  uint32_t stride = 1;
};

}  // namespace lanework::cuda

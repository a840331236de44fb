// The features and limits of an adapter, and those that a device is granted.
#pragma once

#include <span>
#include <vector>

#include "webgpu/object.h"

namespace lanework::webgpu {

/// wgpu-native's own word for subgroups. With it, a shader needs no `enable subgroups`.
constexpr auto kNativeSubgroups = static_cast<WGPUFeatureName>(0x30021);
constexpr uint32_t kSubgroupSize = 32;
constexpr uint32_t kMostBindGroups = 8;

struct Capabilities {
  WGPULimits limits{};
  std::vector<WGPUFeatureName> features;

  static const Capabilities& best();
  /// The specification's defaults, or what is asked for if that is better. Throws a Refusal if it is too
  /// good.
  static Capabilities granted(const WGPUDeviceDescriptor& asked);

  bool has(WGPUFeatureName feature) const;
  WGPUStatus report(WGPULimits& into) const;
  void report(WGPUSupportedFeatures& into) const;
};

}  // namespace lanework::webgpu

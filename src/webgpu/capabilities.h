// The features and limits of an adapter, and those that a device is granted.
#pragma once

#include <span>
#include <vector>

#include "webgpu/object.h"

namespace lanework::webgpu {

/// wgpu-native's own subgroups feature. With it, a shader needs no `enable subgroups`.
constexpr auto kNativeSubgroups = static_cast<WGPUFeatureName>(0x30021);
/// Dawn's promise that any thread may call into a device. Every device here keeps it, by taking its lock.
constexpr auto kImplicitDeviceSynchronization = static_cast<WGPUFeatureName>(0x50004);

constexpr uint32_t kMostBindGroups = 8;

struct Capabilities {
  WGPULimits limits{};
  std::vector<WGPUFeatureName> features;

  static const Capabilities& best();
  /// Returns the requested features and limits, but no limit worse than the specification's default. Throws a
  /// Refusal if the request exceeds what the adapter supports.
  static Capabilities granted(const WGPUDeviceDescriptor& asked);

  bool has(WGPUFeatureName feature) const;
  WGPUStatus report(WGPULimits& into) const;
  void report(WGPUSupportedFeatures& into) const;
};

}  // namespace lanework::webgpu

#pragma once

#include <memory>
#include <string>

#include "runtime/backend.h"
#include "webgpu/events.h"
#include "webgpu/settings.h"

namespace lanework::webgpu {

/// One of lanework's devices.
struct Adapter final : WGPUAdapterImpl, Counted {
  /// Throws an Error if the settings are wrong or the machine lacks the device.
  Adapter(Instance& owner, bool wants_fallback);

  WGPUStatus report(WGPUAdapterInfo& into) const;

  Ref<Instance> instance;
  Settings settings;
  std::shared_ptr<runtime::Backend> backend;
  std::string description;
};

}  // namespace lanework::webgpu

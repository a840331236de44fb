#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/wording.h"
#include "runtime/profile.h"
#include "runtime/state.h"

namespace lanework {
namespace {

struct DeviceKind {
  std::string_view name;
  std::shared_ptr<runtime::Backend> (*open)();
};

constexpr std::array kDeviceKinds = {
    DeviceKind{"cpu", runtime::open_cpu},
    DeviceKind{"cuda", runtime::open_cuda},
    DeviceKind{"interp", runtime::open_interp},
};

const DeviceKind* kind_of(std::string_view name) {
  const auto* kind = std::ranges::find(kDeviceKinds, name, &DeviceKind::name);
  if (kind != kDeviceKinds.end()) return kind;
  runtime::refuse(
      fmt::format("unknown device '{}'; {}", name, offer_choices(name, Device::names(), "devices")));
}

}  // namespace

std::string_view version() { return LANEWORK_VERSION; }

std::shared_ptr<runtime::Backend> runtime::open_backend(std::string_view name) {
  start_profile();
  return kind_of(name)->open();
}

Device::Device(std::string_view name) {
  const DeviceKind* kind = kind_of(name);

  // A device is opened once and never closed: opening is slow, and closing at exit would race the driver's
  // own exit.
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const State> state;
  };
  static auto& slots = *new std::array<Slot, kDeviceKinds.size()>;
  Slot& slot = slots[kind - kDeviceKinds.begin()];
  const ExitDelay delay;
  const std::lock_guard lock(slot.mutex);
  if (!slot.state)
    slot.state = std::make_shared<State>(State{std::string(name), runtime::open_backend(name)});
  state_ = slot.state;
}

std::vector<std::string> Device::names() { return names_of(kDeviceKinds); }

const std::string& Device::name() const { return state_->name; }

uint32_t Device::cores() const { return state_->backend->cores(); }

uint32_t Device::lanes() const { return state_->backend->lanes(); }

bool Device::has_bf16_dots() const { return state_->backend->has_bf16_dots(); }

TensorCores Device::tensor_cores() const {
  const runtime::Backend& backend = *state_->backend;
  if (backend.is_on_host() && backend.optimises()) return TensorCores::None;
  const passes::Multiplier best = passes::tiles_on_gpu(backend.gpu(), {}).multiplier;
  return best == passes::Multiplier::Warpgroup ? TensorCores::Warpgroup
         : best == passes::Multiplier::Warp    ? TensorCores::Warp
                                               : TensorCores::None;
}

std::string Device::description() const {
  const ExitDelay delay;
  return state_->backend->description();
}

}  // namespace lanework

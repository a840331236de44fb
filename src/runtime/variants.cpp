#include "runtime/variants.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/process_exit.h"
#include "runtime/profile.h"

namespace lanework::runtime {

std::vector<uint32_t> writable_slots(const ir::Module& kernel) {
  std::vector<uint32_t> slots;
  for (uint32_t slot = 0; const ir::Variable* resource : kernel.resources()) {
    if (resource->writable) slots.push_back(slot);
    slot += resource->is_buffer() ? 1 : resource->type->texture ? 2 : 0;
  }
  return slots;
}

ir::Aliasing aliasing_of(std::span<const BoundBuffer> buffers, std::span<const uint32_t> writable_slots) {
  ir::Aliasing aliasing;
  for (const uint32_t written : writable_slots) {
    for (uint32_t other = 0; other < buffers.size(); ++other) {
      if (other == written || !buffers[written].overlaps(buffers[other])) continue;
      aliasing.resize(buffers.size());
      aliasing[written] = written;
      aliasing[other] = other;
    }
  }
  for (uint32_t slot = 0; slot < aliasing.size(); ++slot) {
    for (uint32_t earlier = 0; aliasing[slot] == slot && earlier < slot; ++earlier) {
      if (aliasing[earlier] && buffers[earlier].address == buffers[slot].address) aliasing[slot] = earlier;
    }
  }
  return aliasing;
}

passes::Facts facts_about(std::span<const passes::Probe> probes, std::span<const BoundBuffer> buffers,
                          const std::function<bool(uint32_t)>& is_readable) {
  passes::Facts facts(probes.size());
  for (size_t i = 0; i < probes.size(); ++i) {
    const passes::Probe& probe = probes[i];
    const BoundBuffer& buffer = buffers[probe.slot];
    if (probe.is_of_buffer()) {
      facts[i] = probe.fact_about(reinterpret_cast<uintptr_t>(buffer.address) | buffer.size);
    } else if (Bits bits = 0; is_readable(probe.slot)) {
      std::memcpy(&bits, static_cast<const std::byte*>(buffer.address) + probe.offset, probe.bytes);
      facts[i] = probe.fact_about(bits);
    }
  }
  passes::drop_idle_facts(probes, facts);
  return facts;
}

Variants::Variants(Backend& backend, ir::Module kernel, Make make, const ir::CompileOptions& options,
                   ArtifactCache cache)
    : backend_(backend),
      make_(std::move(make)),
      options_(options),
      cache_(std::move(cache)),
      writable_slots_(writable_slots(kernel)) {
  if (kernel.has_tiles() && backend.optimises())
    probes_ = passes::find_probes(kernel, /*needs_alignment=*/!backend.is_on_host());
  if (probes_.empty() && kernel.resources().size() == kernel.buffers().size())
    usual_ = compile_profiled(backend_, std::move(kernel), options_, cache_);
}

Variants::Key Variants::key_for(const Dispatch& dispatch) const {
  Key key{.aliasing = aliasing_of(dispatch.buffers, writable_slots_),
          .handles = {dispatch.handles.begin(), dispatch.handles.end()}};
  const auto is_readable = [&](uint32_t slot) {
    return (backend_.is_on_host() || std::ranges::count(dispatch.constants, slot) != 0) &&
           (key.aliasing.empty() || !key.aliasing[slot]);
  };
  if (!probes_.empty()) key.facts = facts_about(probes_, dispatch.buffers, std::cref(is_readable));
  return key;
}

const Executable* Variants::find(const Key& key) const {
  if (usual_ && key.aliasing.empty() && key.handles.empty()) return usual_.get();
  const std::scoped_lock lock(mutex_);
  const auto known = others_.find(key);
  return known != others_.end() ? known->second.get() : nullptr;
}

// Nothing is locked during a compilation, so two threads may both make one variant. The first is kept.
const Executable* Variants::compile(const Key& key) const {
  const ExitDelay delay;
  std::string name = " aliases";
  for (const std::optional<uint32_t> alias : key.aliasing) name += alias ? fmt::format(" {}", *alias) : " -";
  name += " facts";
  for (const passes::Fact fact : key.facts) name += fmt::format(" {}", static_cast<int>(fact));
  name += ir::key_of(key.handles);
  ir::Module module = make_(key.handles);
  module.set_aliasing(key.aliasing);
  if (!probes_.empty()) passes::specialize(module, probes_, key.facts);
  const auto own_cache = [cache = cache_, name](std::string_view target, const auto& build) {
    return cache(std::string(target) + name, build);
  };
  auto made = compile_profiled(backend_, std::move(module), options_, own_cache);
  const std::scoped_lock lock(mutex_);
  return others_.try_emplace(key, std::move(made)).first->second.get();
}

}  // namespace lanework::runtime

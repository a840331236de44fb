#include "runtime/variants.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/process_exit.h"

namespace lanework::runtime {

std::vector<uint32_t> writable_slots(const ir::Module& kernel) {
  std::vector<uint32_t> slots;
  for (const ir::Variable* buffer : kernel.buffers()) {
    if (buffer->writable) slots.push_back(buffer->slot);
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

Variants::Variants(Backend& backend, ir::Module kernel, Make make, const ir::CompileOptions& options,
                   ArtifactCache cache)
    : backend_(backend),
      make_(std::move(make)),
      options_(options),
      cache_(std::move(cache)),
      writable_slots_(writable_slots(kernel)) {
  if ((kernel.form & ir::form::kTiles) != 0 && backend.optimises())
    probes_ = passes::find_probes(kernel, /*needs_alignment=*/!backend.is_on_host());
  if (probes_.empty()) usual_ = backend_.compile(std::move(kernel), options_, cache_);
}

Variants::Key Variants::key_for(std::span<const BoundBuffer> buffers,
                                std::span<const uint32_t> constants) const {
  Key key{aliasing_of(buffers, writable_slots_)};
  key.facts.reserve(probes_.size());
  for (const passes::Probe& probe : probes_) {
    const BoundBuffer& buffer = buffers[probe.slot];
    const bool is_readable =
        backend_.is_on_host() || std::ranges::find(constants, probe.slot) != constants.end();
    Bits bits = 0;
    if (probe.is_of_buffer()) {
      bits = reinterpret_cast<uintptr_t>(buffer.address) | buffer.size;
    } else if (is_readable && (key.aliasing.empty() || !key.aliasing[probe.slot])) {
      std::memcpy(&bits, static_cast<const std::byte*>(buffer.address) + probe.offset, probe.bytes);
    } else {
      key.facts.push_back(passes::Fact::None);
      continue;
    }
    key.facts.push_back(probe.fact_about(bits));
  }
  return key;
}

const Executable* Variants::find(const Key& key) const {
  if (usual_ && key.aliasing.empty()) return usual_.get();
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
  ir::Module module = make_();
  module.set_aliasing(key.aliasing);
  if (!probes_.empty()) passes::specialize(module, probes_, key.facts);
  auto made = backend_.compile(std::move(module), options_, [&](std::string_view target, const auto& build) {
    return cache_(std::string(target) + name, build);
  });
  const std::scoped_lock lock(mutex_);
  return others_.try_emplace(key, std::move(made)).first->second.get();
}

}  // namespace lanework::runtime

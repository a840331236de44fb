#include "runtime/variants.h"

#include <fmt/format.h>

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
      writable_slots_(writable_slots(kernel)),
      usual_(backend_.compile(std::move(kernel), options_, cache_)) {}

const Executable* Variants::find(const ir::Aliasing& aliasing) const {
  if (aliasing.empty()) return usual_.get();
  const std::scoped_lock lock(mutex_);
  const auto known = aliased_.find(aliasing);
  return known != aliased_.end() ? known->second.get() : nullptr;
}

// Nothing is locked during a compilation, so two threads may both make one variant. The first is kept.
const Executable* Variants::compile(const ir::Aliasing& aliasing) const {
  const ExitDelay delay;
  std::string key = " aliases";
  for (const std::optional<uint32_t> alias : aliasing) key += alias ? fmt::format(" {}", *alias) : " -";
  ir::Module kernel = make_();
  kernel.set_aliasing(aliasing);
  auto made = backend_.compile(std::move(kernel), options_, [&](std::string_view target, const auto& build) {
    return cache_(std::string(target) + key, build);
  });
  const std::scoped_lock lock(mutex_);
  return aliased_.try_emplace(aliasing, std::move(made)).first->second.get();
}

}  // namespace lanework::runtime

#include "runtime/slots.h"

#include <algorithm>

namespace lanework::runtime {
namespace {

using Kind = SlotUse::Kind;

Kind kind_of(const ir::Variable& resource, const ir::Module& kernel) {
  if (kernel.log && &resource == kernel.buffers().back()) return Kind::Log;
  if (resource.is_provided()) return Kind::Global;
  return resource.is_buffer() || resource.type->texture ? Kind::Argument : Kind::Sampler;
}

}  // namespace

std::vector<SlotUse> slots_of(const ir::Module& kernel) {
  std::vector<SlotUse> slots;
  for (const ir::Variable* resource : kernel.resources()) {
    slots.push_back({kind_of(*resource, kernel), resource});
    if (resource->type->texture) slots.push_back({Kind::Descriptor, resource});
  }
  std::ranges::stable_partition(slots, [](const SlotUse& slot) { return slot.kind != Kind::Sampler; });
  return slots;
}

}  // namespace lanework::runtime

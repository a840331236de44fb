#include <algorithm>
#include <map>
#include <set>

#include "passes/wgsl/passes.h"

namespace lanework::passes {

void separate_bindings(ir::Module& module) {
  std::map<uint32_t, uint32_t> last_in_group;
  for (const ir::Variable* resource : module.resources())
    last_in_group[resource->group] = std::max(last_in_group[resource->group], resource->binding);
  std::set<std::pair<uint32_t, uint32_t>> taken;
  for (ir::Variable* resource : module.resources()) {
    if (!taken.emplace(resource->group, resource->binding).second)
      resource->binding = ++last_in_group[resource->group];
  }
}

}  // namespace lanework::passes

#include <algorithm>
#include <map>
#include <set>

#include "passes/wgsl/passes.h"

namespace lanework::passes {

void separate_bindings(ir::Module& module) {
  std::map<uint32_t, uint32_t> last_in_group;
  for (const ir::Variable* buffer : module.buffers())
    last_in_group[buffer->group] = std::max(last_in_group[buffer->group], buffer->binding);
  std::set<std::pair<uint32_t, uint32_t>> taken;
  for (ir::Variable* buffer : module.buffers()) {
    if (!taken.emplace(buffer->group, buffer->binding).second)
      buffer->binding = ++last_in_group[buffer->group];
  }
}

}  // namespace lanework::passes

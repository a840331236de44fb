#pragma once

#include <functional>

#include "check/findings.h"
#include "check/scene.h"

namespace lanework::check {

/// Whether any instruction, executed or not, reads or writes through a pointer or one derived from it.
struct PointerUses {
  bool is_read = false;
  const ir::Inst* write = nullptr;  ///< Any one of the writes, or null.
};

/// Returns the uses of each variable's pointer.
ir::SideTable<ir::Value, PointerUses> find_pointer_uses(const ir::Module& module);

/// Reports the elements of an output buffer that the dispatch did not write.
void check_coverage(const ir::Variable& buffer, const ir::Inst& write, uint64_t bytes, Findings& findings,
                    const std::function<bool(uint64_t offset)>& was_written);

}  // namespace lanework::check

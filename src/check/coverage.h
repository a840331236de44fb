#pragma once

#include <functional>

#include "check/findings.h"
#include "check/scene.h"

namespace lanework::check {

/// What a kernel's code does through a pointer and its parts, whether or not that ever runs.
struct PointerUses {
  bool is_read = false;
  const ir::Inst* write = nullptr;  ///< One of them.
};

/// Of each variable's pointer.
ir::SideTable<ir::Value, PointerUses> find_pointer_uses(const ir::Module& module);

/// Finds what a dispatch left untouched of an output.
void check_coverage(const ir::Variable& buffer, const ir::Inst& write, const Scene& scene, Findings& findings,
                    const std::function<bool(uint64_t offset)>& was_written);

}  // namespace lanework::check

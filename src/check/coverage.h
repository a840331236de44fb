#pragma once

#include <functional>

#include "check/findings.h"
#include "check/scene.h"

namespace lanework::check {

/// Finds what a dispatch left untouched of a buffer that it never read. `write` is one that ran, if any did.
void check_coverage(const ir::Variable& buffer, const ir::Inst* write, const Scene& scene, Findings& findings,
                    const std::function<bool(uint64_t offset)>& was_written);

}  // namespace lanework::check

// Finds where a NaN or an infinity comes from.
#pragma once

#include "check/findings.h"
#include "check/scene.h"
#include "runtime/interp/tile_value.h"

namespace lanework::check {

/// Returns whether an instruction computes floats. Bitcasts are excluded, since kernels use them to make an
/// infinity on purpose.
bool computes_floats(const ir::Inst& inst);

/// Reports a non-finite result of finite operands. Call it after an instruction that `computes_floats`.
void check_numbers(const Stop& stop, Scene& scene, Findings& findings);

/// The same for an instruction of the tile form. It describes the first such element, if there is one.
std::optional<Description> check_numbers(const ir::Inst& inst, std::span<const interp::TileValue> operands,
                                         const interp::TileValue& result,
                                         const std::function<Finding::Event()>& event);

}  // namespace lanework::check

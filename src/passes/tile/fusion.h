#pragma once

#include "passes/tile/passes.h"

namespace lanework::passes {

/// Whether any one element of an instruction's result can be computed alone, wherever it is needed.
bool is_fusible(const ir::Inst& inst);

/// Chooses which fusible tiles are computed once and kept. The rest are computed again by each consumer, in
/// that consumer's layout. A tile is kept if it is needed more than once and costs more to compute than to
/// reload.
ir::SideTable<ir::Value, bool> choose_kept_tiles(const ir::Module& module, const TileTarget& target);

}  // namespace lanework::passes

// Which loads the copy engine (TMA) can stage by itself.
#pragma once

#include <optional>

#include "ir/tensor_cores.h"
#include "passes/tile/contiguity.h"

namespace lanework::passes {

/// A LoadTile as a matrix, whose columns are consecutive in memory.
struct BulkView {
  /// It does not ask whether the load is aligned.
  static std::optional<BulkView> of(const ir::Inst& load);

  size_t row_axis = 0;
  size_t column_axis = 0;
  ir::BulkShape shape;
};

bool may_copy_in_bulk(const ir::Inst& load, const Contiguity& contiguity);

}  // namespace lanework::passes

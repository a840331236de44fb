// How types and constants map to columns.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/interp/plan.h"

namespace lanework::interp {

constexpr bool lives_in_columns(ir::Space space) {
  return space == ir::Space::Function || space == ir::Space::Private;
}

/// How many columns a value takes.
uint64_t width_of(const ir::Type* type);

/// How many columns of a composite come before a part.
uint64_t columns_before(const ir::Type* composite, uint32_t index);

/// Where each column of a value lies in memory.
std::vector<Field> fields_of(const ir::Type* type);

/// Returns a constant's contents, one cell per column.
std::vector<Cell> cells_of(const ir::Constant& constant);

}  // namespace lanework::interp

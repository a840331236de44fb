// The arithmetic of tiles that are cut from a tensor, for both tile front ends.
#pragma once

#include <span>

#include "front/tile/term.h"

namespace lanework::tile {

/// Repeats a tile of one axis along every other axis of a shape.
Term along(Term line, size_t axis, const std::vector<uint32_t>& shape);
/// Each element's position along an axis, as a u32.
Term coordinates(ir::Builder& builder, size_t axis, const std::vector<uint32_t>& shape);

/// How many elements of a tile lie inside a tensor along one axis, as a u32. The tile has `size` elements,
/// and starts at `position * step`. The position and the extent are unsigned.
Term count_inside(Term position, uint64_t step, uint32_t size, Term extent);

/// Which elements of a view are accessed, given its count and stride for each axis.
Term mask_of_view(ir::Builder& builder, std::span<ir::Value* const> axes, const std::vector<uint32_t>& shape);

}  // namespace lanework::tile

#include "front/tile/views.h"

namespace lanework::tile {

Term along(Term line, size_t axis, const std::vector<uint32_t>& shape) {
  std::vector<uint32_t> upright(shape.size(), 1);
  upright[axis] = shape[axis];
  return line.reshaped(upright).broadcast(shape);
}

Term coordinates(ir::Builder& builder, size_t axis, const std::vector<uint32_t>& shape) {
  return along({builder, builder.emit(ir::Op::Iota, ir::tile_type(Scalar::U32, {shape[axis]}), {})}, axis,
               shape);
}

// No product of the position is compared, since that could wrap around into the tensor.
Term count_inside(Term position, uint64_t step, uint32_t size, Term extent) {
  const Term none = extent.like(0).to(Scalar::U32);
  if (step == 1 && size == 1) return choose(position < extent, none.like(1), none);
  const Term steps = extent / static_cast<double>(step);
  if (step != size) {
    const Term left = min(extent - position * static_cast<double>(step), extent.like(size)).to(Scalar::U32);
    return choose(position <= steps, left, none);
  }
  const Term rest = (extent % size).to(Scalar::U32);
  const Term at_edge = choose(position == steps, rest, none);
  return choose(position < steps, none.like(size), at_edge);
}

Term mask_of_view(ir::Builder& builder, std::span<ir::Value* const> axes,
                  const std::vector<uint32_t>& shape) {
  Term mask(builder, builder.boolean(true));
  for (size_t axis = 0; axis < shape.size(); ++axis)
    mask = mask & (coordinates(builder, axis, shape) < Term(builder, axes[2 * axis]));
  return mask;
}

}  // namespace lanework::tile

#include "passes/tile/loaded_view.h"

#include <algorithm>
#include <ranges>

#include "passes/rewrite.h"
#include "passes/tile/contiguity.h"

namespace lanework::passes {

using namespace ir;

std::optional<LoadedView> LoadedView::of(const Value* tile) {
  Index bits;
  for (uint32_t i = 0; i < bits_in(tile->type); ++i) bits.push_back({nullptr, i});
  for (; tile->made_by(Op::Convert) || tile->made_by(Op::Reshape) || tile->made_by(Op::Permute);
       tile = tile->def->operands[0]) {
    if (tile->def->op == Op::Permute) bits = index_in_source(*tile->def, bits);
  }
  return tile->made_by(Op::LoadTile) ? std::optional(LoadedView(*tile->def, bits)) : std::nullopt;
}

Positions LoadedView::bits_of(size_t axis) const {
  Positions positions;
  for (const Bit& bit : bits_of_axis(view_.type(), axis).of(bits_)) positions.push_back(bit.position);
  return positions;
}

Positions LoadedView::dense_bits() const {
  const std::optional<size_t> axis = dense_axis(view_);
  return axis ? bits_of(*axis) : Positions();
}

Value* LoadedView::count_before_zeros(BitRange axis) const {
  for (size_t own = 0; own < view_.type()->shape.size() && is_constant(before_repeating(view_.data()), 0);
       ++own) {
    if (std::ranges::equal(bits_of(own), std::views::iota(axis.low, axis.high))) return view_.count(own);
  }
  return nullptr;
}

}  // namespace lanework::passes

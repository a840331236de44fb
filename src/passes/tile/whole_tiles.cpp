// The versions of a statement that have no masks, and whose views have no bounds checks.
//
// Whole: every view is inside its tensor and its buffer, and every tile of indices is below its limit.
// Clamped: a view that is cut short repeats its last row, and reads on past the end of each row, inside its
// buffer. A select then puts in the padding.
#include <algorithm>

#include "passes/tile/distributor.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool repeats_elements(const Value* tile) {
  return tile->def->op == Op::Broadcast || tile->def->op == Op::Reshape;
}

bool is_splat(Value* tile) { return before_repeating(tile)->type->scalars == 1; }

/// The steps from a tile back to an Iota, if they keep its elements in rising order unless one wraps around.
/// Otherwise it is empty.
Values ramp_of(Value* tile) {
  Values steps;
  while (tile->kind == Value::Kind::Result && is_integer(tile->scalar()) && bits_in(tile->scalar()) >= 32) {
    const Inst& inst = *tile->def;
    steps.push_back(tile);
    if (inst.op == Op::Iota) return steps;
    if (inst.op == Op::Add && (is_splat(inst.operands[0]) || is_splat(inst.operands[1]))) {
      tile = inst.operands[is_splat(inst.operands[0]) ? 1 : 0];
    } else if (repeats_elements(tile) ||
               (inst.op == Op::Convert && bits_in(tile->scalar()) >= bits_in(inst.operands[0]->scalar())) ||
               (inst.op == Op::Bitcast && bits_in(tile->scalar()) == bits_in(inst.operands[0]->scalar()))) {
      tile = inst.operands[0];
    } else {
      break;
    }
  }
  return {};
}

}  // namespace

/// Emits a statement's code. For a single thread it emits each version, the masked one first.
Values Distributor::statement(const std::function<Values()>& emit, bool copies_factor) {
  if (!target_.is_one_thread) return emit();
  edges_.clear();
  Block masked;
  Values results;
  space_.inside(masked, [&] { results = emit(); });
  // The tests of outer axes come first, since a loop can often hoist them.
  Value* are_whole = builder_.boolean(true);
  const std::vector<const Inst*> edges = edges_;
  for (const Inst* edge : edges) {
    for (size_t axis = 0; edge->op != Op::Lt && axis + 1 < TileAccess(*edge).type()->shape.size(); ++axis)
      are_whole = space_.both(are_whole, is_whole_along(TileAccess(*edge), axis));
  }
  for (const Inst* edge : edges)
    are_whole = space_.both(are_whole,
                            edge->op == Op::Lt ? is_below_limit(*edge) : is_whole_inside(TileAccess(*edge)));
  const auto with_masks = [&] {
    for (Inst* inst : masked.insts) passes::keep(*inst, builder_);
    return results;
  };
  const auto emit_as = [&](Version version) {
    version_ = version;
    Values own = emit();
    version_ = Version::Masked;
    return own;
  };
  const auto at_edge = [&] {
    const auto may_read_on = [](const Inst* edge) {
      return edge->op == Op::LoadTile && TileAccess(*edge).buffer().is_invariant();
    };
    if (!copies_factor || !std::ranges::all_of(edges, may_read_on)) return with_masks();
    Value* are_inside = builder_.boolean(true);
    for (const Inst* edge : edges)
      are_inside = space_.both(are_inside, is_inside(TileAccess(*edge), Version::Clamped));
    return space_.branch(are_inside, [&] { return emit_as(Version::Clamped); }, with_masks);
  };
  if (are_whole->is_constant()) return with_masks();
  return space_.branch(are_whole, [&] { return emit_as(Version::Whole); }, at_edge);
}

bool Distributor::passes_edge(const Inst& edge) {
  const bool is_known = std::ranges::count(edges_, &edge) != 0;
  if (!is_known && version_ == Version::Masked) edges_.push_back(&edge);
  return is_known && version_ != Version::Masked;
}

/// A narrow element is selected as a word, so that the reads of its neighbours still merge with its own.
Value* Distributor::load_clamped(const Inst& inst, const Index& index) {
  const TileAccess view(inst);
  const Scalar scalar = view.type()->scalar;
  const Scalar bits = size_of(scalar) < 4 ? unsigned_of(scalar) : scalar;
  const auto wide = [&](Value* value) { return builder_.convert(bitcast(value, bits), widened(bits)); };
  Value* padding = wide(element(view.data(), index));
  Value* loaded = wide(builder_.load(pointers_of(inst, index, 1)[0]));
  Value* chosen = builder_.emit(Op::Select, loaded->type, {padding, loaded, is_in_view(view, index)});
  return bitcast(builder_.convert(chosen, bits), scalar);
}

bool Distributor::is_limit_test(const Inst& inst) const {
  if (inst.op != Op::Lt || !is_splat(inst.operands[1]) || is_splat(inst.operands[0])) return false;
  const Values ramp = ramp_of(inst.operands[0]);
  return !ramp.empty() && !kept_[inst.operands[1]] &&
         std::ranges::none_of(ramp, [&](const Value* step) { return kept_[step] != nullptr; });
}

Value* Distributor::is_below_limit(const Inst& test) {
  const auto end_of = [&](Value* tile, bool is_last) {
    return element(tile, Index(bits_in(tile->type), Bit{nullptr, is_last}));
  };
  Value* is_below = builder_.binary(Op::Lt, end_of(test.operands[0], true), end_of(test.operands[1], true));
  for (Value* step : ramp_of(test.operands[0])) {
    if (repeats_elements(step) || step->def->op == Op::Iota) continue;
    Value* first = end_of(step, false);
    is_below = space_.both(is_below, builder_.binary(Op::Le, first, end_of(step, true)));
  }
  return is_below;
}

/// Whether a view is whole along its last axis, and its last element lies inside its buffer.
Value* Distributor::is_whole_inside(const TileAccess& view) {
  Value* fits = is_inside(view, Version::Whole);
  const size_t rank = view.type()->shape.size();
  return rank == 0 ? fits : space_.both(is_whole_along(view, rank - 1), fits);
}

/// The last position that a version reads along an axis. A count of zero gives the whole extent.
Value* Distributor::last_position(const TileAccess& view, size_t axis, Version version) {
  Value* last = builder_.u32(view.type()->shape[axis] - 1);
  if (version == Version::Whole || is_constant(view.stride(axis), 1)) return last;
  return builder_.binary(Op::Min, last,
                         builder_.binary(Op::Sub, computed_here(view.count(axis)), builder_.u32(1)));
}

Value* Distributor::is_inside(const TileAccess& view, Version version) {
  const auto wide = [&](Value* value) { return builder_.convert(value, Scalar::U64); };
  Value* reach = module_.constant(Scalar::U64, 0);
  for (size_t axis = 0; axis < view.type()->shape.size(); ++axis) {
    Value* step = builder_.binary(Op::Mul, wide(low_half(view.stride(axis), {})),
                                  wide(last_position(view, axis, version)));
    reach = builder_.binary(Op::Add, reach, step);
  }
  const Variable& buffer = view.buffer();
  Value* length = wide(buffer.type->is_runtime_array()
                           ? builder_.emit(Op::ArrayLength, scalar_type(Scalar::U32), {buffer.pointer})
                           : builder_.u32(buffer.type->count));
  Value* room = builder_.binary(Op::Sub, length, builder_.binary(Op::Min, reach, length));
  return builder_.binary(Op::Lt, low_half(view.offsets(), {}), builder_.convert(room, Scalar::U32));
}

/// The condition is exact for an extent of 1, and otherwise sufficient. Front ends choose the full count by a
/// test of the tile's index, which later passes understand better than the count.
Value* Distributor::is_whole_along(const TileAccess& view, size_t axis) {
  const uint32_t extent = view.type()->shape[axis];
  const Inst* choice = view.count(axis)->made_by(Op::Select);
  if (choice && is_constant(choice->operands[1], extent) &&
      (extent > 1 || is_constant(choice->operands[0], 0)))
    return cloner_.values(choice->operands[2]);
  return builder_.binary(Op::Le, builder_.u32(extent), cloner_.values(view.count(axis)));
}

}  // namespace lanework::passes

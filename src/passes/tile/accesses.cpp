// Loads, stores and atomics on buffers, and the barriers that keep a block's accesses in program order.
#include <algorithm>

#include "base/fault.h"
#include "passes/tile/distributor.h"

namespace lanework::passes {

using namespace ir;

// Order.

void Distributor::note_accesses(const Block& block) {
  walk(block, [&](const Inst& inst) {
    if (TileAccess::is_one(inst) && !TileAccess(inst).buffer().is_invariant())
      unordered_[TileAccess(inst).buffer().slot] |= TileAccess(inst).writes();
  });
}

/// An earlier access to the same element may have been another invocation's.
void Distributor::order_after_earlier_accesses(const TileAccess& access) {
  const Variable& buffer = access.buffer();
  if (buffer.is_invariant()) return;
  const auto conflicts = [&](const std::pair<const uint32_t, bool>& earlier) {
    const bool may_overlap =
        earlier.first == buffer.slot || (buffer.alias && module_.buffers()[earlier.first]->alias);
    return may_overlap && (earlier.second || access.writes());
  };
  if (std::ranges::any_of(unordered_, conflicts)) {
    builder_.append(Op::StorageBarrier);
    unordered_.clear();
  }
  unordered_[buffer.slot] |= access.writes();
}

// Elements.

Value* Distributor::bitcast(Value* value, Scalar to) {
  return value->scalar() == to ? value : builder_.emit(Op::Bitcast, scalar_type(to), {value});
}

Value* Distributor::mask_of(const Inst& inst, const Index& index) {
  const TileAccess access(inst);
  if (!access.is_view()) return element(access.mask(), index);
  Value* mask = builder_.boolean(true);
  if (passes_edge(inst)) return mask;
  for (size_t axis = 0; axis < access.type()->shape.size(); ++axis) {
    Value* position = space_.number(bits_of_axis(access.type(), axis).of(index));
    mask = space_.both(mask, builder_.binary(Op::Lt, position, cloner_.values(access.count(axis))));
  }
  return mask;
}

Value* Distributor::pointer_of(const TileAccess& access, const Index& index) {
  Value* offset = low_half(access.offsets(), index);
  for (size_t axis = 0; access.is_view() && axis < access.type()->shape.size(); ++axis) {
    Value* position = space_.number(bits_of_axis(access.type(), axis).of(index));
    Value* stride = low_half(access.stride(axis), {});
    offset = builder_.binary(Op::Add, offset, builder_.binary(Op::Mul, position, stride));
  }
  return builder_.access(access.buffer().pointer, offset);
}

Value* Distributor::load(const Inst& inst, const Index& index) {
  const TileAccess access(inst);
  Value* pointer = pointer_of(access, index);
  Value* otherwise = element(access.data(), index);
  return space_.branch(
      mask_of(inst, index), [&] { return Values{bitcast(builder_.load(pointer), access.type()->scalar)}; },
      [&] { return Values{otherwise}; })[0];
}

void Distributor::store(const Inst& inst, const Index& index) {
  const TileAccess access(inst);
  Value* value = bitcast(element(access.data(), index), access.buffer().type->scalar);
  Value* pointer = pointer_of(access, index);
  Value* mask = mask_of(inst, index);
  space_.only_if(space_.both(mask, space_.is_first_holder(index)), [&] { builder_.store(pointer, value); });
}

/// Returns the old value. The IR's atomics are on integers, so a float is added in a compare-exchange loop.
Value* Distributor::update_element(const Inst& inst, const Index& index) {
  const TileAccess access(inst);
  const Scalar scalar = access.type()->scalar;
  const Type* word = scalar_type(is_float(scalar) ? unsigned_of(scalar) : scalar);
  Value* pointer = pointer_of(access, index);
  Value* given = element(access.data(), index);
  Value* replacement = element(access.replacement(), index);
  const auto add_floats = [&] {
    Inst* loop = builder_.loop({builder_.emit(Op::AtomicLoad, word, {pointer})});
    Value* expected = loop->blocks[0].parameters[0];
    space_.inside(loop->blocks[0], [&] {
      Value* sum = bitcast(builder_.binary(Op::Add, bitcast(expected, scalar), given), word->scalar);
      Value* found = builder_.emit(Op::AtomicCompareExchange, word, {pointer, expected, sum});
      builder_.exit_if(builder_.binary(Op::Eq, found, expected), loop, {found});
      builder_.repeat(loop, {found});
    });
    return module_.add_result(loop, word);
  };
  const auto apply = [&] {
    if (is_float(scalar) && inst.atomic == Op::AtomicAdd) return add_floats();
    Values operands{pointer};
    if (inst.atomic != Op::AtomicLoad) operands.push_back(bitcast(given, word->scalar));
    if (inst.atomic == Op::AtomicCompareExchange) operands.push_back(bitcast(replacement, word->scalar));
    Inst* atomic = builder_.append(inst.atomic, std::move(operands));
    return inst.atomic == Op::AtomicStore ? given : module_.add_result(atomic, word);
  };
  Value* mask = mask_of(inst, index);
  return space_.branch(
      space_.both(mask, space_.is_first_holder(index)), [&] { return Values{bitcast(apply(), scalar)}; },
      [&] { return Values{given}; })[0];
}

// Statements.

void Distributor::update(const Inst& inst) {
  const Type* type = inst.result()->type;
  if (size_of(type->scalar) < 4 || (is_float(type->scalar) && !target_.has_float_atomics))
    throw Fault(inst.origin.span, "atomics on '{}' are not supported for this target", name_of(type->scalar));
  const auto fence = [&](ir::Ordering part, Op first, Op second) {
    if (!has(inst.ordering, part)) return;
    builder_.append(first);
    builder_.append(second);
  };
  // Every invocation's earlier accesses come before a release, and its later ones after an acquire.
  fence(ir::Ordering::Release, Op::StorageFence, Op::StorageBarrier);
  const Index layout = space_.layout_of(type);
  if (uses_[inst.result()] == 0) {
    for_each_element(layout, [&](const Index& index) { update_element(inst, index); });
  } else {
    KeptTile* old =
        &storage_.allocate(type->scalar, layout, /*must_share=*/layout.size() < space_.lane_bits());
    storage_.fill({&old, 1}, [&] {
      for_each_element(layout,
                       [&](const Index& index) { storage_.write(*old, index, update_element(inst, index)); });
    });
    define(inst.result(), *old);
  }
  fence(ir::Ordering::Acquire, Op::StorageBarrier, Op::StorageFence);
}

void Distributor::access(const Inst& inst) {
  const TileAccess access(inst);
  if (!access.is_atomic() && access.gives_values() && uses_[inst.result()] == 0) return;
  order_after_earlier_accesses(access);
  if (access.is_atomic()) {
    update(inst);
  } else if (access.writes()) {
    for_each_element(space_.layout_of(access.type()), [&](const Index& index) { store(inst, index); });
  } else if (is_single(inst.result())) {
    cloner_.values.set(inst.result(), load(inst, {}));
  } else {
    define(inst.result(), compute(inst.result(), access.type()->scalar));
  }
}

}  // namespace lanework::passes

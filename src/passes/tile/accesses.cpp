// Loads, stores and atomics.
#include <algorithm>

#include "base/fault.h"
#include "passes/tile/distributor.h"

namespace lanework::passes {

using namespace ir;

// Elements.

Value* Distributor::bitcast(Value* value, Scalar to) {
  return value->scalar() == to ? value : builder_.emit(Op::Bitcast, scalar_type(to), {value});
}

/// Repeats the selects that choose a view's count, so that they stay off the path for whole tiles.
Value* Distributor::computed_here(Value* count) {
  const Inst* choice = target_.is_one_thread ? count->made_by(Op::Select) : nullptr;
  if (!choice) return cloner_.values(count);
  const Inst* inner = choice->operands[0]->made_by(Op::Select);
  Values operands = singles(choice->operands);
  if (inner) operands[0] = builder_.emit(Op::Select, count->type, singles(inner->operands));
  return builder_.emit(Op::Select, count->type, std::move(operands));
}

Value* Distributor::mask_of(const Inst& inst, const Index& index) {
  const TileAccess access(inst);
  if (!access.is_view()) return element(access.mask(), index);
  return passes_edge(inst) ? builder_.boolean(true) : is_in_view(access, index);
}

Value* Distributor::is_in_view(const TileAccess& access, const Index& index) {
  Value* mask = builder_.boolean(true);

  for (size_t axis = 0; axis < access.type()->shape.size(); ++axis) {
    const Index position = bits_of_axis(access.type(), axis).of(index);
    mask = space_.both(mask, position.empty() ? is_whole_along(access, axis)
                                              : builder_.binary(Op::Lt, space_.number(position),
                                                                computed_here(access.count(axis))));
  }
  return mask;
}

/// How many bits number the elements that the invocation which accesses this one can access with it.
uint32_t Distributor::run_bits_at(const Inst& inst, const Index& index) const {
  uint32_t bits = target_.has_vector_accesses && contiguity_.is_in_runs(TileAccess(inst)) ? kRunBits : 0;
  while (!is_in_slots(index, bits)) --bits;
  return bits;
}

Value* Distributor::offset_of(const Inst& inst, const Index& index) {
  const TileAccess access(inst);
  Value* offset = low_half(access.offsets(), index);
  for (size_t axis = 0; access.is_view() && axis < access.type()->shape.size(); ++axis) {
    Value* position = space_.number(bits_of_axis(access.type(), axis).of(index));
    if (version_ == Version::Clamped && !is_constant(access.stride(axis), 1) && passes_edge(inst))
      position = builder_.binary(Op::Min, position, last_position(access, axis, version_));
    Value* stride = low_half(access.stride(axis), {});
    offset = builder_.binary(Op::Add, offset, builder_.binary(Op::Mul, position, stride));
  }
  return offset;
}

Values Distributor::pointers_of(const Inst& inst, const Index& index, uint32_t count) {
  const TileAccess access(inst);
  Value* offset = offset_of(inst, index);
  // The mask changes nothing, but shows the alignment to the vectoriser.
  if (count > 1) offset = builder_.binary(Op::And, offset, builder_.u32(-count));
  Values pointers;
  for (uint32_t i = 0; i < count; ++i)
    pointers.push_back(builder_.access(access.buffer().pointer,
                                       i == 0 ? offset : builder_.binary(Op::Add, offset, builder_.u32(i))));
  for (const Value* pointer : pointers) pointer->def->is_in_bounds = access.is_view() && passes_edge(inst);
  return pointers;
}

Value* Distributor::load(const Inst& inst, const Index& index) {
  if (version_ == Version::Clamped && passes_edge(inst)) return load_clamped(inst, index);
  const TileAccess access(inst);
  const uint32_t bits = run_bits_at(inst, index);
  const Index first = within_run(index, bits, 0);
  const auto load_run = [&] {
    const Values pointers = pointers_of(inst, first, 1U << bits);
    Values otherwise;
    for (uint32_t i = 0; i < pointers.size(); ++i)
      otherwise.push_back(element(access.data(), within_run(index, bits, i)));
    const auto load_all = [&] {
      Values loaded;
      for (Value* pointer : pointers)
        loaded.push_back(bitcast(builder_.load(pointer), access.type()->scalar));
      return loaded;
    };
    return space_.branch(mask_of(inst, first), load_all, [&] { return otherwise; });
  };
  if (bits == 0) return load_run()[0];
  return space_.remembered(inst.result(), first, IndexSpace::Aspect::Run,
                           load_run)[space_.number(BitRange{0, bits}.of(index))->bits()];
}

void Distributor::store(const Inst& inst) {
  const TileAccess access(inst);
  const Index& layout = layouts_.of(inst);
  const uint32_t bits = run_bits_at(inst, layout);
  const auto store_run = [&](const Index& first) {
    Values values;
    for (uint32_t i = 0; i < 1U << bits; ++i)
      values.push_back(
          bitcast(element(access.data(), within_run(first, bits, i)), access.buffer().type->scalar));
    const Values pointers = pointers_of(inst, first, values.size());
    Value* mask = mask_of(inst, first);
    space_.only_if(space_.both(mask, space_.is_first_holder(first)), [&] {
      for (size_t i = 0; i < values.size(); ++i) builder_.store(pointers[i], values[i]);
    });
  };
  // Lanes that read different rows of the tile each take several neighbours, which merge into a vector.
  const bool transposes = target_.is_one_thread && !layout.empty() && !layout[0].source;
  const uint32_t unrolled = transposes ? kRun : target_.unrolled_slots >> bits;
  statement([&] {
    const Positions slots = space_.slots_of(layout);
    space_.for_each(layout, std::span(slots).subspan(bits), unrolled, store_run);
    return Values();
  });
}

/// Returns the old value. The IR's atomics are on integers, so a float is added in a compare-exchange loop.
Value* Distributor::update_element(const Inst& inst, const Index& index) {
  const TileAccess access(inst);
  const Scalar scalar = access.type()->scalar;
  const Type* word = scalar_type(is_float(scalar) ? unsigned_of(scalar) : scalar);
  Value* pointer = pointers_of(inst, index, 1)[0];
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
  if (!target_.has_all_atomics && (size_of(type->scalar) < 4 || is_float(type->scalar)))
    throw Fault(inst.origin.span, "atomics on '{}' are not supported for this target", name_of(type->scalar));
  const auto fence = [&](ir::Ordering part, Op first, Op second) {
    if (!has(inst.ordering, part)) return;
    builder_.append(first);
    builder_.append(second);
  };
  // Every invocation's earlier accesses come before a release, and its later ones after an acquire.
  fence(ir::Ordering::Release, Op::StorageFence, Op::StorageBarrier);
  const Index& layout = layouts_.of(inst);
  if (uses_[inst.result()] == 0) {
    for_each_element(layout, [&](const Index& index) { update_element(inst, index); });
  } else {
    KeptTile* old = &storage_.allocate(type->scalar, layout, /*must_share=*/space_.is_replicated(layout));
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
  order_.prepare_for(inst);
  if (access.is_atomic()) {
    update(inst);
  } else if (access.writes()) {
    store(inst);
  } else if (is_single(inst.result())) {
    cloner_.values.set(inst.result(), load(inst, {}));
  } else {
    define(inst.result(), compute(inst.result(), access.type()->scalar));
  }
}

}  // namespace lanework::passes

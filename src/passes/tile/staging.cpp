// Writes and reads of the staging memory.
#include "base/error.h"
#include "passes/tile/bulk_copies.h"
#include "passes/tile/distributor.h"

namespace lanework::passes {

using namespace ir;

Value* Distributor::start_of(const Variable& variable) {
  return builder_.emit(Op::StartOf, scalar_type(variable.is_buffer() ? Scalar::U64 : Scalar::U32),
                       {variable.pointer});
}

Value* Distributor::length_of(const Variable& buffer) {
  return buffer.type->is_runtime_array()
             ? builder_.emit(Op::ArrayLength, scalar_type(Scalar::U32), {buffer.pointer})
             : builder_.u32(buffer.type->count);
}

Value* Distributor::address_of(Value* place) {
  return builder_.binary(Op::Add, start_of(*staging_), cloner_.values(place));
}

Value* Distributor::staged_address(Value* place, const Type* tile, const Index& index) {
  Value* region = address_of(place);
  return builder_.binary(Op::Add, region, StagedLayout(tile).offset_of(index, space_, 0));
}

Value* Distributor::staged_pointer(Value* place, const Type* tile, const Index& index) {
  Value* region = builder_.binary(Op::Div, cloner_.values(place), builder_.u32(kWordBytes));
  Value* word = builder_.binary(Op::Add, region, StagedLayout(tile).offset_of(index, space_, 2));
  Value* pointer = builder_.access(staging_->pointer, word);
  pointer->def->is_in_bounds = true;
  return pointer;
}

Value* Distributor::staged_element(const Inst& inst, const Index& index) {
  const Type* type = inst.result()->type;
  const BitRange in_word{0, bits_within(kWordBytes, type->scalar)};
  Value* word = space_.remembered(
      inst.result(), within_run(index, in_word.high, 0), IndexSpace::Aspect::Run,
      [&] { return Values{builder_.load(staged_pointer(inst.operands[0], type, index))}; })[0];
  if (in_word.count() != 0) {
    Value* shift = builder_.binary(Op::Mul, space_.number(in_word.of(index)),
                                   builder_.u32(lanework::bits_in(type->scalar)));
    word = builder_.convert(builder_.binary(Op::Shr, word, shift), unsigned_of(type->scalar));
  }
  return bitcast(word, type->scalar);
}

/// How many bits number the elements of one asynchronous copy, if a StageTile can be made of those.
std::optional<uint32_t> Distributor::bits_of_copy(const Inst& inst, const Index& layout) const {
  const Value* tile = inst.operands[1];
  if (!inst.is_async || !target_.has_async_copies || kept_[tile]) return std::nullopt;
  const TileAccess load(*tile->def);
  if (!is_constant(before_repeating(load.data()), 0)) return std::nullopt;
  const uint32_t size = size_of(tile->scalar());
  for (uint32_t bytes = kChunkBytes; bytes >= kWordBytes; bytes /= 2) {
    const uint32_t bits = bits_within(bytes, tile->scalar());
    if (bytes == size ||
        (bytes <= load.buffer().alignment && contiguity_.is_in_runs(load, bits) && is_in_slots(layout, bits)))
      return bits;
  }
  return std::nullopt;
}

void Distributor::copy_async(const Inst& inst, const Index& first, uint32_t bits) {
  const Inst& load = *inst.operands[1]->def;
  const Variable& buffer = TileAccess(load).buffer();
  Value* offset = offset_of(load, first);
  Value* length = length_of(buffer);
  // The buffer's size is a multiple of the copy's, so its first element decides whether it is inside.
  Value* mask = mask_of(load, first);
  Value* is_read = space_.both(mask, builder_.binary(Op::Lt, offset, length));
  Value* from = start_of(buffer);
  Value* to = staged_address(inst.operands[0], load.result()->type, first);
  space_.only_if(space_.is_first_holder(first), [&] {
    builder_.append(Op::CopyAsync, {from, offset, is_read, to, builder_.u32(buffer.type->stride << bits)});
  });
}

void Distributor::copy_in_bulk(const Inst& inst) {
  const Inst& load = *inst.operands[1]->def;
  const TileAccess view(load);
  const std::optional<BulkView> bulk = BulkView::of(load);
  if (!bulk) internal_error("a bulk copy's tile is no plain view");
  const auto count_along = [&](size_t axis) {
    return builder_.binary(Op::Min, cloner_.values(view.count(axis)), builder_.u32(view.type()->shape[axis]));
  };
  Value* rows = count_along(bulk->row_axis);
  for (size_t axis = 0; axis < view.type()->shape.size(); ++axis) {
    if (view.type()->shape[axis] == 1) rows = builder_.binary(Op::Mul, rows, count_along(axis));
  }
  const BulkShape& shape = bulk->shape;
  builder_.append(Op::BulkCopy,
                  {start_of(view.buffer()), length_of(view.buffer()), low_half(view.offsets(), {}),
                   low_half(view.stride(bulk->row_axis), {}), count_along(bulk->column_axis), rows,
                   address_of(inst.operands[0]), address_of(inst.operands[2]), builder_.u32(shape.row_bytes),
                   builder_.u32(shape.panels), builder_.u32(shape.rows), builder_.u32(shape.stride_slot),
                   builder_.u32(shape.stride_offset)});
}

void Distributor::operate_ring(const Inst& inst) {
  Values operands = singles(inst.operands);
  operands[0] = address_of(inst.operands[0]);
  builder_.append(inst.op, std::move(operands));
}

void Distributor::stage(const Inst& inst) {
  if (inst.operands.size() > 2) return copy_in_bulk(inst);
  Value* tile = inst.operands[1];
  const uint32_t in_word = bits_within(kWordBytes, tile->scalar());
  Index layout = layouts_.of(inst);
  if (!is_in_slots(layout, in_word)) layout = space_.layout_in_runs(tile->type, in_word);
  const Positions slots = space_.slots_of(layout);
  if (const std::optional<uint32_t> bits = bits_of_copy(inst, layout)) {
    return space_.for_each(layout, std::span(slots).subspan(*bits), target_.unrolled_slots,
                           [&](const Index& first) { copy_async(inst, first, *bits); });
  }
  // A group's words are all computed before any is stored, so that its loads overlap.
  constexpr size_t kGroupBits = 4;
  const std::span of_words = std::span(slots).subspan(in_word);
  const std::span of_group = of_words.first(std::min(kGroupBits, of_words.size()));
  space_.for_each(layout, of_words.subspan(of_group.size()), target_.unrolled_slots >> kGroupBits >> in_word,
                  [&](const Index& group) {
                    std::vector<std::pair<Value*, Value*>> stores;
                    space_.for_each(group, of_group, 1U << kGroupBits, [&](const Index& first) {
                      Value* word = word_of(tile, first, 0);
                      stores.emplace_back(staged_pointer(inst.operands[0], tile->type, first), word);
                    });
                    space_.only_if(space_.is_first_holder(layout), [&] {
                      for (const auto& [pointer, word] : stores) builder_.store(pointer, word);
                    });
                  });
}

}  // namespace lanework::passes

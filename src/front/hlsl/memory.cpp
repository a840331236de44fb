#include "front/hlsl/memory.h"

#include <algorithm>
#include <bit>

#include "front/hlsl/textures.h"

namespace lanework::hlsl {
namespace {

using ir::Op;
using Kind = Type::Kind;

/// An offset that is out of bounds for every constant buffer, even after an in-bounds offset is added to it.
constexpr uint32_t kOutside = 0x80000000;

const ir::Type* pointee(const Address& address) { return address.pointer->type->element; }
uint32_t unit_of(const Address& plain) { return static_cast<uint32_t>(pointee(plain)->stride); }
bool is_transposed(const Address& address) { return address.layout && address.layout->is_transposed; }

/// Whether the value can be accessed by a single IR load or store, with no change of representation.
bool is_direct(const Address& address) {
  return !address.layout ||
         (!address.offset && address.layout->is_in_order && pointee(address) == address.type->ir);
}

Address plain_part(Emitter& emit, Address whole, ir::Value* index) {
  const Layout& layout = *whole.layout;
  if (index->is_constant() && index->bits() < layout.count) {
    const auto [offset, inner] = layout.part(index->bits());
    return {inner->type,  whole.pointer, inner,
            whole.offset, whole.index,   static_cast<uint32_t>(whole.displacement + offset)};
  }
  const ir::Type* u32 = whole.offset->type;
  index = emit.with_base({emit.types.numeric(index->scalar()), index}, Scalar::U32).ir;
  ir::Value* start = emit.apply(Op::Add, whole.offset, whole.displacement);
  ir::Value* inside = emit.apply(Op::Add, u32, {start, emit.apply(Op::Mul, index, layout.stride)});
  ir::Value* offset = emit.apply(
      Op::Select, u32, {emit.builder.u32(kOutside), inside, emit.apply(Op::Lt, index, layout.count)});
  return plain_address(emit, whole.pointer, offset, layout.element);
}

/// Returns the address of a part in storage order, so a column for a column-major matrix.
Address stored_part(Emitter& emit, const Address& whole, ir::Value* index) {
  if (whole.offset) return plain_part(emit, whole, index);
  const uint32_t position = whole.type->is(Kind::Struct) ? index->bits() : 0;
  const Layout* layout = whole.layout ? whole.layout->part(position).layout : nullptr;
  Address part{layout ? layout->type : whole.type->part(position), whole.pointer, layout};
  if (!pointee(whole)->is_scalar()) part.pointer = emit.builder.access(whole.pointer, index);
  const bool is_padded = pointee(part)->is(ir::Type::Kind::Struct) && !part.type->is(Kind::Struct);
  if (is_padded) part.pointer = emit.builder.access(part.pointer, emit.builder.u32(0));
  return part;
}

Address component_address(Emitter& emit, const Address& whole, SwizzleComponent pick) {
  if (whole.type->is(Kind::Scalar)) return whole;
  if (whole.type->is(Kind::Vector)) return stored_part(emit, whole, pick.column);
  if (is_transposed(whole)) std::swap(pick.row, pick.column);
  return stored_part(emit, stored_part(emit, whole, pick.row), pick.column);
}

/// A texel's channels have no addresses, since it is only loaded and stored whole.
Place one_component(Emitter& emit, const Address& whole, SwizzleComponent pick) {
  if (!whole.texel || whole.type->is(Kind::Scalar)) return {component_address(emit, whole, pick)};
  return {whole, {pick}, 1};
}

/// Selects a swizzle component by a dynamic index. An index past the last component gives an out-of-bounds
/// one.
SwizzleComponent select_component(Emitter& emit, const Place& place, ir::Value* index) {
  const std::span components(place.components.data(), place.component_count);
  bool is_whole_row = components.size() == place.address.type->shape.columns;
  for (uint32_t i = 0; i < components.size(); ++i)
    is_whole_row &= components[i].row == components[0].row && components[i].column == emit.builder.u32(i);
  if (is_whole_row) return {components[0].row, index};

  SwizzleComponent chosen{emit.builder.u32(kOutside), emit.builder.u32(kOutside)};
  for (uint32_t i = 0; i < components.size(); ++i) {
    ir::Value* is_it = emit.builder.binary(Op::Eq, index, emit.builder.module().constant(index->scalar(), i));
    chosen = {emit.builder.select(chosen.row, components[i].row, is_it),
              emit.builder.select(chosen.column, components[i].column, is_it)};
  }
  return chosen;
}

// Scalars in buffers.

ir::Value* reinterpret(Emitter& emit, ir::Value* bits, const ir::Type* as) {
  return bits->type == as ? bits : emit.apply(Op::Bitcast, as, {bits});
}

ir::Value* element_pointer(Emitter& emit, const Address& plain, uint32_t further = 0) {
  return emit.builder.access(plain.pointer,
                             emit.apply(Op::Add, plain.index, plain.displacement / unit_of(plain) + further));
}

struct HalfOfWord {
  ir::Value* pointer;
  ir::Value* shift;
};

HalfOfWord half_of_word(Emitter& emit, const Address& plain) {
  ir::Value* byte = emit.apply(Op::Add, plain.offset, plain.displacement);
  return {emit.builder.access(plain.pointer, emit.apply(Op::Shr, byte, 2)),
          emit.apply(Op::Mul, emit.apply(Op::And, byte, 2), 8)};
}

/// Loads a scalar's raw bits. In a plain array, a scalar wider than the elements is returned as a vector of
/// pieces, and a narrower one as a 16-bit integer.
ir::Value* load_bits(Emitter& emit, const Address& address) {
  ir::Builder& builder = emit.builder;
  if (!address.offset) return builder.load(address.pointer);
  if (const uint32_t count = size_of(address.type->base) / unit_of(address); count != 0) {
    ir::Values pieces;
    for (uint32_t i = 0; i < count; ++i) pieces.push_back(builder.load(element_pointer(emit, address, i)));
    return count == 1
               ? pieces[0]
               : builder.construct(ir::vector_type(pointee(address)->scalar, count), std::move(pieces));
  }
  // Load a writable word atomically, since another invocation may be storing to its other half.
  const auto [pointer, shift] = half_of_word(emit, address);
  ir::Value* word = builder.emit(Place{address}.is_writable() ? Op::AtomicLoad : Op::Load,
                                 ir::scalar_type(Scalar::U32), {pointer});
  return builder.convert(builder.binary(Op::Shr, word, shift), Scalar::U16);
}

/// A bool is stored as a uint.
const Type* stored_scalar(Emitter& emit, const Type* type) {
  return type->base == Scalar::Bool ? emit.types.numeric(Scalar::U32) : type;
}

Value load_scalar(Emitter& emit, const Address& address) {
  const Type* stored = stored_scalar(emit, address.type);
  return emit.with_base({stored, reinterpret(emit, load_bits(emit, address), stored->ir), emit.span()},
                        address.type->base);
}

void store_scalar(Emitter& emit, const Address& address, const Value& value) {
  ir::Builder& builder = emit.builder;
  ir::Value* stored = emit.with_base(value, stored_scalar(emit, value.type)->base).ir;
  if (!address.offset) return builder.store(address.pointer, stored);
  const uint32_t count = size_of(value.base()) / unit_of(address);
  if (count == 0) {
    const ir::Type* u32 = ir::scalar_type(Scalar::U32);
    const auto [pointer, shift] = half_of_word(emit, address);
    ir::Value* mask = emit.apply(Op::Shl, u32, {builder.u32(0xFFFF), shift});
    ir::Value* bits = emit.apply(Op::Convert, u32, {reinterpret(emit, stored, ir::scalar_type(Scalar::U16))});
    builder.emit(Op::AtomicAnd, u32, {pointer, emit.apply(Op::Not, u32, {mask})});
    builder.emit(Op::AtomicOr, u32, {pointer, emit.apply(Op::Shl, u32, {bits, shift})});
    return;
  }
  const Type* type = emit.types.vector(pointee(address)->scalar, count);
  const Value pieces{type, reinterpret(emit, stored, type->ir)};
  for (uint32_t i = 0; i < count; ++i)
    builder.store(element_pointer(emit, address, i), emit.part(pieces, i).ir);
}

// Values of any type.

/// Returns the type in storage order, which is the transposed type for a column-major matrix.
const Type* stored_type(Emitter& emit, const Address& address) {
  const auto [rows, columns] = address.type->shape;
  return is_transposed(address) ? emit.types.numeric(address.type->base, {columns, rows}) : address.type;
}

Value load(Emitter& emit, const Address& address) {
  if (address.texel) return read_texture(emit, *address.texel, address.type);
  if (is_direct(address)) return {address.type, emit.builder.load(address.pointer), emit.span()};
  if (address.type->is(Kind::Scalar)) return load_scalar(emit, address);
  const Type* type = stored_type(emit, address);
  const Value stored = is_transposed(address) && !address.offset && pointee(address) == type->ir
                           ? Value{type, emit.builder.load(address.pointer), emit.span()}
                           : emit.generate(type, [&](uint32_t i) {
                               return load(emit, stored_part(emit, address, emit.builder.u32(i)));
                             });
  return is_transposed(address) ? emit.transpose(stored) : stored;
}

void store(Emitter& emit, const Address& address, const Value& value) {
  if (address.texel) return write_texel(emit, *address.texel, value);
  if (is_direct(address)) return emit.builder.store(address.pointer, value.ir);
  if (address.type->is(Kind::Scalar)) return store_scalar(emit, address, value);
  const Value stored = is_transposed(address) ? emit.transpose(value) : value;
  emit.count_parts(stored.type);
  for (uint32_t i = 0; i < stored.type->count; ++i)
    store(emit, stored_part(emit, address, emit.builder.u32(i)), emit.part(stored, i));
}

/// Returns a texel with some channels replaced. It is loaded only if any is kept.
Value with_components(Emitter& emit, const Place& place, const Value& value) {
  const Type* type = place.address.type;
  const Value old = place.component_count == type->count && place.components[0].column->is_constant()
                        ? emit.zero(type)
                        : load(emit, place.address);
  return emit.generate(type, [&](uint32_t channel) {
    Value kept = emit.part(old, channel);
    for (uint32_t i = 0; i < place.component_count; ++i) {
      ir::Value* column = emit.with_base({emit.types.numeric(place.components[i].column->scalar()),
                                          place.components[i].column},
                                         Scalar::U32)
                              .ir;
      ir::Value* is_it = emit.apply(Op::Eq, column, channel);
      ir::Value* given = emit.part(value, i).ir;
      kept.ir = !is_it->is_constant() ? emit.builder.select(kept.ir, given, is_it)
                : is_it->bits() != 0  ? given
                                      : kept.ir;
    }
    return kept;
  });
}

}  // namespace

Address plain_address(Emitter& emit, ir::Value* array, ir::Value* offset, const Layout* layout) {
  Address address{layout->type, array, layout, offset};
  address.index = emit.apply(Op::Shr, offset, std::countr_zero(unit_of(address)));
  return address;
}

Address element_address(Emitter& emit, Layouts& layouts, const Value& buffer, ir::Value* index) {
  const Type* element = buffer.type->element;
  return {element, emit.builder.access(buffer.ir, index),
          layouts.of(element, Packing::Tight, buffer.type->is_row_major)};
}

Place part_of(Emitter& emit, const Place& whole, ir::Value* index) {
  const Address& address = whole.address;
  if (whole.component_count != 0) {
    const bool is_known = index->is_constant() && index->bits() < whole.component_count;
    return one_component(emit, address,
                         is_known ? whole.components[index->bits()] : select_component(emit, whole, index));
  }
  if (address.texel) return one_component(emit, address, {emit.builder.u32(0), index});
  if (!is_transposed(address)) return {stored_part(emit, address, index)};
  Place row{.address = address, .component_count = address.type->shape.columns};
  ir::Value* which =
      index->is_constant() ? emit.builder.u32(index->bits()) : emit.builder.convert(index, Scalar::U32);
  for (uint32_t i = 0; i < row.component_count; ++i) row.components[i] = {which, emit.builder.u32(i)};
  return row;
}

Place swizzle(Emitter& emit, const Place& whole, std::span<const SwizzleComponent> components) {
  Place place{.address = whole.address, .component_count = static_cast<uint32_t>(components.size())};
  std::ranges::transform(components, place.components.begin(), [&](SwizzleComponent pick) {
    return whole.component_count != 0 ? whole.components[pick.column->bits()] : pick;
  });
  return components.size() == 1 ? one_component(emit, whole.address, place.components[0]) : place;
}

Value swizzle(Emitter& emit, const Value& whole, std::span<const SwizzleComponent> components) {
  const auto scalar = [&](uint32_t i) {
    if (whole.type->is(Kind::Scalar)) return whole;
    return emit.part(whole.type->is(Kind::Matrix) ? emit.part(whole, components[i].row) : whole,
                     components[i].column);
  };
  return components.size() == 1 ? scalar(0)
                                : emit.generate(emit.types.vector(whole.base(), components.size()), scalar);
}

Value load(Emitter& emit, const Place& place) {
  const Address& address = place.address;
  if (place.component_count == 0) return load(emit, address);
  // Load the whole value and swizzle it, unless it is shared: reading the extra components could then race
  // with another invocation's store.
  if (address.texel || (!place.is_shared() && is_direct(address) && place.component_count > 1))
    return swizzle(emit, load(emit, address), {place.components.data(), place.component_count});
  return emit.generate(emit.types.vector(address.type->base, place.component_count), [&](uint32_t i) {
    return load(emit, component_address(emit, address, place.components[i]));
  });
}

void store(Emitter& emit, const Place& place, const Value& value) {
  if (place.component_count == 0) return store(emit, place.address, value);
  if (place.address.texel) return store(emit, place.address, with_components(emit, place, value));
  for (uint32_t i = 0; i < place.component_count; ++i)
    store(emit, component_address(emit, place.address, place.components[i]), emit.part(value, i));
}

ir::Value* pointer_for_atomic(Emitter& emit, Address address) {
  if (!address.offset) return address.pointer;
  // A 64-bit atomic takes a pointer to its high word. Setting bit 0 of the index selects the high word of the
  // aligned 8 bytes around the offset, so the atomic is always aligned.
  if (size_of(address.type->base) == 8) address.index = emit.apply(Op::Or, address.index, 1);
  return element_pointer(emit, address);
}

}  // namespace lanework::hlsl

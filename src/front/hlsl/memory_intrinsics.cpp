#include <algorithm>
#include <array>

#include "front/hlsl/intrinsics.h"
#include "front/hlsl/memory.h"
#include "front/hlsl/survey.h"

namespace lanework::hlsl {
namespace {

using ir::Op;

Value barrier(Call& call) {
  call.emit.builder.append(call.intrinsic.op);
  return call.emit.nothing();
}

Value both_barriers(Call& call) {
  call.emit.builder.append(is(call.intrinsic.op, ir::kFence) ? Op::StorageFence : Op::StorageBarrier);
  return barrier(call);
}

// Atomics.

/// On a destination whose own type says whether it is signed.
Value interlocked(Call& call) {
  Emitter& emit = call.emit;
  const Type* type = call.object.type;
  ir::Values operands{call.object.ir};
  for (const Value& input : call.inputs) operands.push_back(emit.convert(input, type).ir);
  call.outputs = {{type, emit.builder.emit(call.intrinsic.op, type->ir, std::move(operands)), emit.span()}};
  return emit.nothing();
}

/// The minimum or maximum of an int and a word that the IR knows as unsigned.
Value signed_extremum(Emitter& emit, Op op, ir::Value* pointer, const Value& operand) {
  ir::Builder& builder = emit.builder;
  const Type* word = emit.types.numeric(Base::Uint);
  ir::Inst* loop = builder.loop();
  emit.inside(loop->blocks[0], [&] {
    const Value old{word, builder.emit(Op::AtomicLoad, word->ir, {pointer})};
    const Value better = emit.apply(op == Op::AtomicMin ? Op::Min : Op::Max, operand.type,
                                    {emit.with_base(old, Base::Int), operand});
    ir::Value* found = builder.emit(Op::AtomicCompareExchange, word->ir,
                                    {pointer, old.ir, emit.with_base(better, Base::Uint).ir});
    builder.exit_if(builder.binary(Op::Eq, found, old.ir), loop, {old.ir});
    builder.repeat(loop);
  });
  return emit.with_base({word, builder.module().add_result(loop, word->ir), emit.span()}, Base::Int);
}

// Byte-address buffers.

void require_writable(const Call& call) {
  if (call.object.type->buffer.is_writable) return;
  throw Fault(call.emit.span(), "a 'ByteAddressBuffer' has no '{}', since it cannot be written",
              call.intrinsic.name)
      .note("an 'RWByteAddressBuffer' can");
}

Address addressed(Call& call, const Type* type, Reach halves) {
  Emitter& emit = call.emit;
  if (!type->is_value() || type->scalars == 0)
    throw Fault(emit.span(), "a buffer cannot hold '{}'", to_string(type));
  call.reach |= (type->has_32_bit_scalars ? kWords : 0) | (type->has_16_bit_scalars ? halves : 0);
  const Value offset = input_as(call, 0, Base::Uint);
  return plain_address(emit, call.object.ir, offset.ir,
                       call.layouts.of(type, Packing::Tight, call.is_row_major));
}

/// What `Load3` and the like move.
const Type* words_named(const Call& call) {
  const char last = call.intrinsic.name.back();
  return call.emit.types.numeric(Base::Uint,
                                 {0, last >= '2' && last <= '4' ? static_cast<uint32_t>(last - '0') : 0});
}

Value load_bytes(Call& call) {
  return load(call.emit,
              {addressed(call, call.type_argument ? call.type_argument : words_named(call), kHalfLoads)});
}

/// A plain `Store` keeps the type of what it is given.
Value store_bytes(Call& call) {
  Emitter& emit = call.emit;
  require_writable(call);
  const Type* named = call.intrinsic.name == "Store" ? call.type_argument : words_named(call);
  const Value value = named ? emit.convert(call.inputs[1], named) : emit.concrete(call.inputs[1]);
  store(emit, {addressed(call, value.type, kHalfStores)}, value);
  return emit.nothing();
}

/// The operand's type says whether the word is signed; as in DXC, a literal is only if it is negative.
Value interlocked_bytes(Call& call) {
  Emitter& emit = call.emit;
  const Op op = call.intrinsic.op;
  require_writable(call);
  const Type* word = emit.types.numeric(Base::Uint);
  call.reach |= kAtomics;
  call.object = {word, pointer_to_word(emit, addressed(call, word, kWords))};
  call.inputs.erase(call.inputs.begin());

  const Value operand = call.inputs.back();
  if (is_float(operand.base())) throw wrong_argument(call, operand, "integers");
  const bool is_signed = operand.type == emit.types.numeric(Base::LiteralInt)
                             ? static_cast<int64_t>(operand.ir->bits()) < 0
                             : held_as(operand.base()) == ir::Scalar::I32;
  if (!is_signed) return interlocked(call);
  if (op == Op::AtomicMin || op == Op::AtomicMax) {
    call.outputs = {
        signed_extremum(emit, op, call.object.ir, emit.convert(operand, emit.types.numeric(Base::Int)))};
  } else {
    interlocked(call);
    call.outputs[0] = emit.with_base(call.outputs[0], Base::Int);
  }
  return emit.nothing();
}

// Every buffer.

Value load_element(Call& call) {
  Emitter& emit = call.emit;
  if (call.type_argument) throw Fault(emit.span(), "only a byte-address buffer's 'Load' takes a type");
  const Value index = input_as(call, 0, Base::Uint);
  return load(emit, {element_address(emit, call.layouts, call.object, index.ir)});
}

Value dimensions(Call& call) {
  Emitter& emit = call.emit;
  const Type* word = emit.types.numeric(Base::Uint);
  const uint64_t stride = call.object.ir->type->element->stride;
  ir::Value* length = emit.builder.emit(Op::ArrayLength, word->ir, {call.object.ir});
  if (!call.object.type->element) length = emit.apply(Op::Mul, length, stride);
  call.outputs = {{word, length, emit.span()}, emit.number(Base::Uint, static_cast<double>(stride))};
  return emit.nothing();
}

/// The same atomics are functions and methods; `before` counts the inputs that say where.
template <size_t N>
constexpr auto with_atomics(const Intrinsic (&others)[N], Value (*lower)(Call&), uint8_t before) {
  constexpr Intrinsic kInterlocked[] = {
      {"InterlockedAdd", nullptr, Op::AtomicAdd, 1, 0, 1},
      {"InterlockedMin", nullptr, Op::AtomicMin, 1, 0, 1},
      {"InterlockedMax", nullptr, Op::AtomicMax, 1, 0, 1},
      {"InterlockedAnd", nullptr, Op::AtomicAnd, 1, 0, 1},
      {"InterlockedOr", nullptr, Op::AtomicOr, 1, 0, 1},
      {"InterlockedXor", nullptr, Op::AtomicXor, 1, 0, 1},
      {"InterlockedExchange", nullptr, Op::AtomicExchange, 1, 1},
      {"InterlockedCompareExchange", nullptr, Op::AtomicCompareExchange, 2, 1},
      {"InterlockedCompareStore", nullptr, Op::AtomicCompareExchange, 2},
  };
  std::array<Intrinsic, N + std::size(kInterlocked)> all;
  std::ranges::transform(kInterlocked, std::ranges::copy(others, all.begin()).out, [&](Intrinsic atomic) {
    atomic.lower = lower;
    atomic.inputs += before;
    atomic.has_destination = before == 0;
    return atomic;
  });
  return all;
}

constexpr auto kFunctions = with_atomics(
    {
        {"GroupMemoryBarrier", barrier, Op::WorkgroupFence, 0},
        {"DeviceMemoryBarrier", barrier, Op::StorageFence, 0},
        {"AllMemoryBarrier", both_barriers, Op::WorkgroupFence, 0},
        {"GroupMemoryBarrierWithGroupSync", barrier, Op::WorkgroupBarrier, 0},
        {"DeviceMemoryBarrierWithGroupSync", barrier, Op::StorageBarrier, 0},
        {"AllMemoryBarrierWithGroupSync", both_barriers, Op::WorkgroupBarrier, 0},
    },
    interlocked, 0);

constexpr auto kByteAddressMethods = with_atomics(
    {
        {"Load", load_bytes},
        {"Load2", load_bytes},
        {"Load3", load_bytes},
        {"Load4", load_bytes},
        {"Store", store_bytes, Op::Store, 2},
        {"Store2", store_bytes, Op::Store, 2},
        {"Store3", store_bytes, Op::Store, 2},
        {"Store4", store_bytes, Op::Store, 2},
        {"GetDimensions", dimensions, Op::ArrayLength, 0, 1},
    },
    interlocked_bytes, 1);

constexpr Intrinsic kStructuredMethods[] = {{"Load", load_element},
                                            {"GetDimensions", dimensions, Op::ArrayLength, 0, 2}};
constexpr Intrinsic kTypedMethods[] = {{"Load", load_element},
                                       {"GetDimensions", dimensions, Op::ArrayLength, 0, 1}};

}  // namespace

std::span<const Intrinsic> memory_intrinsics() { return kFunctions; }

std::span<const Intrinsic> methods_of(BufferForm form) {
  if (form == BufferForm::ByteAddress) return kByteAddressMethods;
  return form == BufferForm::Structured ? kStructuredMethods : kTypedMethods;
}

}  // namespace lanework::hlsl

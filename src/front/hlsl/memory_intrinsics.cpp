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

/// Lowers an Interlocked operation. The destination's type decides whether it is signed.
Value interlocked(Call& call) {
  Emitter& emit = call.emit;
  const Type* type = call.object.type;
  ir::Values operands{call.object.ir};
  for (const Value& input : call.inputs) operands.push_back(emit.convert(input, type).ir);
  call.outputs = {{type, emit.builder.emit(call.intrinsic.op, type->ir, std::move(operands)), emit.span()}};
  return emit.nothing();
}

/// Emits a signed atomic minimum or maximum on a u32 word, as a compare-exchange loop.
Value signed_extremum(Emitter& emit, Op op, ir::Value* pointer, const Value& operand) {
  ir::Builder& builder = emit.builder;
  const Type* word = emit.types.numeric(Scalar::U32);
  ir::Inst* loop = builder.loop();
  emit.inside(loop->blocks[0], [&] {
    const Value old{word, builder.emit(Op::AtomicLoad, word->ir, {pointer})};
    const Value better = emit.apply(op == Op::AtomicMin ? Op::Min : Op::Max, operand.type,
                                    {emit.with_base(old, Scalar::I32), operand});
    ir::Value* found = builder.emit(Op::AtomicCompareExchange, word->ir,
                                    {pointer, old.ir, emit.with_base(better, Scalar::U32).ir});
    builder.exit_if(builder.binary(Op::Eq, found, old.ir), loop, {old.ir});
    builder.repeat(loop);
  });
  return emit.with_base({word, builder.module().add_result(loop, word->ir), emit.span()}, Scalar::I32);
}

// Byte-address buffers.

void require_writable(const Call& call) {
  if (call.object.type->buffer.is_writable) return;
  throw Fault(call.emit.span(), "a 'ByteAddressBuffer' has no '{}', since it cannot be written",
              call.intrinsic.name)
      .note("an 'RWByteAddressBuffer' can");
}

Address addressed(Call& call, const Type* type, AccessKind halves) {
  Emitter& emit = call.emit;
  if (!type->is_data() || type->scalars == 0)
    throw Fault(emit.span(), "a buffer cannot hold '{}'", to_string(type));
  call.access_kinds |= ((type->ir->made_of & ~scalars_of_size(2)) != 0 ? kWords : 0) |
                       ((type->ir->made_of & scalars_of_size(2)) != 0 ? halves : 0);
  if ((type->ir->made_of & scalars_of_size(8)) != 0) call.access_kinds |= kWideScalars;
  const Value offset = input_as(call, 0, Scalar::U32);
  return plain_address(emit, call.object.ir, offset.ir,
                       call.layouts.of(type, Packing::Tight, call.is_row_major));
}

/// Returns the type that a method such as `Load3` or `Store2` accesses: a uint or a vector of them.
const Type* words_named(const Call& call) {
  const char last = call.intrinsic.name.back();
  return call.emit.types.numeric(Scalar::U32,
                                 {0, last >= '2' && last <= '4' ? static_cast<uint32_t>(last - '0') : 0});
}

Value load_bytes(Call& call) {
  return load(call.emit,
              {addressed(call, call.type_argument ? call.type_argument : words_named(call), kHalfLoads)});
}

/// Lowers the `Store` methods. `Store` without a template argument uses the type of its value.
Value store_bytes(Call& call) {
  Emitter& emit = call.emit;
  require_writable(call);
  const Type* named = call.intrinsic.name == "Store" ? call.type_argument : words_named(call);
  const Value value = named ? emit.convert(call.inputs[1], named) : emit.concrete(call.inputs[1]);
  store(emit, {addressed(call, value.type, kHalfStores)}, value);
  return emit.nothing();
}

/// Lowers an Interlocked method of a byte-address buffer. The operand's type decides whether it is signed. As
/// in DXC, a literal is signed only if it is negative.
Value interlocked_bytes(Call& call) {
  Emitter& emit = call.emit;
  const Op op = call.intrinsic.op;
  require_writable(call);
  const bool is_wide = call.intrinsic.name.ends_with("64");
  const Type* word = emit.types.numeric(is_wide ? Scalar::U64 : Scalar::U32);
  call.access_kinds |= kAtomics | (is_wide ? kWideAtomics : 0);
  call.object = {word, pointer_for_atomic(emit, addressed(call, word, kWords))};
  call.inputs.erase(call.inputs.begin());
  const Value operand = call.inputs.back();
  if (is_float(operand.base())) throw wrong_argument(call, operand, "integers");
  const bool has_sign = operand.type == emit.types.numeric(Scalar::AbstractInt)
                            ? static_cast<int64_t>(operand.ir->bits()) < 0
                            : is_signed(operand.base());
  if (has_sign && is_wide) call.object.type = emit.types.numeric(Scalar::I64);
  if (!has_sign || is_wide) return interlocked(call);
  if (op == Op::AtomicMin || op == Op::AtomicMax) {
    call.outputs = {
        signed_extremum(emit, op, call.object.ir, emit.convert(operand, emit.types.numeric(Scalar::I32)))};
  } else {
    interlocked(call);
    call.outputs[0] = emit.with_base(call.outputs[0], Scalar::I32);
  }
  return emit.nothing();
}

// Structured and typed buffers' `Load`, and every buffer's `GetDimensions`.

Value load_element(Call& call) {
  Emitter& emit = call.emit;
  if (call.type_argument) throw Fault(emit.span(), "only a byte-address buffer's 'Load' takes a type");
  const Value index = input_as(call, 0, Scalar::U32);
  return load(emit, {element_address(emit, call.layouts, call.object, index.ir)});
}

Value dimensions(Call& call) {
  Emitter& emit = call.emit;
  const Type* word = emit.types.numeric(Scalar::U32);
  const uint64_t stride = call.object.ir->type->element->stride;
  ir::Value* length = emit.builder.emit(Op::ArrayLength, word->ir, {call.object.ir});
  if (!call.object.type->element) length = emit.apply(Op::Mul, length, stride);
  call.outputs = {{word, length, emit.span()}, emit.number(Scalar::U32, static_cast<double>(stride))};
  return emit.nothing();
}

// Counters.

/// Returns the counter's value before an increment, or after a decrement.
Value count(Call& call) {
  Emitter& emit = call.emit;
  if (!call.object.type->buffer.is_writable)
    throw Fault(emit.span(), "a '{}' has no counter, since it cannot be written",
                to_string(call.object.type));
  const Type* word = emit.types.numeric(Scalar::U32);
  ir::Value* old = emit.builder.emit(call.intrinsic.op, word->ir, {call.counter, emit.builder.u32(1)});
  return {word, call.intrinsic.op == Op::AtomicAdd ? old : emit.apply(Op::Sub, old, 1), emit.span()};
}

Place counted_element(Call& call) {
  return {element_address(call.emit, call.layouts, call.object, count(call).ir)};
}

Value append(Call& call) {
  const Value value = call.emit.convert(call.inputs[0], call.object.type->element);
  store(call.emit, counted_element(call), value);
  return call.emit.nothing();
}

Value consume(Call& call) { return load(call.emit, counted_element(call)); }

struct Interlocked {
  /// The name of the 64-bit method. Without the "64", it names both a method and a free function.
  std::string_view wide_name;
  Op op;
  uint8_t inputs;
  uint8_t least_outputs;
  uint8_t most_outputs;
};

constexpr Interlocked kInterlocked[] = {
    {"InterlockedAdd64", Op::AtomicAdd, 1, 0, 1},
    {"InterlockedMin64", Op::AtomicMin, 1, 0, 1},
    {"InterlockedMax64", Op::AtomicMax, 1, 0, 1},
    {"InterlockedAnd64", Op::AtomicAnd, 1, 0, 1},
    {"InterlockedOr64", Op::AtomicOr, 1, 0, 1},
    {"InterlockedXor64", Op::AtomicXor, 1, 0, 1},
    {"InterlockedExchange64", Op::AtomicExchange, 1, 1, 1},
    {"InterlockedCompareExchange64", Op::AtomicCompareExchange, 2, 1, 1},
    {"InterlockedCompareStore64", Op::AtomicCompareExchange, 2, 0, 0},
};

/// Appends the Interlocked intrinsics to a table. The methods take a byte offset where the free functions
/// take a destination.
template <bool kAreMethods, size_t N>
constexpr auto with_atomics(const Intrinsic (&others)[N]) {
  std::array<Intrinsic, N + (kAreMethods ? 2 : 1) * std::size(kInterlocked)> all;
  auto next = std::ranges::copy(others, all.begin()).out;
  for (const auto& [name, op, inputs, least, most] : kInterlocked) {
    Intrinsic atomic{name,        kAreMethods ? interlocked_bytes : interlocked,
                     op,          static_cast<uint8_t>(inputs + (kAreMethods ? 1 : 0)),
                     least,       most,
                     !kAreMethods};
    if (kAreMethods) *next++ = atomic;
    atomic.name.remove_suffix(2);
    *next++ = atomic;
  }
  return all;
}

constexpr auto kFunctions = with_atomics<false>({
    {"GroupMemoryBarrier", barrier, Op::WorkgroupFence, 0},
    {"DeviceMemoryBarrier", barrier, Op::StorageFence, 0},
    {"AllMemoryBarrier", both_barriers, Op::WorkgroupFence, 0},
    {"GroupMemoryBarrierWithGroupSync", barrier, Op::WorkgroupBarrier, 0},
    {"DeviceMemoryBarrierWithGroupSync", barrier, Op::StorageBarrier, 0},
    {"AllMemoryBarrierWithGroupSync", both_barriers, Op::WorkgroupBarrier, 0},
});

constexpr auto kByteAddressMethods = with_atomics<true>({
    {"Load", load_bytes},
    {"Load2", load_bytes},
    {"Load3", load_bytes},
    {"Load4", load_bytes},
    {"Store", store_bytes, Op::Store, 2},
    {"Store2", store_bytes, Op::Store, 2},
    {"Store3", store_bytes, Op::Store, 2},
    {"Store4", store_bytes, Op::Store, 2},
    {"GetDimensions", dimensions, Op::ArrayLength, 0, 1},
});

constexpr Intrinsic kStructuredDimensions{"GetDimensions", dimensions, Op::ArrayLength, 0, 2};
constexpr Intrinsic kStructuredMethods[] = {
    {"Load", load_element},
    kStructuredDimensions,
    {.name = "IncrementCounter", .lower = count, .op = Op::AtomicAdd, .inputs = 0, .counts = true},
    {.name = "DecrementCounter", .lower = count, .op = Op::AtomicSub, .inputs = 0, .counts = true}};
constexpr Intrinsic kAppendMethods[] = {
    kStructuredDimensions, {.name = "Append", .lower = append, .op = Op::AtomicAdd, .counts = true}};
constexpr Intrinsic kConsumeMethods[] = {
    kStructuredDimensions,
    {.name = "Consume", .lower = consume, .op = Op::AtomicSub, .inputs = 0, .counts = true}};
constexpr Intrinsic kTypedMethods[] = {{"Load", load_element},
                                       {"GetDimensions", dimensions, Op::ArrayLength, 0, 1}};

}  // namespace

std::span<const Intrinsic> memory_intrinsics() { return kFunctions; }

std::span<const Intrinsic> methods_of(BufferForm form) {
  switch (form) {
    case BufferForm::ByteAddress: return kByteAddressMethods;
    case BufferForm::Structured: return kStructuredMethods;
    case BufferForm::Append: return kAppendMethods;
    case BufferForm::Consume: return kConsumeMethods;
    default: return kTypedMethods;
  }
}

}  // namespace lanework::hlsl

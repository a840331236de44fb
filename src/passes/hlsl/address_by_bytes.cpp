// HLSL has its own rules for struct layout, so buffers are accessed by explicit byte offsets instead.
#include <algorithm>
#include <map>

#include "passes/emitter.h"
#include "passes/hlsl/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kRowBytes = 16;

/// A location in a buffer. Its offset is a symbolic sum that has not been emitted yet.
struct Location {
  struct Term {
    Value* index;
    uint64_t stride;
  };

  Value* buffer = nullptr;
  const Type* type = nullptr;
  std::vector<Term> terms{};
  uint64_t offset = 0;

  Location part(Value* index) const {
    Location inner = *this;
    inner.type = type->part(index->is_constant() ? index->bits() : 0);
    if (index->is_constant()) inner.offset += type->offset_of(index->bits());
    if (!index->is_constant()) inner.terms.push_back({index, type->stride});
    return inner;
  }

  bool moves_by_multiples_of(uint32_t bytes) const {
    return std::ranges::all_of(terms, [&](const Term& term) { return term.stride % bytes == 0; });
  }

  /// Emits the offset divided by `bytes`, rounded down.
  Value* in_units_of(uint32_t bytes, Builder& builder) const {
    if (!moves_by_multiples_of(bytes))
      return builder.binary(Op::Div, in_units_of(1, builder), builder.u32(bytes));
    Value* sum = builder.u32(0);
    for (const Term& term : terms)
      sum =
          builder.binary(Op::Add, sum, builder.binary(Op::Mul, term.index, builder.u32(term.stride / bytes)));
    return builder.binary(Op::Add, sum, builder.u32(offset / bytes));
  }

  /// Emits `offset / bytes % count`, such as the position of a word in a 16-byte row.
  Value* position(uint32_t bytes, uint32_t count, Builder& builder) const {
    if (moves_by_multiples_of(bytes * count)) return builder.u32(offset / bytes % count);
    return builder.binary(Op::Rem, in_units_of(bytes, builder), builder.u32(count));
  }
};

Location locate(const Path& path) {
  Location location{path.root, path.root->type->element};
  for (const Inst* step : path.steps) location = location.part(step->operands[1]);
  return location;
}

bool is_one_access(const Type* type) { return type->is_scalar() || type->is(Type::Kind::Vector); }

Value* read_from_rows(const Location& whole, Builder& builder) {
  const Type* type = whole.type;
  std::map<uint64_t, Value*> rows;
  const auto word_at = [&](const Location& at) {
    // Components share one row load if every stride is a multiple of the row size or of the vector's
    // alignment.
    const uint32_t unit = at.moves_by_multiples_of(kRowBytes)     ? kRowBytes
                          : at.moves_by_multiples_of(type->align) ? type->align
                                                                  : 1;
    Value*& row = rows[at.offset / unit];
    if (!row)
      row = builder.emit(Op::Read, vector_type(Scalar::U32, 4),
                         {at.buffer, at.in_units_of(kRowBytes, builder)});
    return builder.extract(row, at.position(4, 4, builder));
  };
  Values scalars;
  for (uint32_t i = 0; i < type->scalars; ++i) {
    Location one = type->is_scalar() ? whole : whole.part(builder.u32(i));
    Value* bits = word_at(one);
    if (one.type->size == 2) {
      Emitter emit(builder);
      bits = Emitter::value((emit(bits) >> emit(one.position(2, 2, builder)) * 16).as(type->scalar));
    } else if (one.type->size == 8) {
      one.offset += 4;
      bits = builder.emit(Op::Bitcast, one.type,
                          {builder.construct(vector_type(Scalar::U32, 2), {bits, word_at(one)})});
    }
    scalars.push_back(bits);
  }
  Value* value =
      type->is_scalar() ? scalars[0] : builder.construct(with_scalar(type, scalars[0]->scalar()), scalars);
  return value->type == type ? value : builder.emit(Op::Bitcast, type, {value});
}

Value* load(const Location& from, Builder& builder) {
  const Type* type = from.type;
  check_size(builder.module(), builder.block().insts.size());
  if (is_one_access(type)) {
    if (from.buffer->type->space == Space::Uniform) return read_from_rows(from, builder);
    return builder.emit(Op::Read, type, {from.buffer, from.in_units_of(1, builder)});
  }
  return assemble(builder, type, [&](Builder& at, Value* index) { return load(from.part(index), at); });
}

void store(const Location& to, Value* value, Builder& builder) {
  check_size(builder.module(), builder.block().insts.size());
  if (is_one_access(to.type)) {
    builder.append(Op::Write, {to.buffer, to.in_units_of(1, builder), value});
    return;
  }
  for_each_part(builder, to.type,
                [&](Builder& at, Value* index) { store(to.part(index), at.extract(value, index), at); });
}

Value* length(const Location& array, Builder& builder) {
  Emitter emit(builder);
  Number bytes = emit(builder.emit(Op::ArrayLength, scalar_type(Scalar::U32), {array.buffer}));
  if (array.offset != 0) bytes = bytes - static_cast<double>(array.offset);
  return Emitter::value(bytes / static_cast<double>(array.type->stride));
}

/// Emits a signed atomic min or max as a compare-exchange loop. Some compilers treat InterlockedMin and
/// InterlockedMax on a raw buffer as unsigned, whatever the operand's type.
Value* signed_extreme(Op extreme, Value* buffer, Value* offset, Value* value, Builder& builder) {
  const Type* word = scalar_type(unsigned_of(value->scalar()));
  Inst* loop = builder.loop({builder.emit(Op::AtomicLoad, word, {buffer, offset})});
  Builder trip = builder.in(loop->blocks[0]);
  Value* seen = loop->blocks[0].parameters[0];
  seen->name = "seen";
  Value* wanted =
      trip.convert(trip.binary(extreme, trip.convert(seen, value->scalar()), value), word->scalar);
  wanted->name = "wanted";
  trip.exit_if(trip.binary(Op::Eq, wanted, seen), loop, {seen});
  Value* found = trip.emit(Op::AtomicCompareExchange, word, {buffer, offset, seen, wanted});
  trip.exit_if(trip.binary(Op::Eq, found, seen), loop, {seen});
  trip.repeat(loop, {found});
  return builder.convert(builder.module().add_result(loop, word), value->scalar());
}

Value* atomic(const Inst& inst, const Location& at, Builder& builder) {
  const Scalar type = type_of_atomic(inst)->scalar;
  Values operands{at.buffer, at.in_units_of(1, builder)};
  if (const uint32_t before = bytes_before_pointer(inst); before != 0)
    operands[1] = builder.binary(Op::Sub, operands[1], builder.u32(before));
  if (is_signed(type) && (inst.op == Op::AtomicMin || inst.op == Op::AtomicMax)) {
    Value* old = signed_extreme(inst.op == Op::AtomicMin ? Op::Min : Op::Max, operands[0], operands[1],
                                inst.operands[1], builder);
    return inst.results.empty() ? nullptr : old;
  }
  for (size_t i = 1; i < inst.operands.size(); ++i)
    operands.push_back(builder.convert(inst.operands[i], unsigned_of(type)));
  Inst* raw = builder.append(inst.op, std::move(operands));
  if (inst.results.empty()) return nullptr;
  return builder.convert(builder.module().add_result(raw, scalar_type(unsigned_of(type))), type);
}

}  // namespace

void address_by_bytes(Module& module) {
  replace_all(module, [](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (inst.operands.empty()) return std::nullopt;
    const Path path = path_of(inst.operands[0]);
    if (!path.root->variable || !path.root->variable->is_buffer()) return std::nullopt;
    switch (inst.op) {
      case Op::Access: return nullptr;
      case Op::ArrayLength: return length(locate(path), builder);
      case Op::Load: return load(locate(path), builder);
      case Op::Store: store(locate(path), inst.operands[1], builder); return nullptr;
      default: return atomic(inst, locate(path), builder);
    }
  });
}

}  // namespace lanework::passes

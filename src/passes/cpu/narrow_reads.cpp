// Load narrowing. WGSL has no 16-bit integers, so quantised kernels read a word and select a half by a bit of
// the address. Vectorised, that costs a shuffle and a blend per read, whereas reading the halves directly is
// a contiguous load.
#include <algorithm>
#include <optional>

#include "passes/affine.h"
#include "passes/cpu/passes.h"
#include "passes/emitter.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// How the kernel interprets a 16-bit half of a word.
enum class Form : uint8_t { Masked, Truncated, Half, Widened, Bfloat };

struct Half {
  Value* word;
  Form form;
};

struct FixedHalf : Half {
  bool is_high;
};

struct Bit {
  Value* of;
  uint32_t position;

  bool operator==(const Bit&) const = default;
};

/// The high half if the bit is set, and else the low one.
struct ChosenHalf : Half {
  Bit bit;
};

struct BitTest {
  Bit bit;
  bool is_set;
};

/// The x in `x op constant`, or null.
Value* operand_of(const Value* value, Op op, Bits constant) {
  const Inst* inst = value->made_by(op);
  return inst && is_constant(inst->operands[1], constant) ? inst->operands[0] : nullptr;
}

/// `x & 1` or `x & 2`.
std::optional<Bit> masked_bit(Value* value) {
  for (const uint32_t position : {0, 1}) {
    if (Value* of = operand_of(without_casts(value), Op::And, 1U << position)) return Bit{of, position};
  }
  return std::nullopt;
}

std::optional<BitTest> bit_test(const Value* condition) {
  const Inst* test = condition->made_by(Op::Eq) ? condition->def : condition->made_by(Op::Ne);
  const std::optional<Bit> bit = test ? masked_bit(test->operands[0]) : std::nullopt;
  if (!bit) return std::nullopt;
  if (is_constant(test->operands[1], 0)) return BitTest{*bit, test->op == Op::Ne};
  if (is_constant(test->operands[1], 1U << bit->position)) return BitTest{*bit, test->op == Op::Eq};
  return std::nullopt;
}

std::optional<Half> low_half(const Value* value) {
  if (Value* word = operand_of(value, Op::And, 0xFFFF)) return Half{word, Form::Masked};
  if (Value* word = operand_of(value, Op::Mul, 0x10000)) return Half{word, Form::Bfloat};
  const bool is_widened = value->made_by(Op::Convert) && value->scalar() == Scalar::F32;
  const Value* half = is_widened ? value->def->operands[0] : value;
  const bool is_float = half->scalar() == Scalar::F16 && half->made_by(Op::Bitcast);
  const Value* bits = is_float ? half->def->operands[0] : value;
  if (!bits->made_by(Op::Convert) || !is_integer(bits->scalar()) || bits_in(bits->scalar()) != 16)
    return std::nullopt;
  return Half{bits->def->operands[0], !is_float ? Form::Truncated : is_widened ? Form::Widened : Form::Half};
}

std::optional<FixedHalf> fixed_half(const Value* value) {
  if (Value* word = operand_of(value, Op::Shr, 16)) return FixedHalf{{word, Form::Masked}, true};
  if (Value* word = operand_of(value, Op::And, 0xFFFF0000)) return FixedHalf{{word, Form::Bfloat}, true};
  const std::optional<Half> low = low_half(value);
  if (!low) return std::nullopt;
  Value* shifted = operand_of(low->word, Op::Shr, 16);
  return shifted ? FixedHalf{{shifted, low->form}, true} : FixedHalf{*low, false};
}

/// `select(low, high, bit)`, or the chain of selects that indexes a vector of two.
std::optional<ChosenHalf> selected_half(const Inst& select) {
  const std::optional<BitTest> test = bit_test(select.operands[2]);
  if (!test) return std::nullopt;
  const Value* otherwise = select.operands[0];
  if (const Inst* inner = otherwise->made_by(Op::Select)) {
    const std::optional<BitTest> other = bit_test(inner->operands[2]);
    if (other && other->bit == test->bit && other->is_set != test->is_set) otherwise = inner->operands[1];
  }
  const std::optional<FixedHalf> a = fixed_half(select.operands[1]);
  const std::optional<FixedHalf> b = fixed_half(otherwise);
  if (!a || !b || a->word != b->word || a->form != b->form || a->is_high != test->is_set ||
      b->is_high == test->is_set) {
    return std::nullopt;
  }
  return ChosenHalf{*a, test->bit};
}

/// The low half of `word >> (16 * bit)`.
std::optional<ChosenHalf> shifted_half(const Value* value) {
  const std::optional<Half> low = low_half(value);
  const Inst* shift = low ? low->word->made_by(Op::Shr) : nullptr;
  const Inst* count = shift ? without_casts(shift->operands[1])->made_by(Op::Mul) : nullptr;
  const std::optional<Bit> bit = count ? masked_bit(count->operands[0]) : std::nullopt;
  if (!bit || !is_constant(count->operands[1], 16 >> bit->position)) return std::nullopt;
  return ChosenHalf{{shift->operands[0], low->form}, *bit};
}

/// Returns the read that gave a word, if that is unchecked and could be done again later.
const Inst* plain_read_of(const Value* word) {
  const Inst* read = word->made_by(Op::Read);
  const bool is_plain = read && read->results.size() == 1 && word->scalar() == Scalar::U32 &&
                        read->place.scale == 4 && read->place.variable->is_buffer() &&
                        read->place.variable->is_invariant() && is_constant(read->operands[1], 1);
  return is_plain ? read : nullptr;
}

/// Matches a funnel shift of the words at `byte / 4` and after it, by `byte % 4` bytes:
/// `select(low >> shift | high << (32 - shift), low, shift == 0)`. Returns the read of the low word.
const Inst* start_of_unaligned_word(const Inst& select) {
  const Inst* low = select.op == Op::Select ? plain_read_of(select.operands[1]) : nullptr;
  const Inst* joined = low ? select.operands[0]->made_by(Op::Or) : nullptr;
  if (!joined) return nullptr;
  const Value* byte = operand_of(low->operands[0], Op::Shr, 2);
  const Value* shift = operand_of(select.operands[2], Op::Eq, 0);
  const Value* bytes = shift ? operand_of(shift, Op::Mul, 8) : nullptr;
  if (!byte || !bytes || operand_of(bytes, Op::And, 3) != byte) return nullptr;
  for (size_t side = 0; side < 2; ++side) {
    const Inst* right = joined->operands[side]->made_by(Op::Shr);
    const Inst* left = joined->operands[1 - side]->made_by(Op::Shl);
    const Inst* high = right && left ? plain_read_of(left->operands[0]) : nullptr;
    const Inst* rest = high ? left->operands[1]->made_by(Op::Sub) : nullptr;
    if (rest && is_constant(rest->operands[0], 32) && rest->operands[1] == shift &&
        right->operands[0] == low->result() && right->operands[1] == shift && high->place == low->place &&
        operand_of(high->operands[0], Op::Add, 1) == low->operands[0])
      return low;
  }
  return nullptr;
}

/// A read that can be narrowed. It loads the word at index `base + (bit.of >> (bit.position + 1))`, where
/// `bit` is the bit that selects the half.
struct Narrowing {
  ChosenHalf half;
  Value* base;  ///< Null if the index has no base term.
};

std::optional<Narrowing> narrowing_of(const Inst& inst) {
  if (!inst.is(kPrimitive)) return std::nullopt;
  const std::optional<ChosenHalf> half =
      inst.op == Op::Select ? selected_half(inst) : shifted_half(inst.result());
  const Inst* read = half ? plain_read_of(half->word) : nullptr;
  if (!read) return std::nullopt;
  const auto is_word_of_bit = [&](Value* term) {
    return operand_of(without_casts(term), Op::Shr, half->bit.position + 1) == half->bit.of;
  };
  Value* index = without_casts(read->operands[0]);
  if (is_word_of_bit(index)) return Narrowing{*half, nullptr};
  for (size_t side = 0; side < 2 && index->made_by(Op::Add); ++side) {
    if (is_word_of_bit(index->def->operands[side])) return Narrowing{*half, index->def->operands[1 - side]};
  }
  return std::nullopt;
}

Number in_form(Number bits, Form form) {
  switch (form) {
    case Form::Masked: return bits.to(Scalar::U32);
    case Form::Truncated: return bits;
    case Form::Half: return bits.as(Scalar::F16);
    case Form::Widened: return bits.as(Scalar::F16).to(Scalar::F32);
    default: return bits.to(Scalar::U32) << 16;
  }
}

/// Emits the 16-bit read. The word's index is in bounds, so doubling it cannot wrap; nor can multiplying it
/// by four, in a buffer under 2 GiB.
Number read_half(const Narrowing& narrowing, bool counts_bytes, Builder& builder, Emitter& emit) {
  const auto& [half, base] = narrowing;
  const uint32_t scale = counts_bytes ? 1 : 2;
  Number index = (counts_bytes ? emit(half.bit.of) : emit(half.bit.of) >> half.bit.position).as(Scalar::U32);
  if (base) index = index + emit(base).as(Scalar::U32) * (counts_bytes ? 4 : 2);
  Inst* read = builder.append(Op::Read, {Emitter::value(index), builder.boolean(true)});
  read->place = half.word->def->place;
  read->place.scale = scale;
  return in_form(emit(builder.module().add_result(read, scalar_type(Scalar::U16))), half.form);
}

}  // namespace

bool narrow_reads(Module& module, Precondition& precondition) {
  RangeAnalysis ranges(module);
  Substitution values;
  bool changed = false;
  const auto allow_byte_indices = [&](const Inst& read) {
    const Quantity size = precondition.size_of(read.place.variable->slot);
    precondition.require(size, size.like(INT32_MAX));
  };
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    values.apply(inst.operands);
    ranges.visit(inst);
    if (const Inst* low = start_of_unaligned_word(inst)) {
      allow_byte_indices(*low);
      Inst* read = builder.append(Op::Read, {low->operands[0]->def->operands[0], builder.boolean(true)});
      read->place = {low->place.variable, 1, low->place.displacement};
      changed = true;
      return values.set(inst.result(), module.add_result(read, inst.result()->type));
    }
    const std::optional<Narrowing> narrowing = narrowing_of(inst);
    if (!narrowing) return keep(inst, builder);

    // A byte address that is known to be even is used as the index directly. With no shift in the way, later
    // passes can still split off its constant offsets.
    const Bit bit = narrowing->half.bit;
    const bool counts_bytes = bit.position == 1 && (ranges.of(bit.of).zeros & 1) != 0;
    if (counts_bytes) allow_byte_indices(*narrowing->half.word->def);
    Emitter emit(builder);
    values.set(
        inst.result(),
        Emitter::value(read_half(*narrowing, counts_bytes, builder, emit).as(inst.result()->scalar())));
    changed = true;
  });
  return changed;
}

void read_pairs_as_words(Module& module) {
  SideTable<Value, bool> is_used_as_half;
  walk(module.entry().body, [&](const Inst& inst) {
    if (inst.op == Op::Bitcast || (inst.op == Op::Convert && is_integer(inst.operands[0]->scalar()))) return;
    for (const Value* operand : inst.operands)
      is_used_as_half[operand->made_by(Op::Bitcast) ? operand->def->operands[0] : operand] = true;
  });
  const auto is_only_widened = [&](const Value* half) {
    return half->type->size == 2 && !is_used_as_half[half];
  };
  Substitution values;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    values.apply(inst.operands);
    keep(inst, builder);
    if (inst.op != Op::Read || !inst.place.variable->is_buffer() || inst.results.size() % 2 != 0 ||
        !std::ranges::all_of(inst.results, is_only_widened)) {
      return;
    }
    Emitter emit(builder);
    const Values halves = std::exchange(inst.results, {});
    for (size_t i = 0; i < halves.size(); i += 2) {
      const Number word = emit(module.add_result(&inst, scalar_type(Scalar::U32)));
      values.set(halves[i], Emitter::value(word.as(halves[i]->scalar())));
      values.set(halves[i + 1], Emitter::value((word >> 16).as(halves[i]->scalar())));
    }
  });
}

}  // namespace lanework::passes

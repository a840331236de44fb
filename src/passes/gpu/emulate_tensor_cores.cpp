// The meaning of the tensor cores' operations, as PTX defines them, in terms of loads, stores and shuffles.
// Whatever is asynchronous happens at once.
#include <algorithm>

#include "ir/tensor_cores.h"
#include "passes/gpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

class Emulator {
 public:
  Emulator(Builder& builder, const Variable* staging)
      : at_(builder), staging_(staging), lane_(builder.input(Input::LocalInvocationIndex)) {}

  Values run(const Inst& inst) {
    const Values& x = inst.operands;
    switch (inst.op) {
      case Op::StartOf: return {at_.zero(inst.result()->type)};
      case Op::PackFloats:
        return {pack({at_.convert(x[1], x[0]->scalar()), at_.convert(x[2], x[0]->scalar())})};
      case Op::FmaPairs: return {fma_pairs(x)};
      case Op::CopyAsync: return copy(inst), Values();
      case Op::BulkCopy: return copy_in_bulk(BulkTransfer(inst)), Values();
      case Op::OpenRing:
      case Op::AwaitStage:
      case Op::CloseRing: return at_.append(Op::WorkgroupBarrier), Values();
      case Op::LoadMatrices: return load_matrices(inst);
      case Op::WarpMultiply: return multiply_by_warp(inst);
      case Op::GroupMultiply: return multiply_by_warpgroup(inst);
      default: return {x.end() - std::ssize(inst.results), x.end()};
    }
  }

 private:
  Value* apply(Op op, Value* left, uint32_t right) { return at_.binary(op, left, at_.u32(right)); }
  /// `value * factor + addend`
  Value* scaled(Value* value, uint32_t factor, Value* addend) {
    return at_.binary(Op::Add, apply(Op::Mul, value, factor), addend);
  }
  Value* field(Value* value, uint32_t divisor, uint32_t count) {
    return apply(Op::Rem, apply(Op::Div, value, divisor), count);
  }
  Value* shuffle(Value* value, Value* lane) {
    return at_.emit(Op::SubgroupShuffle, value->type, {value, lane});
  }
  Value* pointer(Value* address) { return at_.access(staging_->pointer, apply(Op::Div, address, 4)); }
  Value* half_at(Value* address) {
    Value* word = at_.load(pointer(address));
    return at_.convert(at_.binary(Op::Shr, word, apply(Op::Mul, apply(Op::And, address, 2), 8)), Scalar::U16);
  }
  Value* cast(Value* value, Scalar to) {
    return value->scalar() == to ? value : at_.emit(Op::Bitcast, scalar_type(to), {value});
  }

  Value* pack(const Values& parts) {
    Value* word = at_.u32(0);
    for (size_t i = 0; i < parts.size(); ++i) {
      Value* bits = at_.convert(cast(parts[i], unsigned_of(parts[i]->scalar())), Scalar::U32);
      word = at_.binary(Op::Or, word, apply(Op::Shl, bits, i * 32 / parts.size()));
    }
    return word;
  }

  Values unpack(Value* word, Scalar factor, Scalar sum) {
    constexpr uint32_t kBitsOfTf32 = 0xFFFFE000;
    if (factor == Scalar::F32) word = apply(Op::And, word, kBitsOfTf32);
    Values parts;
    for (uint32_t shift = 0; shift < 32; shift += bits_in(factor))
      parts.push_back(
          at_.convert(cast(at_.convert(apply(Op::Shr, word, shift), unsigned_of(factor)), factor), sum));
    return parts;
  }

  Value* fma_pairs(const Values& x) {
    const Scalar scalar = x[0]->scalar();
    const std::array parts{unpack(x[1], scalar, Scalar::F64), unpack(x[2], scalar, Scalar::F64),
                           unpack(x[3], scalar, Scalar::F64)};
    Values halves;
    for (const size_t i : {0, 1})
      halves.push_back(at_.convert(
          at_.binary(Op::Add, at_.binary(Op::Mul, parts[0][i], parts[1][i]), parts[2][i]), scalar));
    return pack(halves);
  }

  /// Copies some words from the buffer that `start` names, or else writes zeros.
  void copy_words(const Inst& start, Value* index, Value* is_read, Value* address, uint32_t bytes) {
    const Variable& buffer = *start.operands[0]->variable;
    const uint32_t size = buffer.type->stride;
    Inst* choice = at_.if_(is_read);
    for (const size_t side : {0, 1}) {
      const Builder outer = std::exchange(at_, at_.in(choice->blocks[side]));
      for (uint32_t byte = 0; byte < bytes; byte += 4) {
        Values parts;
        for (uint32_t i = byte / size; side == 0 && i < (byte + 4) / size; ++i)
          parts.push_back(at_.load(at_.access(buffer.pointer, apply(Op::Add, index, i))));
        Value* word = pack(parts);
        at_.store(pointer(apply(Op::Add, address, byte)), word);
      }
      at_.exit(choice);
      at_ = outer;
    }
  }

  void copy(const Inst& inst) {
    const Values& x = inst.operands;
    copy_words(*x[0]->def, x[1], x[2], x[3], x[4]->bits());
  }

  /// The invocations share the words.
  void copy_in_bulk(const BulkTransfer& copy) {
    const BulkShape shape = copy.shape();
    const uint32_t words = shape.row_bytes * shape.panels / 4;
    const uint32_t in_word = 4 / copy.start().operands[0]->variable->type->stride;
    const StagedMatrix matrix{copy.address(), shape.row_bytes, shape.rows * shape.row_bytes};
    counted_loop(
        at_, lane_, shape.rows * words, at_.module().invocations(), [&](Builder& inside, Value* number) {
          const Builder outer = std::exchange(at_, inside);
          Value* row = apply(Op::Div, number, words);
          Value* word = apply(Op::Rem, number, words);
          Value* index = scaled(word, in_word,
                                at_.binary(Op::Add, copy.offset(), at_.binary(Op::Mul, row, copy.stride())));
          Value* is_read = at_.binary(Op::And, at_.binary(Op::Lt, row, copy.rows()),
                                      at_.binary(Op::Lt, apply(Op::Mul, word, in_word), copy.columns()));
          is_read = at_.binary(Op::And, is_read, at_.binary(Op::Lt, index, copy.length()));
          copy_words(copy.start(), index, is_read, address_in(matrix, row, apply(Op::Mul, word, 4)), 4);
          at_ = outer;
        });
  }

  Values load_matrices(const Inst& inst) {
    Value* row = field(lane_, 4, 8);
    Value* pair = field(lane_, 1, 4);
    Values words;
    for (uint32_t matrix = 0; matrix < inst.results.size(); ++matrix) {
      Values halves;
      for (const uint32_t i : {0, 1}) {
        std::array place{row, scaled(pair, 2, at_.u32(i))};
        if (inst.operands[1]->bits() != 0) std::swap(place[0], place[1]);
        Value* start = shuffle(inst.operands[0], apply(Op::Add, place[0], 8 * matrix));
        halves.push_back(half_at(scaled(place[1], 2, start)));
      }
      words.push_back(pack(halves));
    }
    return words;
  }

  /// A loop over the words of the depth. `left` gives a word of this lane's upper or lower row, and `right`
  /// one of a column.
  Values multiply(const Inst& inst, uint32_t words, Values sums,
                  const std::function<Value*(Value*, uint32_t)>& left,
                  const std::function<Value*(Value*, Value*)>& right) {
    const Scalar sum = inst.result()->scalar();
    sums.resize(inst.results.size(), at_.zero(scalar_type(sum)));
    sums.push_back(at_.u32(0));
    Inst* loop = at_.loop(sums);
    const Builder outer = std::exchange(at_, at_.in(loop->blocks[0]));
    sums = loop->blocks[0].parameters;
    Value* word = sums.back();
    at_.exit_if(apply(Op::Eq, word, words), loop, {sums.begin(), sums.end() - 1});
    const std::array rows{unpack(left(word, 0), inst.operands[0]->scalar(), sum),
                          unpack(left(word, 1), inst.operands[0]->scalar(), sum)};
    Value* pair = field(lane_, 1, 4);
    for (uint32_t i = 0; i < inst.results.size() / 2; ++i) {
      const Values column =
          unpack(right(word, scaled(pair, 2, at_.u32(i / 2 * 8 + i % 2))), inst.operands[1]->scalar(), sum);
      for (const uint32_t row : {0, 1}) {
        Value*& own = sums[i / 2 * 4 + row * 2 + i % 2];
        for (size_t k = 0; k < column.size(); ++k)
          own = at_.binary(Op::Add, own, at_.binary(Op::Mul, rows[row][k], column[k]));
      }
    }
    sums.back() = apply(Op::Add, word, 1);
    at_.repeat(loop, sums);
    at_ = outer;
    for (const Value* result : inst.results) at_.module().add_result(loop, result->type);
    return loop->results;
  }

  /// A word of the depth, of which each of four lanes holds one in every `stride` of its registers.
  Value* from_registers(std::span<Value* const> registers, size_t stride, Value* word, Value* four_lanes) {
    Value* chosen = registers[0];
    for (size_t i = stride; i < registers.size(); i += stride)
      chosen = at_.select(chosen, registers[i], apply(Op::Eq, apply(Op::Div, word, 4), i / stride));
    return shuffle(chosen, scaled(four_lanes, 4, apply(Op::Rem, word, 4)));
  }

  Values multiply_by_warp(const Inst& inst) {
    const std::span x = inst.operands;
    return multiply(
        inst, kStepBytes / 4, {x.end() - 4, x.end()},
        [&](Value* word, uint32_t row) {
          return from_registers(x.subspan(2 + row, 3), 2, word, field(lane_, 4, 8));
        },
        [&](Value* word, Value* column) { return from_registers(x.subspan(6, 2), 1, word, column); });
  }

  Value* address_in(const StagedMatrix& matrix, Value* row, Value* byte) {
    Value* in_panel = scaled(row, matrix.row_bytes, apply(Op::Rem, byte, matrix.row_bytes));
    Value* plain = at_.binary(Op::Add, matrix.address,
                              scaled(apply(Op::Div, byte, matrix.row_bytes), matrix.panel_bytes, in_panel));
    return at_.binary(Op::Xor, plain, apply(Op::Mul, field(plain, 128, matrix.row_bytes / 16), 16));
  }

  /// `across` is a row of the left factor or a column of the right.
  Value* from_staging(const StagedMatrix& matrix, Value* word, Value* across) {
    if (!matrix.is_transposed) return at_.load(pointer(address_in(matrix, across, apply(Op::Mul, word, 4))));
    Value* byte = apply(Op::Mul, across, 2);
    return pack({half_at(address_in(matrix, scaled(word, 2, at_.u32(0)), byte)),
                 half_at(address_in(matrix, scaled(word, 2, at_.u32(1)), byte))});
  }

  Values multiply_by_warpgroup(const Inst& inst) {
    const GroupProduct product(inst);
    const auto left = [&](Value* word, uint32_t row) {
      Value* in_block = field(lane_, 4, 8);
      if (!product.left_words().empty())
        return from_registers(product.left_words().subspan(row), 2, word, in_block);
      return from_staging(product.matrix(0), word,
                          scaled(field(lane_, kWarp, 4), 16, apply(Op::Add, in_block, 8 * row)));
    };
    return multiply(
        inst, product.steps() * kStepBytes / 4, {product.addends().begin(), product.addends().end()}, left,
        [&](Value* word, Value* column) { return from_staging(product.matrix(1), word, column); });
  }

  Builder at_;
  const Variable* staging_;
  Value* lane_;
};

}  // namespace

void emulate_tensor_cores(Module& module) {
  Substitution values;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    // A copy finds its buffer through its first operand.
    const bool is_copy = inst.op == Op::CopyAsync || inst.op == Op::BulkCopy;
    for (Value*& operand : std::span(inst.operands).subspan(is_copy ? 1 : 0)) operand = values(operand);
    if (!inst.is(kTensor) && inst.op != Op::StartOf && inst.op != Op::PackFloats && inst.op != Op::FmaPairs)
      return keep(inst, builder);
    const Values results = Emulator(builder, module.staging()).run(inst);
    for (size_t i = 0; i < results.size(); ++i) values.set(inst.results[i], results[i]);
  });
}

}  // namespace lanework::passes

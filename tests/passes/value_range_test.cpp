#include "passes/value_range.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "ir/evaluate.h"

namespace lanework::passes {
namespace {

using ir::Op;

constexpr std::array kIntegers{Scalar::I8,  Scalar::U8,  Scalar::I16, Scalar::U16,
                               Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64};

bool allows(const ValueRange& range, Scalar scalar, Bits bits) {
  const Integer value = to_integer(scalar, bits);
  return range.low <= value && value <= range.high && (bits & range.zeros) == 0 && (~bits & range.ones) == 0;
}

/// A few values, near each other and near an edge, and the range that they share.
struct Sample {
  std::array<Bits, 3> values{};
  ValueRange range;

  Sample(std::mt19937& random, Scalar scalar) {
    const std::array<Bits, 8> edges{
        0, 0, 32, 64, 0x10000, 0xFFFFFFFF, sign_bit(scalar) - 1, all_ones(scalar)};
    const Bits edge = edges[random() % edges.size()];
    const Bits step = Bits{1} << random() % 6;
    const Bits reach = Bits{1} << random() % 12 >> 3;
    const Bits start = edge + random() % 9 - 4;
    for (Bits& value : values) value = (start + step * (random() % (reach + 1))) & all_ones(scalar);
    range = ValueRange::exactly(scalar, values[0]);
    for (const Bits value : values) range = either(range, ValueRange::exactly(scalar, value));
  }
};

TEST(ValueRange, AllowsWhatEveryIntegerPrimitiveGives) {
  std::mt19937 random(1);
  for (const ir::OpInfo& row : ir::all_ops()) {
    for (const Scalar scalar : kIntegers) {
      if (!is(row.op, ir::kPrimitive) || !row.accepts(scalar) || row.op == Op::Select) continue;
      const bool is_cast = row.op == Op::Convert || row.op == Op::Bitcast;
      const bool is_unary = is_cast || row.op == Op::Neg || row.op == Op::Not || row.op == Op::Abs ||
                            row.op >= Op::CountOneBits;
      for (int trial = 0; trial < 2000; ++trial) {
        const Scalar other = row.op == Op::Convert ? kIntegers[trial % kIntegers.size()]
                                                   : integer_of(bits_in(scalar), !is_signed(scalar));
        const Scalar result = is_comparison(row.op) ? Scalar::Bool : is_cast ? other : scalar;
        const Sample a(random, scalar);
        const Sample b(random, row.op == Op::Shl || row.op == Op::Shr ? Scalar::U32 : scalar);
        const std::array ranges{a.range, b.range};
        const ValueRange derived = derive(row.op, scalar, result, std::span(ranges).first(is_unary ? 1 : 2));
        for (const Bits x : a.values) {
          if (row.op == Op::AssumeRange && x > ir::kLargestAssumed)
            continue;  // It promises that there is no such.
          for (const Bits y : b.values) {
            ASSERT_TRUE(allows(derived, result, ir::evaluate(row.op, scalar, result, std::array{x, y})))
                << row.spelling << " of " << x << " and " << y << " as " << name_of(scalar);
          }
        }
      }
    }
  }
}

TEST(ValueRange, KeepsTheRangeAndAlignmentOfAnIndex) {
  const ValueRange row =
      derive(Op::Mul, Scalar::U32, Scalar::U32,
             std::array{ValueRange::between(Scalar::U32, 0, 7), ValueRange::exactly(Scalar::U32, 32)});
  const ValueRange index =
      derive(Op::Add, Scalar::U32, Scalar::U32, std::array{row, ValueRange::exactly(Scalar::U32, 3)});
  EXPECT_TRUE(index.low == 3 && index.high == 227);
  EXPECT_EQ(index.known_low_bits(), 5);
}

}  // namespace
}  // namespace lanework::passes

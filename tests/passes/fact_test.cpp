#include "passes/fact.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "ir/evaluate.h"

namespace lanework::passes {
namespace {

using ir::Bits;
using ir::Op;
using ir::Scalar;

bool allows(const Fact& fact, Scalar scalar, Bits bits) {
  const int64_t value = ir::to_integer(scalar, bits);
  return fact.low <= value && value <= fact.high && (bits & fact.zeros) == 0 && (~bits & fact.ones) == 0;
}

/// A few values, near each other and near an edge, and the fact that they share.
struct Sample {
  std::array<Bits, 3> values{};
  Fact fact;

  Sample(std::mt19937& random, Scalar scalar) {
    constexpr std::array<uint32_t, 6> kEdges{0, 0, 32, 0x10000, 0x7FFFFFFF, 0xFFFFFFFF};
    const uint32_t edge = kEdges[random() % kEdges.size()];
    const uint32_t step = 1U << random() % 6;
    const uint32_t reach = 1U << random() % 12 >> 3;
    const uint32_t start = edge + random() % 9 - 4;
    for (Bits& value : values) value = static_cast<uint32_t>(start + step * (random() % (reach + 1)));
    fact = Fact::exactly(scalar, values[0]);
    for (const Bits value : values) fact = either(fact, Fact::exactly(scalar, value));
  }
};

TEST(Fact, AllowsWhatEveryIntegerPrimitiveGives) {
  std::mt19937 random(1);
  for (const ir::OpInfo& row : ir::all_ops()) {
    for (const Scalar scalar : {Scalar::I32, Scalar::U32}) {
      if (!is(row.op, ir::kPrimitive) || !row.accepts(scalar) || row.op == Op::Select) continue;
      const bool is_cast = row.op == Op::Convert || row.op == Op::Bitcast;
      const Scalar other = scalar == Scalar::I32 ? Scalar::U32 : Scalar::I32;
      const Scalar result = is_comparison(row.op) ? Scalar::Bool : is_cast ? other : scalar;
      const bool is_unary = is_cast || row.op == Op::Neg || row.op == Op::Not || row.op == Op::Abs ||
                            row.op >= Op::CountOneBits;
      for (int trial = 0; trial < 4000; ++trial) {
        const Sample a(random, scalar);
        const Sample b(random, row.op == Op::Shl || row.op == Op::Shr ? Scalar::U32 : scalar);
        const std::array facts{a.fact, b.fact};
        const Fact derived = derive(row.op, scalar, result, std::span(facts).first(is_unary ? 1 : 2));
        for (const Bits x : a.values) {
          if (row.op == Op::Small && x > ir::kLargestSmall) continue;  // It promises that there is no such.
          for (const Bits y : b.values) {
            ASSERT_TRUE(allows(derived, result, ir::evaluate(row.op, scalar, result, std::array{x, y})))
                << row.spelling << " of " << x << " and " << y << " as " << name_of(scalar);
          }
        }
      }
    }
  }
}

TEST(Fact, KeepsTheRangeAndAlignmentOfAnIndex) {
  const Fact row = derive(Op::Mul, Scalar::U32, Scalar::U32,
                          std::array{Fact::between(Scalar::U32, 0, 7), Fact::exactly(Scalar::U32, 32)});
  const Fact index =
      derive(Op::Add, Scalar::U32, Scalar::U32, std::array{row, Fact::exactly(Scalar::U32, 3)});
  EXPECT_EQ(index.low, 3);
  EXPECT_EQ(index.high, 227);
  EXPECT_EQ(index.known_low_bits(), 5);
}

}  // namespace
}  // namespace lanework::passes

// The primitives, and the formulas that every device builds from them.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <random>
#include <ranges>

#include "ir/evaluate.h"
#include "ir/expand.h"

namespace lanework::ir {
namespace {

constexpr size_t kRows = 301;

/// The low words, and then the high ones.
std::vector<uint32_t> random_column(Scalar scalar, std::mt19937_64& random) {
  const std::array<Bits, 6> edges{0, 1, 32, sign_bit(scalar) - 1, sign_bit(scalar), ~Bits{0}};
  std::vector<uint32_t> column(2 * kRows);
  for (size_t i = 0; i < kRows; ++i) {
    const Bits bits = (random() % 2 == 0 ? edges[random() % edges.size()] : random()) & all_ones(scalar);
    column[i] = static_cast<uint32_t>(bits);
    column[kRows + i] = static_cast<uint32_t>(bits >> 32);
  }
  return column;
}

void expect_columns_to_match(Op op, Scalar operand, Scalar result, std::mt19937_64& random) {
  const bool takes_count = op == Op::Shl || op == Op::Shr || op == Op::Ldexp;
  const std::vector<uint32_t> a = random_column(operand, random);
  const std::vector<uint32_t> b = random_column(takes_count ? Scalar::U32 : operand, random);
  const std::vector<uint32_t> c = random_column(op == Op::Select ? Scalar::Bool : operand, random);
  std::vector<uint32_t> out(a.size());
  column_function(op, operand, result)(out.data(), a.data(), b.data(), c.data(), kRows, kRows);
  for (size_t i = 0; i < kRows; ++i) {
    const auto at = [&](const std::vector<uint32_t>& column) {
      return column[i] | Bits{column[kRows + i]} << 32;
    };
    const Bits one = evaluate(op, operand, result, std::array{at(a), at(b), at(c)});
    if (std::isnan(to_double(result, one)) && std::isnan(to_double(result, at(out)))) continue;
    ASSERT_EQ(at(out), one) << name_of(op) << " on " << name_of(operand) << ' ' << at(a) << ", " << at(b)
                            << ", " << at(c);
  }
}

TEST(Primitives, ColumnsMatchSingleValues) {
  std::mt19937_64 random(1);
  const auto types = kScalars | std::views::transform(&ScalarInfo::scalar) |
                     std::views::take_while(std::not_fn(is_abstract));
  for (const OpInfo& row : all_ops()) {
    for (const Scalar operand : types) {
      if (!is(row.op, kPrimitive) || !row.accepts(operand)) continue;
      if (row.op == Op::Rem && is_float(operand)) continue;                     // It is a formula.
      if (row.op == Op::ReduceAngle || row.op == Op::ReduceAngleLow) continue;  // Nothing evaluates these.
      if (row.op == Op::Convert) {
        for (const Scalar result : types) {
          if (converts_directly(operand, result)) expect_columns_to_match(row.op, operand, result, random);
        }
      } else {
        const Scalar result = is_comparison(row.op)         ? Scalar::Bool
                              : row.op == Op::FrexpExponent ? Scalar::I32
                                                            : operand;
        expect_columns_to_match(row.op, operand, result, random);
      }
    }
  }
}

/// A term's handle is its bits.
class Direct : public Arithmetic {
 public:
  Term constant(Scalar scalar, Bits bits) override { return {scalar, bits}; }

  Term apply(Op op, Scalar result, std::span<const Term> operands) override {
    std::vector<Bits> bits;
    for (const Term& operand : operands) bits.push_back(operand.handle);
    return {result, evaluate(op, operands[0].scalar, result, bits)};
  }
};

using Numbers = std::vector<double>;

Operand operand(const Type* type, const Numbers& numbers) {
  Operand made{.type = type};
  for (const double number : numbers) made.terms.push_back({type->scalar, bits_of(type->scalar, number)});
  return made;
}

Numbers compute(Op op, const Type* result, const std::vector<Operand>& operands) {
  Direct direct;
  Numbers numbers;
  for (const Term& term : expand(direct, op, result, operands))
    numbers.push_back(to_double(term.scalar, term.handle));
  return numbers;
}

TEST(Expansion, MatricesGoByColumns) {
  const Operand wide = operand(matrix_type(Scalar::F32, 3, 2), {1, 2, 3, 4, 5, 6});
  const Type* two = vector_type(Scalar::F32, 2);
  const Type* three = vector_type(Scalar::F32, 3);
  EXPECT_EQ(compute(Op::MatMul, two, {wide, operand(three, {1, 10, 100})}), (Numbers{531, 642}));
  EXPECT_EQ(compute(Op::MatMul, three, {operand(two, {1, 10}), wide}), (Numbers{21, 43, 65}));
  EXPECT_EQ(compute(Op::Transpose, matrix_type(Scalar::F32, 2, 3), {wide}), (Numbers{1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(compute(Op::Determinant, two->element,
                    {operand(matrix_type(Scalar::F32, 3, 3), {2, 0, 1, 1, 3, 2, 1, 1, 4})}),
            Numbers{18});
}

TEST(Expansion, BitFieldsMatchABitByBitModel) {
  const Type* u32 = scalar_type(Scalar::U32);
  const Type* i32 = scalar_type(Scalar::I32);
  constexpr uint32_t kValue = 0xB5C3'69E1;
  constexpr uint32_t kInserted = 0x4D2A'F017;
  for (uint32_t offset = 0; offset <= 34; ++offset) {
    for (uint32_t count = 0; count <= 34; ++count) {
      int64_t extracted = 0;
      uint32_t inserted = kValue;
      for (uint32_t bit = offset, end = std::min(offset + count, 32U); bit < end; ++bit) {
        extracted += (bit + 1 == end ? -1 : 1) * (int64_t{kValue >> bit & 1} << (bit - offset));
        inserted = (inserted & ~(1U << bit)) | (kInserted >> (bit - offset) & 1) << bit;
      }
      const Operand at = operand(u32, {1.0 * offset});
      const Operand bits = operand(u32, {1.0 * count});
      ASSERT_EQ(compute(Op::ExtractBits, i32, {operand(i32, {static_cast<int32_t>(kValue)}), at, bits})[0],
                extracted);
      ASSERT_EQ(
          compute(Op::InsertBits, u32, {operand(u32, {kValue}), operand(u32, {kInserted}), at, bits})[0],
          inserted);
    }
  }
}

}  // namespace
}  // namespace lanework::ir

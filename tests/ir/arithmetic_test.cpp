// The primitives, and the formulas that every device builds from them.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "ir/evaluate.h"
#include "ir/expand.h"

namespace lanework::ir {
namespace {

constexpr std::array kConcreteKinds{Scalar::Bool, Scalar::I32, Scalar::U32, Scalar::F32, Scalar::F16};

std::vector<uint32_t> random_column(Scalar scalar, std::mt19937& random) {
  constexpr std::array<uint32_t, 10> kEdges{0,          1,          32,         0x7C00,     0x8000,
                                            0x7F800000, 0x7FC00000, 0x7FFFFFFF, 0x80000000, ~0U};
  const uint32_t mask = scalar == Scalar::Bool ? 1 : scalar == Scalar::F16 ? 0xFFFF : ~0U;
  std::vector<uint32_t> column(301);
  for (uint32_t& cell : column)
    cell = (random() % 2 == 0 ? kEdges[random() % kEdges.size()] : random()) & mask;
  return column;
}

void expect_columns_to_match(Op op, Scalar operand, Scalar result, std::mt19937& random) {
  const std::vector<uint32_t> a = random_column(operand, random);
  const std::vector<uint32_t> b = random_column(operand, random);
  const std::vector<uint32_t> c = random_column(op == Op::Select ? Scalar::Bool : operand, random);
  std::vector<uint32_t> out(a.size());
  column_function(op, operand, result)(out.data(), a.data(), b.data(), c.data(), out.size());
  for (size_t i = 0; i < out.size(); ++i) {
    const Bits one = evaluate(op, operand, result, std::array<Bits, 3>{a[i], b[i], c[i]});
    if (is_float(result) && std::isnan(to_double(result, one)) && std::isnan(to_double(result, out[i])))
      continue;
    ASSERT_EQ(out[i], one) << name_of(op) << " on " << name_of(operand) << ' ' << a[i] << ", " << b[i] << ", "
                           << c[i];
  }
}

TEST(Primitives, ColumnsMatchSingleValues) {
  std::mt19937 random(1);
  for (const OpInfo& row : all_ops()) {
    for (const Scalar operand : kConcreteKinds) {
      if (!is(row.op, kPrimitive) || !row.accepts(operand)) continue;
      if (row.op == Op::Rem && is_float(operand)) continue;               // It is a formula.
      if (row.op == Op::Unwind || row.op == Op::UnwindResidue) continue;  // Nothing evaluates these.
      if (row.op == Op::Convert) {
        for (const Scalar result : kConcreteKinds) expect_columns_to_match(row.op, operand, result, random);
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

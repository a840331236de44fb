// Random expressions over a dispatch's parameters and a workgroup id, worked out as intervals and as numbers.
#include "passes/cpu/interval.h"

#include <gtest/gtest.h>

#include <random>

#include "ir/evaluate.h"
#include "passes/evaluated.h"

namespace lanework::passes {
namespace {

using ir::Op;
using Leaf = Precondition::Op;
using Wide = __int128_t;

constexpr std::array kOps{Op::Add, Op::Add, Op::Sub, Op::Neg, Op::Not, Op::Mul, Op::Mul, Op::Div,   Op::Rem,
                          Op::Shl, Op::Shr, Op::And, Op::Or,  Op::Xor, Op::Min, Op::Max, Op::Select};
constexpr uint32_t kWords = 2;
constexpr uint32_t kLanes = 64;

uint32_t any_word(std::mt19937& random) {
  constexpr std::array<uint32_t, 8> kEdges{0, 0, 4, 32, 0x10000, 0x40000000, 0x80000000, 0xFFFFFF00};
  const uint32_t edge = kEdges[random() % kEdges.size()];
  return random() % 3 == 0 ? edge : random() % 8 == 0 ? random() : edge + random() % 9 - 4;
}

/// Its terms are the words, the workgroup id, the lane, a few constants, and then the steps.
class Expression {
 public:
  Expression(std::mt19937& random, uint32_t steps) {
    for (int64_t i = 0; i < kWords; ++i)
      terms_.push_back(
          Interval::exactly(precondition_.given({.op = Leaf::Word, .value = 4 * i}, INT32_MIN, INT32_MAX)));
    terms_.push_back({precondition_.given({.op = Leaf::FirstId}, 0, kMostFastWorkgroups - 1),
                      precondition_.given({.op = Leaf::LastId}, 0, kMostFastWorkgroups - 1)});
    terms_.push_back({precondition_.constant(0), precondition_.constant(kLanes - 1)});
    for (uint32_t& constant : constants_) {
      constant = any_word(random);
      terms_.push_back(Interval::exactly(precondition_.constant(static_cast<int32_t>(constant))));
    }
    const auto any_term = [&] { return random() % 2 == 0 ? terms_.size() - 1 : random() % terms_.size(); };
    while (steps_.size() < steps)
      add({kOps[random() % kOps.size()], random() % 2 == 0 ? Scalar::I32 : Scalar::U32, any_term(),
           any_term()});
  }

  void check(std::mt19937& random) {
    test::Dispatch dispatch;
    for (uint32_t i = 0; i < kWords; ++i) dispatch.words.push_back(static_cast<int32_t>(any_word(random)));
    dispatch.first[0] = any_word(random) % kMostFastWorkgroups;
    dispatch.last[0] = std::min<int64_t>(dispatch.first[0] + random() % 40 / 4, kMostFastWorkgroups - 1);
    const std::vector<Wide> values = test::evaluate(precondition_, dispatch);
    for (uint32_t node = 0; node < values.size(); ++node) {
      const Quantity quantity(precondition_, node);
      ASSERT_TRUE(quantity.least() <= values[node] && values[node] <= quantity.most()) << "node " << node;
    }
    for (int64_t id = dispatch.first[0]; id <= dispatch.last[0]; ++id) {
      for (const uint32_t lane : {0U, static_cast<uint32_t>(random() % kLanes), kLanes - 1}) {
        const std::vector<Bits> numbers = numbers_in(dispatch, id, lane);
        for (size_t i = 0; i < terms_.size(); ++i) {
          const Wide low = values[terms_[i].low.node()];
          ASSERT_TRUE(low + static_cast<uint32_t>(numbers[i] - low) <= values[terms_[i].high.node()])
              << "term " << i;
        }
      }
    }
  }

 private:
  struct Step {
    Op op;
    Scalar scalar;
    size_t a;
    size_t b;
  };

  void add(const Step& step) {
    const Interval a = terms_[step.a];
    const Interval b = terms_[step.b];
    terms_.push_back(step.op == Op::Select ? either(a, b) : derive(step.op, step.scalar, a, b).value());
    if (step.op == Op::Rem && b.is_exact() && step.a % 2 == 0)
      terms_.back() = within_one_period(terms_.back(), a.as(step.scalar), b.as(step.scalar).low);
    steps_.push_back(step);
  }

  std::vector<Bits> numbers_in(const test::Dispatch& dispatch, uint32_t id, uint32_t lane) const {
    std::vector<Bits> numbers;
    for (const int32_t word : dispatch.words) numbers.push_back(static_cast<uint32_t>(word));
    numbers.insert(numbers.end(), {id, lane});
    numbers.insert(numbers.end(), constants_.begin(), constants_.end());
    for (const Step& step : steps_) {
      const std::array<Bits, 3> operands{numbers[step.a], numbers[step.b], (id + lane) % 2};
      const Scalar scalar = step.op == Op::Neg ? Scalar::I32 : step.scalar;
      numbers.push_back(ir::evaluate(step.op, scalar, scalar, operands));
    }
    return numbers;
  }

  Precondition precondition_;
  std::array<uint32_t, 3> constants_{};
  std::vector<Interval> terms_;
  std::vector<Step> steps_;
};

TEST(Interval, HoldsEveryValueAndNeverOverflows) {
  for (uint32_t seed = 0; seed < 4000; ++seed) {
    std::mt19937 random(seed);
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Expression expression(random, seed % 10 == 0 ? 60 : 6);
    for (int dispatch = 0; dispatch < 8; ++dispatch) ASSERT_NO_FATAL_FAILURE(expression.check(random));
  }
}

// Constants are kept apart from the rest of a sum, so the rest can be far larger than the whole.
TEST(Interval, SurvivesLargeTermsThatCancel) {
  Precondition precondition;
  const auto number = [&](int64_t value) { return Interval::exactly(precondition.constant(value)); };
  const Interval bit = Interval::exactly(precondition.given({.op = Leaf::Word}, INT32_MIN, INT32_MAX) & 1);
  Interval sum = (bit + number(1 << 30)) * number(1 << 16) + number(1 << 30) * number(-(1 << 16));
  for (int i = 0; i < 40; ++i) {
    sum = sum + sum;
    const Wide value = test::evaluate(precondition, {.words = {1}})[sum.low.node()];
    EXPECT_EQ(static_cast<uint32_t>(value), static_cast<uint32_t>(uint64_t{1} << (17 + i)));
  }
}

}  // namespace
}  // namespace lanework::passes

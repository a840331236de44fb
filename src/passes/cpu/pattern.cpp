#include "passes/cpu/pattern.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "ir/evaluate.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Builds a pattern. Each lane joins the first leader for which `offset_from(lane, leader)` returns an
/// offset, or else starts a new class. Past kMostClasses, each does.
template <typename OffsetFrom>
Pattern classify(size_t count, OffsetFrom offset_from) {
  Pattern pattern;
  std::vector<uint8_t> leaders;
  for (uint32_t lane = 0; lane < count; ++lane) {
    Pattern::Lane entry{static_cast<uint8_t>(lane), 0};
    for (const uint8_t leader : leaders) {
      if (leaders.size() > kMostClasses) break;
      if (const std::optional<int32_t> offset = offset_from(lane, leader)) {
        entry = {leader, *offset};
        break;
      }
    }
    if (entry.leader == lane) leaders.push_back(entry.leader);
    pattern.lanes.push_back(entry);
  }
  return pattern;
}

bool share_class(const Pattern& pattern, uint32_t a, uint32_t b) {
  return pattern.lanes[a].leader == pattern.lanes[b].leader;
}

/// Derives the constant difference between two lanes of a primitive's result, optionally assuming a Guess.
class Deriver {
 public:
  Deriver(Op op, Scalar result, std::span<const PatternOperand> operands)
      : op_(op), result_(result), operands_(operands), ranges_(operands[0].pattern->lanes.size()) {}

  Pattern pattern(Guess guess) const {
    return classify(operands_[0].pattern->lanes.size(),
                    [&](uint32_t lane, uint32_t leader) { return offset(lane, leader, guess); });
  }

  const ValueRange& range(uint32_t lane) const {
    if (ranges_[lane]) return *ranges_[lane];
    std::array<ValueRange, 3> ranges;
    std::ranges::transform(operands_, ranges.begin(),
                           [&](const PatternOperand& operand) { return operand.range(lane); });
    return ranges_[lane].emplace(
        derive(op_, operands_[0].scalar, result_, {ranges.data(), operands_.size()}));
  }

  /// The guesses that are worth making, cheapest first.
  std::vector<Guess> guesses() const {
    if (!is_int32(operands_[0].scalar)) return {};
    if (op_ == Op::Min || op_ == Op::Max)
      return {operands_[0].pattern->is_uniform() ? Guess::SecondWins : Guess::FirstWins};
    if (is_comparison(op_)) return {Guess::SameOutcome};
    if (op_ == Op::Shr) return {Guess::NonNegative};
    if (op_ != Op::Div && op_ != Op::Rem) return {};
    // For a constant divisor, guess SameQuotient only if most gangs lie between two consecutive multiples of
    // it.
    const Pattern::Spread spread = operands_[0].pattern->spread(*operands_[0].pattern, 0);
    const ValueRange divisor = operands_[1].range(0);
    if (divisor.is_constant() && 3 * (spread.most - spread.least) >= divisor.low) return {Guess::NonNegative};
    return {Guess::NonNegative, Guess::SameQuotient};
  }

 private:
  using Offset = std::optional<int32_t>;

  Offset offset(uint32_t lane, uint32_t leader, Guess guess) const {
    std::array<uint32_t, 3> d{};
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (!share_class(*operands_[i].pattern, lane, leader)) return std::nullopt;
      d[i] = operands_[i].pattern->distance(lane, leader);
    }
    if (d == std::array<uint32_t, 3>{}) return 0;
    if (!has_patterns(result_)) return std::nullopt;
    switch (op_) {
      case Op::Add: return d[0] + d[1];
      case Op::Sub: return d[0] - d[1];
      case Op::Neg:
      case Op::Not: return 0 - d[0];
      case Op::AssumeRange:
      case Op::Bitcast: return d[0];
      case Op::Select: return d[0] == d[1] ? Offset(d[0]) : std::nullopt;
      default: break;
    }
    if (guess == Guess::FirstWins || guess == Guess::SecondWins) return d[guess == Guess::FirstWins ? 0 : 1];
    if (range(leader).is_constant() && range(lane).is_constant()) {
      const ValueRange& here = range(lane);
      const ValueRange& there = range(leader);
      if (result_ != Scalar::Bool || here.low == there.low) return here.bits() - there.bits();
      return std::nullopt;
    }
    if (guess == Guess::SameOutcome || stays_on_one_side(d, leader)) return 0;
    if (operands_.size() != 2 || d[1] != 0) return std::nullopt;
    if (guess == Guess::SameQuotient) return op_ == Op::Div ? 0 : d[0];
    const ValueRange right = operands_[1].range(leader);
    if (!right.is_constant()) return std::nullopt;
    return by_constant(operands_[0].range(leader), static_cast<int32_t>(d[0]), right, guess);
  }

  /// Whether this is `x < limit` or `limit <= x`, and x stays in an aligned span that the limit cannot split.
  bool stays_on_one_side(const std::array<uint32_t, 3>& distances, uint32_t leader) const {
    const size_t moving = op_ == Op::Lt ? 0 : 1;
    if ((op_ != Op::Lt && op_ != Op::Le) || distances[1 - moving] != 0) return false;
    const ValueRange x = operands_[moving].range(leader);
    const uint32_t limits_zeros = std::countr_one(operands_[1 - moving].range(leader).zeros);
    const int64_t span = int64_t{1} << std::min({x.known_low_bits(), limits_zeros, 30U});
    const int64_t moved = static_cast<int64_t>(x.ones & (span - 1)) + static_cast<int32_t>(distances[moving]);
    return moved >= 0 && moved < span;
  }

  /// The offset of `(base + distance) op right` from `base op right`.
  Offset by_constant(const ValueRange& base, int32_t distance, const ValueRange& right, Guess guess) const {
    const auto c = static_cast<uint32_t>(right.bits());
    if (op_ == Op::Mul) return distance * c;

    // If adding `distance` does not carry out of the known low bits, those bits alone determine the offset.
    const int64_t block = int64_t{1} << base.known_low_bits();
    const int64_t low = base.ones & (block - 1);
    const int64_t moved = low + distance;
    const bool stays_in_block = moved >= 0 && moved < block && block <= INT32_MAX;
    if (stays_in_block && (op_ == Op::And || op_ == Op::Or || op_ == Op::Xor || op_ == Op::Shr)) {
      const auto on = [&](int64_t bits) {
        return evaluate(op_, Scalar::U32, Scalar::U32, std::array<Bits, 2>{Bits(bits), c});
      };
      return on(moved) - on(low);
    }
    if (op_ == Op::And && (distance & (std::bit_ceil(uint64_t{c} + 1) - 1)) == 0) return 0;

    if (op_ != Op::Shr && op_ != Op::Div && op_ != Op::Rem) return std::nullopt;
    const int64_t divisor = op_ == Op::Shr ? int64_t{1} << c % 32 : static_cast<int64_t>(right.low);
    const bool is_non_negative = guess == Guess::NonNegative || operands_[0].is_small ||
                                 base.is_within(std::max(0, -distance), INT32_MAX - std::max(0, distance));
    if (divisor <= 0 || (!is_non_negative && operands_[0].scalar != Scalar::U32)) return std::nullopt;
    // Neither a multiple of the divisor nor a wrap lies inside an aligned span of one of its factors.
    const int64_t span = std::gcd(block, divisor);
    if (low % span + distance >= 0 && low % span + distance < span) return op_ == Op::Rem ? distance : 0;
    if (!is_non_negative) return std::nullopt;
    if (distance % divisor != 0 && block % divisor != 0) return std::nullopt;
    const int64_t sum = low % divisor + distance;
    const int64_t quotient = sum / divisor - (sum % divisor < 0 ? 1 : 0);
    return op_ == Op::Rem ? distance - quotient * divisor : quotient;
  }

  Op op_;
  Scalar result_;
  std::span<const PatternOperand> operands_;
  mutable std::vector<std::optional<ValueRange>> ranges_;  ///< The result's, by lane.
};

}  // namespace

std::vector<uint32_t> Pattern::leaders() const {
  std::vector<uint32_t> found;
  for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
    if (lanes[lane].leader == lane) found.push_back(lane);
  }
  return found;
}

int32_t Pattern::distance(uint32_t lane, uint32_t from) const {
  return static_cast<int32_t>(static_cast<uint32_t>(lanes[lane].offset) -
                              static_cast<uint32_t>(lanes[from].offset));
}

Pattern::Spread Pattern::spread(const Pattern& finer, uint32_t leader) const {
  Spread spread;
  for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
    if (finer.lanes[lane].leader != leader) continue;
    spread.least = std::min<int64_t>(spread.least, distance(lane, leader));
    spread.most = std::max<int64_t>(spread.most, distance(lane, leader));
  }
  return spread;
}

bool Pattern::is_uniform() const {
  return std::ranges::all_of(lanes, [](Lane lane) { return lane == Lane{}; });
}

ValueRange PatternOperand::range(uint32_t lane) const {
  const auto [leader, offset] = pattern->lanes[lane];
  if (offset == 0) return (*ranges)[leader];
  return derive(Op::Add, scalar, scalar,
                std::array{(*ranges)[leader], ValueRange::exactly(scalar, static_cast<uint32_t>(offset))});
}

DerivedPattern derive_pattern(Op op, Scalar result, std::span<const PatternOperand> operands) {
  const Deriver deriver(op, result, operands);
  DerivedPattern best{deriver.pattern(Guess::None)};
  // A few proven classes are better than one class that needs a guard.
  const auto is_good = [](const Pattern& pattern) {
    return pattern.leaders().size() <= std::max<size_t>(1, pattern.lanes.size() / 8);
  };
  for (const Guess guess : deriver.guesses()) {
    if (is_good(best.pattern)) break;
    Pattern guessed = deriver.pattern(guess);
    if (guessed.leaders().size() < best.pattern.leaders().size()) best = {std::move(guessed), {}, guess};
  }
  const std::vector<uint32_t> leaders = best.pattern.leaders();
  if (leaders.size() > kMostClasses) return best;
  best.ranges.resize(leaders.back() + 1);
  for (const uint32_t leader : leaders) best.ranges[leader] = deriver.range(leader);
  return best;
}

Pattern either(const Pattern& a, const Pattern& b) {
  return classify(a.lanes.size(), [&](uint32_t lane, uint32_t leader) -> std::optional<int32_t> {
    if (!share_class(a, lane, leader) || !share_class(b, lane, leader)) return std::nullopt;
    if (a.distance(lane, leader) != b.distance(lane, leader)) return std::nullopt;
    return a.distance(lane, leader);
  });
}

}  // namespace lanework::passes

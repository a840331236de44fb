#include "passes/cpu/precondition.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>

#include "base/error.h"

namespace lanework::passes {
namespace {

using Op = Precondition::Op;

constexpr int64_t kLargestMovedTerm = int64_t{1} << 40;

int64_t evaluate(Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflows = false;
  switch (op) {
    case Op::Add: overflows = __builtin_add_overflow(a, b, &result); break;
    case Op::Sub: overflows = __builtin_sub_overflow(a, b, &result); break;
    case Op::Mul: overflows = __builtin_mul_overflow(a, b, &result); break;
    case Op::Shl: return evaluate(Op::Mul, a, int64_t{1} << b);
    case Op::Div: return a / b;
    case Op::Shr: return a >> b;
    case Op::And: return a & b;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::AllOnes: return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(a) + 1) - 1);
    default: return a <= b ? 1 : 0;
  }
  ensure(!overflows, "a precondition may overflow");
  return result;
}

std::pair<int64_t, int64_t> range_of(Op op, Quantity a, Quantity b, Quantity c) {
  if (op == Op::Choose) return {std::min(b.least(), c.least()), std::max(b.most(), c.most())};
  if (op == Op::And && !(a.is_constant() && b.is_constant())) {
    ensure(a.least() >= 0 || b.least() >= 0, "a precondition masks by a negative number");
    return {0, std::min(a.least() < 0 ? b.most() : a.most(), b.least() < 0 ? a.most() : b.most())};
  }
  // The rest are monotonic in each operand.
  return std::minmax({evaluate(op, a.least(), b.least()), evaluate(op, a.least(), b.most()),
                      evaluate(op, a.most(), b.least()), evaluate(op, a.most(), b.most())});
}

/// Returns an existing operand or a constant that the operation is known to equal, if there is one.
std::optional<Quantity> same_as(Op op, Quantity a, Quantity b, Quantity c) {
  const auto is = [](Quantity quantity, int64_t value) { return quantity == quantity.like(value); };
  const auto if_so = [](bool holds, Quantity answer) { return holds ? std::optional(answer) : std::nullopt; };
  switch (op) {
    case Op::Add:
    case Op::Shl:
    case Op::Shr: return if_so(is(b, 0), a);
    case Op::Sub: return a == b ? a.like(0) : if_so(is(b, 0), a);
    case Op::Mul:
    case Op::Div: return if_so(is(b, 1), a);
    case Op::And: {
      const bool is_mask = b.is_constant() && std::has_single_bit(static_cast<uint64_t>(b.most()) + 1);
      return if_so(a == b || (is_mask && a.least() >= 0 && a.most() <= b.most()), a);
    }
    case Op::Min: return a == b || a.most() <= b.least() ? a : if_so(b.most() <= a.least(), b);
    case Op::Max: return a == b || a.least() >= b.most() ? a : if_so(b.least() >= a.most(), b);
    case Op::AtMost: return if_so(a == b, a.like(1));
    case Op::Choose: return b == c || is(a, 1) ? b : if_so(is(a, 0), c);
    default: return std::nullopt;
  }
}

}  // namespace

int64_t Quantity::least() const { return owner_->ranges_[node_].least; }
int64_t Quantity::most() const { return owner_->ranges_[node_].most; }
uint32_t Quantity::depth() const { return owner_->depths_[node_]; }
Quantity Quantity::like(int64_t constant) const { return owner_->constant(constant); }

uint32_t Precondition::Node::arity() const {
  return op < Op::Add ? 0 : op == Op::AllOnes ? 1 : op == Op::Choose ? 3 : 2;
}

Quantity Precondition::given(const Node& node, int64_t least, int64_t most) {
  const auto [entry, is_new] = numbers_.try_emplace(node, nodes_.size());
  if (is_new) {
    nodes_.push_back(node);
    ranges_.push_back({least, most});
    uint32_t depth = 0;
    for (uint32_t i = 0; i < node.arity(); ++i) depth = std::max(depth, depths_[node.operands[i]] + 1);
    depths_.push_back(depth);
  }
  return {*this, entry->second};
}

Quantity Precondition::apply(Op op, Quantity a, Quantity b, Quantity c) {
  if (b == Quantity()) b = a;
  if (c == Quantity()) c = a;
  const bool commutes = op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Min || op == Op::Max;
  if (commutes && a.is_constant() && !b.is_constant()) return apply(op, b, a);
  if (const std::optional<Quantity> operand = same_as(op, a, b, c)) return *operand;
  const auto [least, most] = range_of(op, a, b, c);
  if (least == most) return constant(least);

  // Reassociate constants outwards, so that the checks of adjacent elements merge into one requirement.
  const auto [x, x_plus] = split(a);
  const auto [y, y_plus] = split(b);
  const bool is_plain_sum = op == Op::Add && x_plus == 0 && (y_plus == 0 || b.is_constant());
  if (op == Op::Add && !is_plain_sum) return (x + y) + (x_plus + y_plus);
  if (op == Op::Sub && (x_plus != 0 || y_plus != 0)) return (x - y) + (x_plus - y_plus);
  return given({op, {a.node(), b.node(), c.node()}}, least, most);
}

std::pair<Quantity, int64_t> Precondition::split(Quantity quantity) {
  const Node node = nodes_[quantity.node()];
  if (node.op == Op::Constant) return {constant(0), node.value};
  if (node.op != Op::Add || nodes_[node.operands[1]].op != Op::Constant) return {quantity, 0};
  // A huge constant is not split off: the rest could be far larger than the whole, and overflow.
  const int64_t term = nodes_[node.operands[1]].value;
  if (std::abs(term) > kLargestMovedTerm) return {quantity, 0};
  return {{*this, node.operands[0]}, term};
}

Quantity Precondition::within(Quantity quantity, int64_t least, int64_t most) {
  Range& range = ranges_[quantity.node()];
  range = {std::max(range.least, least), std::min(range.most, most)};
  return quantity.is_constant() ? constant(quantity.least()) : quantity;
}

void Precondition::require(Quantity a, Quantity b) {
  if (a.most() <= b.least()) return;
  const auto [x, x_plus] = split(a);
  const auto [y, y_plus] = split(b);
  int64_t& gap = requirements_.try_emplace({x.node(), y.node()}, INT64_MIN).first->second;
  gap = std::max(gap, x_plus - y_plus);
}

}  // namespace lanework::passes

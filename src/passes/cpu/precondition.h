#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "base/limits.h"

namespace lanework::passes {

/// Every precondition requires the workgroup ids to be below this.
constexpr uint32_t kMostFastWorkgroups = 1 << 20;

class Precondition;

/// A symbolic 64-bit integer that can be evaluated before a run of workgroups starts: a handle to a node of a
/// Precondition.
class Quantity {
 public:
  Quantity() = default;
  Quantity(Precondition& owner, uint32_t node) : owner_(&owner), node_(node) {}

  uint32_t node() const { return node_; }
  Precondition& owner() const { return *owner_; }
  /// Its compile-time bounds.
  int64_t least() const;
  int64_t most() const;
  /// The depth of its expression.
  uint32_t depth() const;
  bool is_constant() const { return least() == most(); }
  Quantity like(int64_t constant) const;

  bool operator==(const Quantity&) const = default;

 private:
  Precondition* owner_ = nullptr;
  uint32_t node_ = 0;
};

/// The run-time check for kernel versioning: a run of workgroups along x takes the fast version only if it
/// holds. It is a formula over the workgroup ids, the buffers' sizes and words loaded from read-only buffers.
/// No operation in it can overflow.
class Precondition {
 public:
  enum class Op : uint8_t {
    Constant,
    FirstId,  ///< The least workgroup id on axis `value`.
    LastId,
    Count,       ///< The workgroups dispatched on axis `value`.
    Word,        ///< The i32 at offset `value` in buffer `slot`.
    BufferSize,  ///< Of buffer `slot`, in bytes.
    Add,
    Sub,
    Mul,
    Div,  ///< Rounds toward zero. The divisor must be at least 1.
    Shl,
    Shr,
    And,
    Min,
    Max,
    AllOnes,  ///< The least 2^n - 1 that is not below a non-negative operand.
    AtMost,   ///< `a <= b`, as 1 or 0.
    Choose,   ///< `a ? b : c`, where a is 1 or 0.
  };

  /// Operands come before their users.
  struct Node {
    Op op = Op::Constant;
    std::array<uint32_t, 3> operands{};
    uint32_t slot = 0;
    int64_t value = 0;

    uint32_t arity() const;
    auto operator<=>(const Node&) const = default;
  };

  /// Maps a pair of nodes to the `gap` in the requirement `first + gap <= second`.
  using Requirements = std::map<std::pair<uint32_t, uint32_t>, int64_t>;

  Quantity constant(int64_t value) { return given({.value = value}, value, value); }
  /// Interns a node with the given range, without simplifying it.
  Quantity given(const Node& node, int64_t least, int64_t most);
  /// The size of a buffer, in bytes.
  Quantity size_of(uint32_t slot, int64_t least = 0) {
    return given({.op = Op::BufferSize, .slot = slot}, least, limits::kBindingBytes);
  }
  /// Builds an operation, with range-based constant folding and hash-consing.
  Quantity apply(Op op, Quantity a, Quantity b = {}, Quantity c = {});
  /// Records a range that a quantity has by construction.
  Quantity within(Quantity quantity, int64_t least, int64_t most);
  /// Requires `a <= b`.
  void require(Quantity a, Quantity b);

  /// Whether more requirements would cost more to check than they save.
  bool is_full() const { return requirements_.size() >= 2000; }

  const std::vector<Node>& nodes() const { return nodes_; }
  const Requirements& requirements() const { return requirements_; }

 private:
  friend Quantity;

  struct Range {
    int64_t least = 0;
    int64_t most = 0;
  };

  /// Splits a quantity into a base and a constant addend.
  std::pair<Quantity, int64_t> split(Quantity quantity);

  std::vector<Node> nodes_;
  std::vector<Range> ranges_;
  std::vector<uint32_t> depths_;
  std::map<Node, uint32_t> numbers_;
  Requirements requirements_;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWORK_BINARY(name, op)                                                                      \
  inline Quantity name(Quantity a, Quantity b) { return a.owner().apply(Precondition::Op::op, a, b); } \
  inline Quantity name(Quantity a, int64_t b) { return name(a, a.like(b)); }                           \
  inline Quantity name(int64_t a, Quantity b) { return name(b.like(a), b); }
// NOLINTEND(bugprone-macro-parentheses)
LANEWORK_BINARY(operator+, Add)
LANEWORK_BINARY(operator-, Sub)
LANEWORK_BINARY(operator*, Mul)
LANEWORK_BINARY(operator/, Div)
LANEWORK_BINARY(operator<<, Shl)
LANEWORK_BINARY(operator>>, Shr)
LANEWORK_BINARY(operator&, And)
LANEWORK_BINARY(operator<=, AtMost)
LANEWORK_BINARY(min, Min)
LANEWORK_BINARY(max, Max)
#undef LANEWORK_BINARY

inline Quantity all_ones(Quantity a) { return a.owner().apply(Precondition::Op::AllOnes, a); }
inline Quantity choose(Quantity condition, Quantity if_one, Quantity if_zero) {
  return condition.owner().apply(Precondition::Op::Choose, condition, if_one, if_zero);
}

}  // namespace lanework::passes

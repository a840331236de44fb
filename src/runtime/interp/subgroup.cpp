// Subgroup and quad operations, which combine lanes in exactly the order that op.def specifies.
#include <algorithm>
#include <limits>

#include "base/error.h"
#include "runtime/interp/machine.h"

namespace lanework::interp {
namespace {

using ir::Op;

constexpr uint32_t kLargestSubgroup = 128;

/// One scalar of every lane of a subgroup: the low words, and then the high ones.
struct Row {
  std::array<Cell, 2 * size_t{kLargestSubgroup}> cells;

  Bits operator[](uint32_t lane) const { return cells[lane] | Bits{cells[kLargestSubgroup + lane]} << 32; }
  void set(uint32_t lane, Bits bits) {
    cells[lane] = static_cast<Cell>(bits);
    cells[kLargestSubgroup + lane] = static_cast<Cell>(bits >> 32);
  }
};

/// The lane that a shuffle reads, which may be out of range.
uint32_t source_of(Op op, uint32_t lane, uint32_t operand) {
  switch (op) {
    case Op::SubgroupShuffle:
    case Op::SubgroupBroadcast: return operand;
    case Op::SubgroupShuffleXor: return lane ^ operand;
    case Op::SubgroupShuffleUp: return lane - operand;
    case Op::SubgroupShuffleDown: return lane + operand;
    case Op::QuadBroadcast: return (lane & ~3U) + operand;
    case Op::QuadSwapX: return lane ^ 1;
    case Op::QuadSwapY: return lane ^ 2;
    case Op::QuadSwapDiagonal: return lane ^ 3;
    default: internal_error("an unknown subgroup operation");
  }
}

/// One subgroup of a workgroup. Its lanes past the workgroup's end are inactive.
class Subgroup {
 public:
  Subgroup(const Mask& active, uint32_t base, uint32_t size) : active_(active), base_(base), size_(size) {}

  /// Returns the first active lane, or `size` if there is none.
  uint32_t first_active() const {
    uint32_t lane = 0;
    while (lane < size_ && !is_active(lane)) ++lane;
    return lane;
  }

  bool is_active(uint32_t lane) const { return active_.contains(base_ + lane); }

  /// Computes each lane's result from one component of the first operand (`row`) and from the second operand.
  Row apply(const Step& step, uint32_t component, const Row& row, Bits identity, const Cell* operands) const {
    const Op op = step.inst->op;
    switch (op) {
      case Op::SubgroupElect: return each([first = first_active()](uint32_t lane) { return lane == first; });
      case Op::SubgroupBroadcastFirst:
        return each([bits = row[first_active() % size_]](uint32_t) { return bits; });
      case Op::SubgroupBallot: return each([bits = ballot(row, component)](uint32_t) { return bits; });
      case Op::SubgroupInclusiveAdd:
      case Op::SubgroupInclusiveMul: return scan(row, step.function);
      case Op::SubgroupExclusiveAdd:
      case Op::SubgroupExclusiveMul:
        return each([&, sums = scan(row, step.function)](uint32_t lane) {
          return lane == 0 ? identity : sums[lane - 1];
        });
      default: break;
    }
    if (step.function != nullptr) return reduce(row, step.function);
    return each([&](uint32_t lane) {
      const uint32_t source = is_active(lane) ? source_of(op, lane, operands[base_ + lane]) : size_;
      return source < size_ ? row[source] : 0;
    });
  }

  template <typename ValueOf>
  Row each(ValueOf value_of) const {
    Row row;
    for (uint32_t lane = 0; lane < size_; ++lane) row.set(lane, value_of(lane));
    return row;
  }

 private:
  Row reduce(Row row, ir::ColumnFunction combine) const {
    for (uint32_t distance = size_ / 2; distance > 0; distance /= 2) {
      const Row partner = each([&](uint32_t lane) { return row[lane ^ distance]; });
      combine(row.cells.data(), row.cells.data(), partner.cells.data(), partner.cells.data(), size_,
              kLargestSubgroup);
    }
    return row;
  }

  Row scan(Row row, ir::ColumnFunction combine) const {
    for (uint32_t distance = 1; distance < size_; distance *= 2) {
      const Row before = each([&](uint32_t lane) { return row[lane]; });
      combine(&row.cells[distance], before.cells.data(), &before.cells[distance], before.cells.data(),
              size_ - distance, kLargestSubgroup);
    }
    return row;
  }

  Bits ballot(const Row& votes, uint32_t word) const {
    Bits bits = 0;
    for (uint32_t lane = word * 32; lane < std::min(size_, word * 32 + 32); ++lane)
      bits |= votes[lane] << lane % 32;
    return bits;
  }

  const Mask& active_;
  uint32_t base_;
  uint32_t size_;
};

}  // namespace

void Machine::subgroup(const Step& step) {
  const ir::Type* type = step.inst->result()->type;
  const std::optional<Op> combiner = combiner_of(step.inst->op);
  const Bits identity = combiner ? ir::identity_of(*combiner, type->scalar) : 0;
  const auto words = static_cast<uint32_t>(type->words / type->scalars);
  for (uint32_t base = active_.first() & ~(subgroup_size_ - 1); base < active_.end();
       base += subgroup_size_) {
    const Subgroup group(active_.mask(), base, subgroup_size_);
    for (uint32_t i = 0; i < type->scalars; ++i) {
      const Column from = step.inst->op == Op::SubgroupBallot ? step.a : step.a + i * words;
      const Row given = group.each([&](uint32_t lane) {
        return group.is_active(lane) ? scalar(type->scalar, from, base + lane) : identity;
      });
      const Row results = group.apply(step, i, given, identity, cells(step.b));
      for (uint32_t lane = 0; lane < subgroup_size_; ++lane) {
        if (group.is_active(lane)) set_scalar(type->scalar, step.out + i * words, base + lane, results[lane]);
      }
    }
  }
}

}  // namespace lanework::interp

// Subgroup and quad operations, combined in exactly the order that op.def gives.
#include <algorithm>
#include <limits>

#include "base/error.h"
#include "runtime/interp/machine.h"

namespace lanework::interp {
namespace {

using ir::Op;
using ir::Scalar;

constexpr uint32_t kLargestSubgroup = 128;

/// One scalar of every lane of a subgroup.
using Row = std::array<Cell, kLargestSubgroup>;

Cell identity_of(Op op, Scalar scalar) {
  const auto number = [=](double value) { return static_cast<Cell>(ir::bits_of(scalar, value)); };
  const Cell sign = scalar == Scalar::I32 ? 0x8000'0000 : 0;
  const double nan = std::numeric_limits<double>::quiet_NaN();
  switch (op) {
    case Op::SubgroupAdd:
    case Op::SubgroupInclusiveAdd:
    case Op::SubgroupExclusiveAdd: return is_float(scalar) ? number(-0.0) : 0;
    case Op::SubgroupMul:
    case Op::SubgroupInclusiveMul:
    case Op::SubgroupExclusiveMul:
    case Op::SubgroupAll: return number(1);
    case Op::SubgroupMin: return is_float(scalar) ? number(nan) : ~sign;
    case Op::SubgroupMax: return is_float(scalar) ? number(nan) : sign;
    case Op::SubgroupAnd: return ~Cell{0};
    default: return 0;
  }
}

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

  /// `size` if there is none.
  uint32_t first_active() const {
    uint32_t lane = 0;
    while (lane < size_ && !is_active(lane)) ++lane;
    return lane;
  }

  Row read(const Cell* column, Cell inactive) const {
    Row row;
    for (uint32_t lane = 0; lane < size_; ++lane)
      row[lane] = is_active(lane) ? column[base_ + lane] : inactive;
    return row;
  }

  template <typename ValueOf>
  void write(Cell* column, ValueOf value_of) const {
    for (uint32_t lane = 0; lane < size_; ++lane) {
      if (is_active(lane)) column[base_ + lane] = value_of(lane);
    }
  }

  Row reduce(Row row, ir::ColumnFunction combine) const {
    for (uint32_t distance = size_ / 2; distance > 0; distance /= 2) {
      const Row own = row;
      Row partner;
      for (uint32_t lane = 0; lane < size_; ++lane) partner[lane] = own[lane ^ distance];
      combine(row.data(), own.data(), partner.data(), own.data(), size_);
    }
    return row;
  }

  Row scan(Row row, ir::ColumnFunction combine) const {
    for (uint32_t distance = 1; distance < size_; distance *= 2) {
      const Row before = row;
      combine(&row[distance], before.data(), &before[distance], before.data(), size_ - distance);
    }
    return row;
  }

  Cell ballot(const Row& votes, uint32_t word) const {
    Cell bits = 0;
    for (uint32_t lane = word * 32; lane < std::min(size_, word * 32 + 32); ++lane)
      bits |= votes[lane] << lane % 32;
    return bits;
  }

  /// Writes one component of a result, from that of the first operand and from the second.
  void apply(const Step& step, uint32_t component, Cell* out, const Cell* values,
             const Cell* operands) const {
    const Op op = step.inst->op;
    const Cell identity = identity_of(op, step.inst->result()->scalar());
    const uint32_t first = first_active();
    Row row = read(values, identity);
    switch (op) {
      case Op::SubgroupElect: return write(out, [&](uint32_t lane) { return Cell{lane == first}; });
      case Op::SubgroupBroadcastFirst: return write(out, [&](uint32_t) { return row[first]; });
      case Op::SubgroupBallot: return write(out, [bits = ballot(row, component)](uint32_t) { return bits; });
      case Op::SubgroupInclusiveAdd:
      case Op::SubgroupInclusiveMul: row = scan(row, step.function); break;
      case Op::SubgroupExclusiveAdd:
      case Op::SubgroupExclusiveMul:
        row = scan(row, step.function);
        return write(out, [&](uint32_t lane) { return lane == 0 ? identity : row[lane - 1]; });
      default:
        if (step.function == nullptr) return shuffle(op, out, row, operands);
        row = reduce(row, step.function);
    }
    write(out, [&](uint32_t lane) { return row[lane]; });
  }

 private:
  bool is_active(uint32_t lane) const { return active_.contains(base_ + lane); }

  void shuffle(Op op, Cell* out, const Row& row, const Cell* operands) const {
    write(out, [&](uint32_t lane) {
      const uint32_t source = source_of(op, lane, operands[base_ + lane]);
      return source < size_ ? row[source] : 0;
    });
  }

  const Mask& active_;
  uint32_t base_;
  uint32_t size_;
};

}  // namespace

ir::ColumnFunction combiner_of(Op op, Scalar scalar) {
  const auto primitive = [=](Op combine) { return ir::column_function(combine, scalar, scalar); };
  switch (op) {
    case Op::SubgroupAdd:
    case Op::SubgroupInclusiveAdd:
    case Op::SubgroupExclusiveAdd: return primitive(Op::Add);
    case Op::SubgroupMul:
    case Op::SubgroupInclusiveMul:
    case Op::SubgroupExclusiveMul: return primitive(Op::Mul);
    case Op::SubgroupMin: return primitive(Op::Min);
    case Op::SubgroupMax: return primitive(Op::Max);
    case Op::SubgroupAnd:
    case Op::SubgroupAll: return primitive(Op::And);
    case Op::SubgroupOr:
    case Op::SubgroupAny: return primitive(Op::Or);
    case Op::SubgroupXor: return primitive(Op::Xor);
    default: return nullptr;
  }
}

void Machine::subgroup(const Step& step) {
  const bool is_ballot = step.inst->op == Op::SubgroupBallot;
  for (uint32_t base = active_.first() & ~(subgroup_size_ - 1); base < active_.end();
       base += subgroup_size_) {
    const Subgroup group(active_.mask(), base, subgroup_size_);
    for (uint32_t i = 0; i < step.count; ++i) {
      group.apply(step, i, cells(step.out + i), cells(is_ballot ? step.a : step.a + i), cells(step.b));
    }
  }
}

}  // namespace lanework::interp

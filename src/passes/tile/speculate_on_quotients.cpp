// A kernel that splits a flat index into coordinates divides a tile by a size. In most blocks every element
// then has the same quotient, and so does everything that is computed or gathered from it.
#include <algorithm>
#include <optional>
#include <set>

#include "ir/tiles.h"
#include "passes/rewrite.h"
#include "passes/tile/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// A larger kernel takes too long to compile twice.
constexpr uint32_t kMostInstructions = 1000;
/// A divisor must span this many tiles for a common quotient to be likely.
constexpr uint32_t kFewestTilesInDivisor = 4;
/// A smaller tile takes no longer to divide than a scalar does.
constexpr uint32_t kFewestElements = 32;

/// The least and the greatest element of a tile, as scalars that are known when the block starts.
struct Bounds {
  Value* low = nullptr;
  Value* high = nullptr;
  std::set<uint32_t> premises{};  ///< They hold if these do. Each is an index into the list of premises.
  bool is_from_quotient = false;

  bool is_uniform() const { return low == high; }
};

class BoundsAnalysis {
 public:
  /// The code for the bounds and the premises goes to `prologue`.
  BoundsAnalysis(Module& module, Block& prologue) : builder_(module, prologue), cloner_(module) {
    walk(module.entry().body, [&](const Inst& inst) {
      builder_.origin = inst.origin;
      if (inst.results.size() == 1) visit(inst);
    });
  }

  std::optional<Bounds> of(Value* value) const {
    return value->is_constant() ? Bounds{value, value} : bounds_[value];
  }

  Value* conjunction(const std::set<uint32_t>& premises) {
    Value* all = builder_.boolean(true);
    for (const uint32_t premise : premises) all = builder_.binary(Op::And, all, premises_[premise]);
    return all;
  }

 private:
  void visit(const Inst& inst) {
    const Value* result = inst.result();
    if (!is_tile(result) && (inst.op == Op::Input || inst.op == Op::Access || loads_uniform(inst))) {
      cloner_.copy(inst, builder_.block());
      bounds_[result] = Bounds{cloner_.values(inst.result()), cloner_.values(inst.result())};
      return;
    }
    if (!inst.is(kPure) || is_token(result) || is_float(result->scalar())) return;
    current_ = {};
    std::vector<std::optional<Bounds>> operands;
    for (Value* operand : inst.operands) {
      const std::optional<Bounds>& known = operands.emplace_back(of(operand));
      if (!known) continue;
      current_.premises.insert(known->premises.begin(), known->premises.end());
      current_.is_from_quotient |= known->is_from_quotient;
    }
    if (bound(inst, operands)) bounds_[result] = current_;
  }

  static bool loads_uniform(const Inst& inst) {
    const std::optional<ParameterPlace> place = parameter_read_by(inst);
    return place && place->buffer->is_invariant();
  }

  /// Sets the ends of `current_`, or returns false.
  bool bound(const Inst& inst, const std::vector<std::optional<Bounds>>& operands) {
    const Type* type = inst.result()->type;
    const auto is = [&](size_t i, bool truth) {
      return operands[i] && operands[i]->is_uniform() && is_constant(operands[i]->low, truth);
    };
    if (inst.op == Op::And && type->scalar == Scalar::Bool && (is(0, false) || is(1, false)))
      return set(builder_.boolean(false));
    if (inst.op == Op::Select && is(2, true) && operands[1]) return set(operands[1]->low, operands[1]->high);

    std::vector<Bounds> known;
    for (const std::optional<Bounds>& operand : operands) {
      if (!operand) return false;
      known.push_back(*operand);
    }
    if (inst.op == Op::Iota)
      return bits_in(type->scalar) >= 32 &&
             set(number(type->scalar, 0), number(type->scalar, type->scalars - 1));
    if (inst.op == Op::Broadcast || inst.op == Op::Reshape || inst.op == Op::Permute)
      return set(known[0].low, known[0].high);
    if (inst.is(kTile) || repacks(inst) || (!is_tile(inst.result()) && !type->is_scalar())) return false;
    if (std::ranges::all_of(known, &Bounds::is_uniform)) return set(at_end(inst, known, &Bounds::low));
    return bound_varying(inst, known);
  }

  bool bound_varying(const Inst& inst, const std::vector<Bounds>& operands) {
    const Bounds& left = operands[0];
    const Bounds& right = operands.back();
    const Scalar scalar = inst.operands[0]->scalar();
    const auto between_ends = [&] {
      set(at_end(inst, operands, &Bounds::low), at_end(inst, operands, &Bounds::high));
      suppose(Op::Le, current_.low, current_.high);  // Otherwise it has wrapped around.
      return true;
    };
    if (inst.op == Op::Bitcast || (inst.op == Op::Add && left.is_uniform())) return between_ends();
    if (inst.op == Op::Convert) {
      const Scalar to = inst.result()->scalar();
      return is_integer(to) && bits_in(to) >= bits_in(scalar) && between_ends();
    }
    if (operands.size() != 2 || !right.is_uniform()) return false;

    Value* zero = number(scalar, 0);
    switch (inst.op) {
      case Op::Add:
      case Op::Sub: return between_ends();
      case Op::Div: return suppose_one_quotient(inst, left, right.low) && set(current_.low);
      case Op::Rem: return suppose_one_quotient(inst, left, right.low) && between_ends();
      case Op::Xor:  // Rounding a quotient down compares the signs in this way.
        suppose(Op::Le, zero, left.low);
        suppose(Op::Le, zero, right.low);
        return set(zero, number(scalar, static_cast<Bits>(highest_integer(scalar))));
      case Op::Lt:  // An index is seldom negative, and is usually within its limit.
        if (is_constant(right.low, 0)) {
          suppose(Op::Le, zero, left.low);
          return set(builder_.boolean(false));
        }
        if (current_.is_from_quotient) return false;
        suppose(Op::Lt, left.high, right.low);
        return set(builder_.boolean(true));
      default: return false;
    }
  }

  /// Leaves the quotient in `current_.low`.
  bool suppose_one_quotient(const Inst& inst, const Bounds& dividend, Value* divisor) {
    const uint64_t elements = inst.result()->type->scalars;
    if (elements < kFewestElements ||
        (divisor->is_constant() && divisor->bits() < kFewestTilesInDivisor * elements))
      return false;
    current_.low = builder_.binary(Op::Div, dividend.low, divisor);
    current_.is_from_quotient = true;
    suppose(Op::Lt, number(divisor->scalar(), 0), divisor);
    suppose(Op::Le, number(divisor->scalar(), 0), dividend.low);
    suppose(Op::Lt, builder_.binary(Op::Sub, dividend.high, builder_.binary(Op::Mul, current_.low, divisor)),
            divisor);
    return true;
  }

  /// The instruction's result for one end of each operand.
  Value* at_end(const Inst& inst, const std::vector<Bounds>& operands, Value* Bounds::* end) {
    Values scalars;
    for (const Bounds& operand : operands) scalars.push_back(operand.*end);
    return builder_.emit(inst.op, scalar_type(inst.result()->scalar()), std::move(scalars));
  }

  void suppose(Op comparison, Value* left, Value* right) {
    current_.premises.insert(static_cast<uint32_t>(premises_.size()));
    premises_.push_back(builder_.binary(comparison, left, right));
  }

  bool set(Value* low, Value* high = nullptr) {
    current_.low = low;
    current_.high = high ? high : low;
    return true;
  }

  Value* number(Scalar scalar, Bits bits) const { return builder_.module().constant(scalar, bits); }

  Builder builder_;
  Cloner cloner_;
  SideTable<Value, std::optional<Bounds>> bounds_;
  Values premises_;
  Bounds current_;
};

/// The two versions may not share their workgroup memory, of which each needs less than all its tiles.
bool has_room_for_two_versions(const Module& module, const TileTarget& target) {
  uint64_t bytes = 0;
  walk(module.entry().body, [&](const Inst& inst) {
    for (const Value* result : inst.results) {
      if (is_tile(result)) bytes += uint64_t{result->type->scalars} * size_of(in_memory(result->scalar()));
    }
  });
  return 2 * bytes <= target.most_shared_bytes && size_of(module.entry().body) <= kMostInstructions;
}

}  // namespace

void speculate_on_quotients(Module& module, const TileTarget& target) {
  if (!has_room_for_two_versions(module, target)) return;
  Block& body = module.entry().body;
  Block versioned;
  BoundsAnalysis analysis(module, versioned);
  const auto uniform_tile = [&](const Inst& inst) -> std::optional<Bounds> {
    if (inst.results.size() != 1 || !is_tile(inst.result())) return std::nullopt;
    const std::optional<Bounds> bounds = analysis.of(inst.result());
    return bounds && bounds->is_uniform() ? bounds : std::nullopt;
  };
  std::set<uint32_t> premises;
  walk(body, [&](const Inst& inst) {
    const std::optional<Bounds> bounds = uniform_tile(inst);
    if (bounds && bounds->is_from_quotient) premises.insert(bounds->premises.begin(), bounds->premises.end());
  });
  if (premises.empty()) return;

  Builder builder(module, versioned);
  builder.origin = body.insts.front()->origin;
  Inst* choice = builder.if_(analysis.conjunction(premises));
  builder.in(choice->blocks[1]).exit(choice);
  Cloner general(module);
  for (const Inst* inst : body.insts) general.copy(*inst, versioned);

  replace_all(module, [&](const Inst& inst, Builder& at) -> std::optional<Value*> {
    const std::optional<Bounds> bounds = uniform_tile(inst);
    if (!bounds || !std::ranges::includes(premises, bounds->premises)) return std::nullopt;
    return at.emit(Op::Broadcast, inst.result()->type, {bounds->low});
  });
  choice->blocks[0] = std::exchange(body, std::move(versioned));
}

}  // namespace lanework::passes

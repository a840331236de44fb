// A workgroup array of `count` scalars is seen as rows of `stride`, and stored by columns: scalar `i` moves
// to `i % stride * (count / stride) + i / stride`.
#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "passes/affine.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/reach.h"
#include "passes/cpu/shapes.h"
#include "passes/emitter.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kLongestStride = 64;
constexpr double kUnknownTrips = 8;
constexpr double kWorthwhile = 0.7;

struct Use {
  const Inst* access;
  double frequency;
};

uint32_t scalar_size(const Inst& access) { return scalars_of(access)[0]->type->size; }

class Chooser {
 public:
  Chooser(const Module& module, uint32_t lanes)
      : module_(module), lanes_(lanes), shapes_(Shapes::of_gang(module, lanes)), ranges_(module) {
    survey(module.entry().body, 1, module.invocations());
  }

  /// Returns 1 if the variable is best left as it is.
  uint32_t stride_for(const Variable* variable) {
    const std::vector<Use>& uses = uses_[variable];
    const auto is_plain = [&](const Use& use) {
      const Inst& access = *use.access;
      return (access.op == Op::Read || access.op == Op::Write) && scalars_of(access).size() == 1 &&
             access.place.scale == scalar_size(access) && scalar_size(access) == scalar_size(*uses[0].access);
    };
    if (!std::ranges::all_of(uses, is_plain)) return 1;
    std::set<int64_t> strides;
    for (const Use& use : uses) {
      const Pattern* pattern = shapes_.of(use.access->operands[0]).pattern;
      if (pattern && pattern->lanes[1].leader == 0) strides.insert(pattern->lanes[1].offset);
    }
    uint32_t best = 1;
    double least = kWorthwhile * cost_of(uses, 1);
    for (uint32_t stride = 2; stride <= kLongestStride; stride *= 2) {
      if (!strides.contains(stride) || variable->type->size / scalar_size(*uses[0].access) % stride != 0)
        continue;
      if (const double cost = cost_of(uses, stride); cost < least)
        std::tie(best, least) = std::pair(stride, cost);
    }
    return best;
  }

 private:
  void survey(const Block& block, double trips, uint32_t invocations) {
    for (const Inst* inst : block.insts) {
      ranges_.visit(*inst);
      if (is_access(*inst))
        uses_[inst->place.variable].push_back({inst, trips * std::max(invocations, lanes_)});
      const uint32_t inside =
          std::min(invocations, inst->op == Op::If ? reach_of(module_, *inst).fixed : invocations);
      for (const Block& inner : inst->blocks)
        survey(inner, inst->op == Op::Loop ? trips * trips_of(*inst) : trips, inside);
    }
  }

  double trips_of(const Inst& loop) const {
    for (const Counter& counter : counters_of(loop)) {
      const ValueRange limit = ranges_.of(counter.limit);
      const ValueRange step = ranges_.of(counter.variable.step);
      if (limit.is_constant() && step.is_constant() && step.low > 0)
        return std::max(static_cast<double>(limit.low) / static_cast<double>(step.low), 1.0);
    }
    return kUnknownTrips;
  }

  double cost_of(const std::vector<Use>& uses, uint32_t stride) const {
    double cost = 0;
    for (const Use& use : uses) cost += use.frequency * cost_of(*use.access, stride);
    return cost;
  }

  /// A read takes a load and a shuffle for each register's worth of memory, and a write a store for each run.
  double cost_of(const Inst& access, uint32_t stride) const {
    const Value* index = access.operands[0];
    const Pattern* pattern = shapes_.of(index).pattern;
    const double lane_by_lane = 2.0 * lanes_;
    if (!pattern) return lane_by_lane;
    std::set<std::tuple<uint8_t, int64_t, int64_t>> places;  // The class, the column and the row.
    for (const auto [leader, offset] : pattern->lanes) {
      const ValueRange range = shapes_.range(index, leader);
      const int64_t aligned = int64_t{1} << std::min(range.known_low_bits(), 16U);
      const int64_t low = (range.ones + access.place.displacement / access.place.scale) & (aligned - 1);
      if (offset < 0 || (offset % stride != 0 && aligned < stride && low + offset >= aligned))
        return lane_by_lane;
      places.emplace(leader, (low + offset) % stride, (low + offset) / stride);
    }
    uint32_t pieces = 0;
    std::optional<std::tuple<uint8_t, int64_t, int64_t>> end;  // Of the last piece.
    for (const auto& [leader, column, row] : places) {
      const bool continues = end && std::tuple(leader, column, row) <= *end;
      pieces += continues ? 0 : 1;
      if (!continues || access.op == Op::Write)
        end = {leader, column, row + (access.op == Op::Write ? 1 : lanes_ - 1)};
    }
    return pieces == 1 ? 1 : 2.0 * pieces;
  }

  const Module& module_;
  uint32_t lanes_;
  const Shapes shapes_;
  RangeAnalysis ranges_;
  SideTable<Variable, std::vector<Use>> uses_;
};

/// Constants go to the displacement where they can, so that neighbouring accesses still share an index.
void transpose(Inst& access, uint32_t stride, RangeAnalysis& ranges, Builder& builder) {
  Place& place = access.place;
  const auto rows = static_cast<int64_t>(place.variable->type->size / place.scale / stride);
  Emitter emit(builder);
  Value* index = access.operands[0];
  int64_t constant = place.displacement / place.scale;
  const size_t first_new = builder.block().insts.size();
  const Offset offset = split_off_constant(index, builder);
  for (const Inst* added : std::span(builder.block().insts).subspan(first_new)) ranges.define(*added);
  if (offset.addend > 0 && ranges.of(offset.root).is_within(0, INT32_MAX)) {
    index = offset.root;
    constant += offset.addend;
  }
  const bool may_carry =
      static_cast<int64_t>(~ranges.of(index).zeros & (stride - 1)) + constant % stride >= stride;
  const int64_t kept = may_carry ? constant % stride : 0;
  const Number sum = emit(index).as(Scalar::U32) + static_cast<double>(kept);
  access.operands[0] =
      Emitter::value((sum & (stride - 1)) * static_cast<double>(rows) + (sum >> std::countr_zero(stride)));
  place.displacement = ((constant - kept) % stride * rows + constant / stride) * place.scale;
}

}  // namespace

bool transpose_arrays(Module& module, uint32_t lanes) {
  if (bytes_in(module, Space::Workgroup) == 0 || module.invocations() < lanes) return false;
  Chooser chooser(module, lanes);
  std::map<const Variable*, uint32_t> strides;
  for (const Variable* variable : module.variables) {
    const uint32_t stride = variable->space == Space::Workgroup ? chooser.stride_for(variable) : 1;
    if (stride != 1) strides[variable] = stride;
  }
  if (strides.empty()) return false;
  RangeAnalysis ranges(module);
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    ranges.visit(inst);
    if (is_access(inst) && strides.contains(inst.place.variable))
      transpose(inst, strides[inst.place.variable], ranges, builder);
    keep(inst, builder);
  });
  return true;
}

}  // namespace lanework::passes

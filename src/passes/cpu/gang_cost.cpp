#include "passes/cpu/gang_cost.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "passes/affine.h"
#include "passes/cpu/shapes.h"
#include "passes/loops.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// Costs in cycles, on a recent core.
constexpr double kScalarOperation = 0.25;
constexpr double kVectorOperation = 0.4;
constexpr double kVectorDivision = 4;
constexpr double kLaneOfGather = 1.1;
constexpr double kCheck = 1;
constexpr double kMaskedBranch = 3;
constexpr double kMispredictedBranch = 6;
/// The out-of-order window, in cycles of work. It lets one gang's dependency chain overlap with the next
/// one's.
constexpr double kWindow = 32;
constexpr double kTrips = 24;
/// The assumed number of invocations between two failures of a pattern's guard.
constexpr double kGuessedRun = 512;

/// The instructions, for each register, that divide a vector where a guard fails. Their blocks make them
/// dear.
constexpr double kSizeOfDivision = 60;

double latency_of(const Inst& inst) {
  if (inst.op == Op::Div || inst.op == Op::Rem || inst.op == Op::Sqrt) return 12;
  if (inst.op == Op::Read) return 6;
  if (inst.op == Op::Select) return 1;
  return inst.is(kPrimitive) && (is_float(inst.result()->scalar()) || inst.op == Op::Mul) ? 4 : 1;
}

/// The cost of one execution of a loop's body, or of the whole kernel.
struct Stretch {
  double work = 0;     ///< The throughput cost, ignoring latency.
  double loops = 0;    ///< The total cost of its inner loops.
  double longest = 0;  ///< The latency of the critical path.
  uint32_t live = 0;   ///< The number of live varying values that it defines.
};

class Estimator {
 public:
  Estimator(const Module& module, uint32_t lanes, const VectorUnit& unit)
      : module_(module),
        shapes_(Shapes::of_gang(module, lanes)),
        across_workgroup_(Shapes::of_workgroup(module)),
        nest_(module),
        uses_left_(count_uses(module)),
        unit_(unit),
        lanes_(lanes),
        registers_(std::max(1U, lanes / unit.lanes)) {}

  GangCost run() {
    Stretch whole{.work = 2};
    visit(module_.entry().body, whole);
    const double gangs = std::ceil(static_cast<double>(module_.invocations()) / lanes_);
    return {time_of(whole) * gangs / module_.invocations(), size_};
  }

 private:
  static double time_of(const Stretch& stretch) {
    return stretch.loops + std::max(stretch.work, stretch.longest * stretch.work / (stretch.work + kWindow));
  }

  bool is_vector(const Value* value) const {
    const Shape shape = shapes_.of(value);
    return shape.is_varying();
  }

  void visit(const Block& block, Stretch& stretch) {
    for (const Inst* inst : block.insts) {
      if (inst->op == Op::Loop) {
        visit_loop(*inst, stretch);
      } else {
        for (const Block& inner : inst->blocks) visit(inner, stretch);
        stretch.work += work_of(*inst) * (is_vector_work(*inst) ? 1 + share_spilled(stretch) : 1);
      }
      size_ += is_vector_work(*inst) ? registers_ * (inst->place.variable ? 4 : 1) : 0.5;
      if (shapes_.guess(*inst) == Guess::SameQuotient) size_ += registers_ * kSizeOfDivision;
      follow_chains(*inst, stretch);
      for (const Value* operand : inst->operands) {
        const bool is_own = !operand->is_constant() && nest_.depth_of(operand) == nest_.depth_of(*inst);
        if (--uses_left_[operand] == 0 && is_own && is_vector(operand) && stretch.live > 0) --stretch.live;
      }
      stretch.live += std::ranges::count_if(
          inst->results, [&](const Value* result) { return is_vector(result) && uses_left_[result] != 0; });
    }
  }

  void visit_loop(const Inst& loop, Stretch& outer) {
    const Block& body = loop.blocks[0];
    Stretch trip{.work = 1};
    for (const Value* parameter : body.parameters) {
      trip.live += is_vector(parameter) ? 1 : 0;
      if (!as_induction_variable(parameter)) chains_[parameter].carried = 0;
    }
    visit(body, trip);
    double round = 0;
    for (const Value* next : body.terminator()->operands) round = std::max(round, chains_[next].carried);
    // If the trip count depends on data, a gang runs until its slowest lane is done.
    const double waste = has_data_exit(loop) ? 1 + 0.15 * std::log2(lanes_) : 1;
    outer.loops += kTrips * waste * std::max(time_of(trip), round);
  }

  bool has_data_exit(const Inst& loop) const {
    bool found = false;
    walk(loop.blocks[0], [&](const Inst& inst) {
      found |= inst.op == Op::If && is_vector(inst.operands[0]) && shapes_.leaks(inst);
    });
    return found;
  }

  void follow_chains(const Inst& inst, Stretch& stretch) {
    Chain chain;
    for (const Value* operand : inst.operands) {
      if (operand->is_constant() || nest_.depth_of(operand) != nest_.depth_of(inst)) continue;
      chain = {std::max(chain.length, chains_[operand].length),
               std::max(chain.carried, chains_[operand].carried)};
    }
    const double latency = is_vector_work(inst) || lanes_ == 1 ? latency_of(inst) : 0;
    for (const Value* result : inst.op == Op::Exit ? inst.target->results : inst.results) {
      Chain& known = chains_[result];
      known = {std::max(known.length, chain.length + latency),
               std::max(known.carried, chain.carried + latency)};
      stretch.longest = std::max(stretch.longest, known.length);
    }
  }

  bool is_vector_work(const Inst& inst) const {
    if (lanes_ == 1 || inst.is(kConstruct)) return false;
    return std::ranges::any_of(inst.results, [&](const Value* result) { return is_vector(result); }) ||
           (inst.op == Op::Write && !shapes_.is_uniform(inst.operands[0]));
  }

  double share_spilled(const Stretch& stretch) const {
    return std::max(
        0.0, 1 - (unit_.registers - 2.0) / std::max(1.0, static_cast<double>(stretch.live * registers_)));
  }

  double work_of(const Inst& inst) {
    if (inst.op == Op::If) return work_of_branch(inst);
    if (is_access(inst)) return work_of_access(inst);
    if (inst.results.empty()) return 0;
    const bool divides = inst.op == Op::Div || inst.op == Op::Rem || inst.op == Op::Sqrt;
    const Shape shape = shapes_.of(inst.result());
    if (shape.is_varying())
      return registers_ * inst.result()->type->words * (divides ? kVectorDivision : kVectorOperation);
    const double each = divides                             ? kVectorDivision
                        : is_float(inst.result()->scalar()) ? kVectorOperation
                                                            : kScalarOperation;
    return static_cast<double>(shape.pattern->leaders().size()) *
           (each + (shapes_.guess(inst) != Guess::None ? kCheck : 0));
  }

  double work_of_branch(const Inst& inst) const {
    const Value* condition = inst.operands[0];
    if (lanes_ == 1 && !across_workgroup_.is_uniform(condition) && !fallthrough_outcome(inst))
      return kMispredictedBranch;
    if (!shapes_.diverges(inst)) return kScalarOperation;
    return kMaskedBranch + registers_ * kVectorOperation *
                               static_cast<double>((is_vector(condition) ? 2 : 0) + 2 * inst.results.size());
  }

  double work_of_access(const Inst& inst) {
    const Value* index = inst.operands[0];
    const Shape shape = shapes_.of(index);
    const auto scalars = static_cast<double>(std::max(inst.results.size(), inst.operands.size() - 2));
    const double check = inst.operands[1]->is_constant() ? 0 : kCheck;
    if (shapes_.is_uniform(index) && inst.place.variable->space != Space::Function)
      return scalars * kVectorOperation + check / 2;
    if (shapes_.is_uniform(index)) return registers_ * kVectorOperation + check / 2;
    const double as_gather = lanes_ * kLaneOfGather * (scalars > 1 ? 1.5 : 1);
    if (inst.is(kAtomic)) return 2 * as_gather;

    double work = shape.is_varying() ? as_gather + check * registers_
                                     : work_of_pattern(*shape.pattern, inst, scalars) + check;
    if (are_lanes_apart(shapes_, inst, 8) && scalars == 1 &&
        neighbours_[{inst.place.variable, as_offset(inst.operands[0]).root}]++ % 4 != 0)
      work *= 0.25;  // `vectorize_accesses` will merge it with its neighbours.
    return work + (shape.guarded ? kCheck + 3 * as_gather * lanes_ / kGuessedRun : 0);
  }

  /// The cost of a patterned access. Each register's worth of lanes is costed as a unit, and registers with
  /// identical addresses count once.
  double work_of_pattern(const Pattern& pattern, const Inst& access, double scalars) const {
    const uint32_t width = std::min(lanes_, unit_.lanes);
    const double bytes = scalars * static_cast<double>(scalars_of(access)[0]->type->size);
    std::set<std::vector<Pattern::Lane>> parts;
    for (auto first = pattern.lanes.begin(); first != pattern.lanes.end(); first += width)
      parts.emplace(first, first + width);
    double work = 0;
    for (const std::vector<Pattern::Lane>& part : parts) {
      std::set<std::pair<uint8_t, int64_t>> pieces;
      bool is_plain = true;
      for (uint32_t lane = 0; lane < width; ++lane) {
        const int64_t offset = (int64_t{part[lane].offset} - part[0].offset) * access.place.scale;
        pieces.emplace(part[lane].leader, offset / (4 * width));
        is_plain &= part[lane].leader == part[0].leader &&
                    (offset == 0 || (scalars == 1 && static_cast<double>(offset) == lane * bytes));
      }
      work += is_plain ? scalars * kVectorOperation
                       : static_cast<double>(pieces.size()) * kLaneOfGather + scalars * kVectorOperation;
    }
    return work;
  }

  /// The latency until a value is ready, measured from the start of its Stretch (`length`) and from the
  /// loop-carried values (`carried`).
  struct Chain {
    double length = 0;
    double carried = -1e9;
  };

  const Module& module_;
  Shapes shapes_;
  Shapes across_workgroup_;
  LoopNest nest_;
  SideTable<Value, uint32_t> uses_left_;
  SideTable<Value, Chain> chains_;
  std::map<std::pair<const Variable*, const Value*>, uint32_t> neighbours_;
  const VectorUnit& unit_;
  uint32_t lanes_;
  uint32_t registers_;
  double size_ = 0;
};

}  // namespace

GangCost estimate(const Module& module, uint32_t lanes, const VectorUnit& unit) {
  return Estimator(module, lanes, unit).run();
}

}  // namespace lanework::passes

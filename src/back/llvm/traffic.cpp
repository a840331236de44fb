#include "back/llvm/traffic.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <tuple>

#include "passes/affine.h"
#include "passes/flattener.h"
#include "passes/loops.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::llvm {

using ir::Inst;
using ir::Op;
using ir::Value;
using passes::Stride;

namespace {

// Roughly how many bytes must be in flight to saturate one core's memory bandwidth.
constexpr double kBytesInFlight = 4096;
constexpr double kBytesAheadInARow = 1024;
constexpr double kMostTripsAhead = 8;

/// Strips constant terms, constant right shifts and AssumeRange from an index. Neighbouring accesses share
/// what remains.
const Value* root_of(Value* index) {
  Value* root = passes::as_offset(index).root;
  while (root->made_by(Op::AssumeRange) || (root->made_by(Op::Shr) && root->def->operands[1]->is_constant()))
    root = passes::as_offset(root->def->operands[0]).root;
  return root;
}

}  // namespace

class Traffic::Planner {
 public:
  Planner(const passes::CpuVersion& version, const passes::Shapes& shapes, Traffic& traffic)
      : module_(version.module),
        plan_(version.plan),
        shapes_(shapes),
        traffic_(traffic),
        strides_(strides_of(shapes)),
        downwards_(strides_of(shapes, 1)),
        nest_(module_),
        is_short_(passes::find_short_loops(module_)),

        holds_barrier_(passes::find_barriers(module_.entry().body)) {
    ir::walk(module_.entry().body, [&](const Inst& inst) {
      if (inst.op == Op::Loop) find_walks(inst);
      for (const ir::Block& block : inst.blocks) {
        for (const Inst* inner : block.insts) parents_[inner] = {&inst, &block};
      }
      has_rows_ |= inst.op == Op::Input && inst.input == ir::Input::WorkgroupId && inst.axis == 1;
      if (!inst.place.variable || !inst.place.variable->is_buffer() || inst.op == Op::ArrayLength) return;
      traffic.is_read_[inst.place.variable] |= inst.op != Op::Write || inst.place.variable->alias;
      if (!shapes.is_uniform(inst.operands[0]) && !inst.is(ir::kAtomic)) accesses_.push_back(&inst);
    });
  }

  void run() {
    const bool shares_memory = std::ranges::any_of(module_.variables, [](const ir::Variable* variable) {
      return variable->space == ir::Space::Workgroup;
    });
    const bool is_a_row = module_.invocations() == module_.workgroup_size[0];
    traffic_.goes_by_rows_ =
        !is_a_row && !plan_.is_cut && !shares_memory && !plan_.runs_along_y && !passes::may_wait(module_) &&
        std::ranges::all_of(accesses_, [&](const Inst* access) { return follows_row(*access); });
    traffic_.is_sequential_ = is_a_row || traffic_.goes_by_rows_;
    for (const Inst* access : accesses_) {
      if (is_first_in_its_line(*access)) traffic_.lookaheads_[access] = lookahead(*access);
    }
    leave_prefetching_to_last_pass();
    if (!passes::may_wait(module_)) find_strips();
  }

 private:
  static double bytes_per_lane(const Inst& access) {
    const auto scalars = passes::scalars_of(access);
    return static_cast<double>(scalars[0]->type->size * scalars.size());
  }

  /// Whether the next workgroup along x continues the row that this one accesses.
  bool follows_row(const Inst& access) {
    const std::optional<Stride> stride = strides_.across(access.operands[0]);
    return stride && stride->is_known() && !stride->is_zero() && !shapes_.of(access.operands[0]).is_varying();
  }

  /// Finds the loop's uniform reads at `invariant + induction variable`. The sum cannot wrap: the induction
  /// variable has a small start and step, and the index is in bounds in every iteration.
  void find_walks(const Inst& loop) {
    const auto is_small = [](const Value* value) { return value->is_constant() && value->bits() < 1 << 16; };
    for (const Inst* inst : loop.blocks[0].insts) {
      if (inst->op != Op::Read || !inst->operands[1]->is_constant() || inst->place.scale < 4) continue;
      const Inst* sum = passes::without_casts(inst->operands[0])->made_by(Op::Add);
      if (!sum || sum->operands[0]->def != &loop || nest_.is_inside(sum->operands[1], loop)) continue;
      const auto counter = passes::as_induction_variable(sum->operands[0]);
      if (!counter || counter->op != Op::Add || !is_small(counter->step) || !is_small(counter->first))
        continue;
      const Walk walk{sum->operands[1], counter->parameter};
      if (shapes_.is_uniform(walk.start) && shapes_.is_uniform(walk.counter)) traffic_.walks_[inst] = walk;
    }
  }

  /// Whether two instructions stand on opposite sides of a branch.
  bool are_alternatives(const Inst& a, const Inst& b) const {
    for (Parent x = parents_[&a]; x.first; x = parents_[x.first]) {
      for (Parent y = parents_[&b]; y.first; y = parents_[y.first]) {
        if (x.first == y.first) return x.second != y.second;
      }
    }
    return false;
  }

  /// If several loops read the same row, only the last prefetches the next row. That loop usually writes too,
  /// so reads and writes overlap.
  void leave_prefetching_to_last_pass() {
    std::map<const ir::Variable*, const Inst*> last_reads;
    for (const Inst* access : accesses_ | std::views::reverse) {
      const Inst* loop = nest_.loop_of(*access);
      if (access->op != Op::Read || !loop || !is_for_next_workgroup_[access]) continue;
      const Inst*& last = last_reads.try_emplace(access->place.variable, access).first->second;
      if (are_alternatives(*access, *last)) last = access;
      if (nest_.loop_of(*last) != loop) traffic_.lookaheads_[access].reset();
    }
  }

  /// Whether the index is independent of the workgroup's y, so earlier rows have already read the same data.
  bool is_shared_by_rows(const Inst& access) {
    const std::optional<Stride> below = downwards_.across(access.operands[0]);
    return below && below->is_zero();
  }

  /// Whether an enclosing loop advances the index by a run-time stride. The data beside the access is then
  /// needed only after the whole loop.
  bool goes_down_a_strip(const Inst& access) {
    for (const Inst* loop = nest_.loop_of(access); loop; loop = nest_.loop_of(*loop)) {
      const std::optional<Stride> step = strides_.per_iteration(*loop, access.operands[0]);
      if (step && !step->is_known()) return true;
    }
    return false;
  }

  void find_strips() {
    for (const Inst* access : accesses_) {
      const Value* index = access->operands[0];
      const std::optional<Stride> beside = in_bytes(strides_.across(index), *access);
      if (access->op != Op::Read || !nest_.loop_of(*access) || !beside || !is_shared_by_rows(*access))
        continue;
      const double width = beside->is_known() ? std::abs(beside->constant) / plan_.merged_workgroups : 0;
      traffic_.strips_ = {access->place.variable->slot, static_cast<uint32_t>(width)};
      return;
    }
  }

  bool is_first_in_its_line(const Inst& access) {
    const auto [entry, is_new] = prefetched_.try_emplace({access.place.variable, root_of(access.operands[0])},
                                                         access.place.displacement);
    if (!is_new && std::abs(entry->second - access.place.displacement) < static_cast<int64_t>(kCacheLine))
      return false;
    entry->second = access.place.displacement;
    return true;
  }

  /// If counted loops go down the rows of a tile, and the loop around them goes from tile to tile, returns
  /// the distance to the next tile. The hardware's prefetcher cannot follow so many rows.
  std::optional<Stride> next_tile(const Inst& access) {
    const Value* index = access.operands[0];
    bool goes_down_rows = false;
    const Inst* loop = nest_.loop_of(access);
    for (; loop && is_short_[loop]; loop = nest_.loop_of(*loop)) {
      const std::optional<Stride> step = strides_.per_iteration(*loop, index);
      goes_down_rows |= step && !step->is_known();
    }
    if (!loop || !goes_down_rows || access.op != Op::Read) return std::nullopt;
    const std::optional<Stride> next = in_bytes(strides_.per_iteration(*loop, index), access);
    const auto is_inside = [&](const Value* factor) { return nest_.is_inside(factor, *loop); };
    return next && std::ranges::none_of(next->factors, is_inside) ? next : std::nullopt;
  }

  /// The step to the next workgroup that wants other data. If a whole row of them streams through the same
  /// block, by whole cache lines, that is the one below.
  std::optional<Stride> to_next_reader(const Inst& access, const Inst* loop,
                                       const std::optional<Stride>& step) {
    const std::optional<Stride> beside = strides_.across(access.operands[0]);
    const bool streams = step && step->is_known() && step->constant >= kCacheLine && !nest_.loop_of(*loop);
    return streams && has_rows_ && beside && beside->is_zero() ? downwards_.across(access.operands[0])
                                                               : beside;
  }

  std::optional<Stride> lookahead(const Inst& access) {
    if (std::optional<Stride> ahead = next_tile(access)) return ahead;

    const Inst* loop = nest_.loop_of(access);
    const std::optional<Stride> next =
        loop ? in_bytes(strides_.per_iteration(*loop, access.operands[0]), access) : std::nullopt;
    const std::optional<Stride> beside = in_bytes(to_next_reader(access, loop, next), access);
    // If a loop stays within its workgroup's own block, it is best to prefetch the next workgroup's block.
    const bool has_own_block = beside && (!beside->is_known() || beside->constant >= kBytesInFlight);
    if (next && !(has_own_block && next->is_known())) {
      if (std::optional<Stride> ahead = trips_ahead(*next, access, *loop)) return ahead;
    }
    // In a loop, a prefetch for each lane would cost as much as the access.
    if (!beside || (loop && (!has_own_block || passes::are_lanes_apart(shapes_, access, kCacheLine))))
      return std::nullopt;

    if (loop && has_rows_ && is_shared_by_rows(access)) return std::nullopt;
    if (loop && beside->is_known() && goes_down_a_strip(access)) return std::nullopt;

    is_for_next_workgroup_[&access] = true;
    Stride ahead = *beside;
    if (traffic_.is_sequential_ && ahead.is_known() && !loop) {
      ahead.constant *= std::ceil((traffic_.goes_by_rows_ ? kBytesAheadInARow : kBytesInFlight / 2) /
                                  std::abs(ahead.constant));
    } else if (!loop) {
      ahead.constant *= std::ceil(kBytesInFlight / (module_.invocations() * bytes_per_lane(access)));
    }
    return ahead;
  }

  /// Returns the prefetch distance some iterations ahead, but only if each iteration touches new cache lines
  /// far from the last: a new tile, or a step of a grid-stride loop.
  std::optional<Stride> trips_ahead(Stride next, const Inst& access, const Inst& loop) {
    const bool is_for_all = holds_barrier_[&loop] && plan_.is_cut;
    if (!is_for_all && (next.is_known() || !has_run_time_step(loop))) return std::nullopt;
    for (const Value* factor : next.factors) {
      if (nest_.is_inside(factor, loop)) return std::nullopt;
    }
    const double bytes = (is_for_all ? module_.invocations() : plan_.lanes) * bytes_per_lane(access);
    next.constant *= std::clamp(std::floor(kBytesInFlight / 2 / bytes), 1.0, kMostTripsAhead);
    return next;
  }

  bool has_run_time_step(const Inst& loop) {
    return std::ranges::any_of(loop.blocks[0].parameters, [&](const Value* parameter) {
      const std::optional<Stride> step =
          is_integer(parameter->scalar()) ? strides_.per_iteration(loop, parameter) : std::nullopt;
      return step && !step->is_known();
    });
  }

  static std::optional<Stride> in_bytes(std::optional<Stride> stride, const Inst& access) {
    if (!stride || stride->is_zero()) return std::nullopt;
    stride->constant *= access.place.scale;
    return std::abs(stride->constant) >= 1 && std::abs(stride->constant) < INT32_MAX ? stride : std::nullopt;
  }

  const ir::Module& module_;
  const passes::GangPlan& plan_;
  const passes::Shapes& shapes_;
  Traffic& traffic_;
  passes::Strides strides_;
  passes::Strides downwards_;
  passes::LoopNest nest_;
  ir::SideTable<Inst, bool> is_short_;
  ir::SideTable<Inst, bool> holds_barrier_;
  bool has_rows_ = false;  ///< Whether the kernel uses the workgroup id's y.
  ir::SideTable<Inst, bool> is_for_next_workgroup_;
  using Parent = std::pair<const Inst*, const ir::Block*>;
  ir::SideTable<Inst, Parent> parents_;
  std::vector<const Inst*> accesses_;
  std::map<std::pair<const ir::Variable*, const Value*>, int64_t> prefetched_;
};

Traffic::Traffic(const passes::CpuVersion& version, const passes::Shapes& shapes)
    : is_usual_(!version.is_fallback) {
  if (is_usual_) Planner(version, shapes, *this).run();
}

}  // namespace lanework::llvm

// The cost models that choose how to pack workgroups into thread blocks, and the thread coarsening factors.
#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/gpu/guards.h"
#include "passes/gpu/passes.h"
#include "passes/rewrite.h"
#include "passes/strides.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kSectorBytes = 32;
constexpr uint32_t kFullBlock = 256;
constexpr uint32_t kMostAlongAnAxis = 4;
constexpr double kTripsOfALoop = 16;

/// Visits each instruction with the number of loops around it.
template <typename Visit>
void walk_with_depth(const Block& block, Visit&& visit, int depth = 0) {
  for (const Inst* inst : block.insts) {
    visit(*inst, depth);
    for (const Block& inner : inst->blocks)
      walk_with_depth(inner, visit, depth + (inst->op == Op::Loop ? 1 : 0));
  }
}

double frequency(int depth) { return std::pow(kTripsOfALoop, std::min(depth, 4)); }

bool accesses_buffer(const Inst& inst) {
  return inst.place.variable && inst.place.variable->is_buffer() && inst.op != Op::ArrayLength;
}

/// Visits each buffer access with its loop depth and an estimate of its stride in bytes between adjacent
/// invocations along `axis`. The stride is capped at one sector.
template <typename Visit>
void walk_with_strides(const Module& module, uint8_t axis, Visit visit) {
  Strides strides = Strides::of_invocations(module, axis);
  const Dependence moves(
      module, [&](const Inst& inst) { return inst.op == Op::Input && strides.steps(inst) ? 1 : 0; });
  walk_with_depth(module.entry().body, [&](const Inst& inst, int depth) {
    if (!accesses_buffer(inst)) return;
    const std::optional<Stride> stride =
        moves.of(inst.operands[0]) != 0 ? strides.across(inst.operands[0]) : Stride{};
    const double bytes =
        stride && stride->is_known() ? std::abs(stride->constant) * inst.place.scale : kSectorBytes;
    visit(inst, depth, static_cast<uint64_t>(std::min<double>(std::ceil(bytes), kSectorBytes)));
  });
}

double traffic_along(const Module& module, uint8_t axis) {
  double traffic = 0;
  walk_with_strides(module, axis, [&](const Inst&, int depth, uint64_t bytes) {
    traffic += frequency(depth) * static_cast<double>(bytes);
  });
  return traffic;
}

/// Whether the kernel has uncoalesced writes. Such a kernel is limited by the merging of partial sectors, and
/// having more writes in flight makes that worse.
bool scatters_writes(const Module& module) {
  bool scatters = false;
  walk_with_strides(module, 0, [&](const Inst& inst, int, uint64_t bytes) {
    scatters |= inst.op == Op::Write && bytes == kSectorBytes;
  });
  return scatters;
}

/// A kernel's costs, broken down by which axes of the workgroup id each instruction depends on.
class CoarseningModel {
 public:
  explicit CoarseningModel(const Module& module)
      : dependence_(on_workgroup(module)), threads_(module.invocations()) {
    visit(module.entry().body, 0, 0);
    for (const Variable* variable : module.variables) {
      if (variable->space == Space::Workgroup)
        workgroup_bytes_[dependence_.of(variable) & kBoth] += static_cast<double>(variable->type->size);
      bytes_in_flight_ += strides_read_[variable];
    }
  }

  /// The estimated time per original workgroup.
  double time(Coarsening coarsening) const {
    return total(time_, coarsening) / (coarsening[0] * coarsening[1]);
  }
  double instructions(Coarsening coarsening) const { return total(size_, coarsening); }

  bool fits(Coarsening coarsening) const {
    constexpr double kMostInstructions = 6000;
    constexpr double kMostWorkgroupBytes = 32 << 10;
    constexpr double kMostCarried = 80;
    constexpr double kRegistersOfABlock = 64 << 10;
    return instructions(coarsening) <= kMostInstructions &&
           total(workgroup_bytes_, coarsening) <= kMostWorkgroupBytes &&
           total(carried_, coarsening) <= std::min(kMostCarried, kRegistersOfABlock / threads_ / 3);
  }

  /// Whether the kernel's loops have reads that depend only on x and others that depend only on y, as in a
  /// matrix product.
  bool is_outer_product() const { return reads_in_loops_[kAlongX] && reads_in_loops_[kAlongY]; }
  /// Whether the kernel has no loop, and coarsening would overlap all its buffer reads.
  bool reads_at_once() const { return reads_at_once_; }
  /// Roughly how many bytes an invocation reads that the adjacent workgroups along x do not.
  uint32_t bytes_in_flight() const { return bytes_in_flight_; }

 private:
  static constexpr Dependence::Causes kBoth = kAlongX | kAlongY;
  static constexpr double kSizeOfASubgroupOperation = 50;
  using ByCauses = std::array<double, kBoth + 1>;

  static double total(const ByCauses& amounts, Coarsening coarsening) {
    return amounts[0] + amounts[kAlongX] * coarsening[0] + amounts[kAlongY] * coarsening[1] +
           amounts[kBoth] * coarsening[0] * coarsening[1];
  }

  /// An instruction's cost in issue slots, where a simple instruction takes one.
  static double time_of(const Inst& inst) {
    if (inst.op == Op::Read || inst.op == Op::Write || inst.is(kAtomic)) return 4;
    if (inst.is(kInexact) || inst.op == Op::Div || inst.op == Op::Rem || inst.op == Op::Sqrt) return 10;
    return inst.op == Op::Exit || inst.op == Op::Bitcast ? 0 : 1;
  }

  void visit(const Block& block, Dependence::Causes control, int depth) {
    for (const Inst* inst : block.insts) {
      const Dependence::Causes causes = (dependence_.of(inst) | control) & kBoth;
      time_[causes] += frequency(depth) * time_of(*inst);
      size_[causes] += inst->is(kSubgroup) ? kSizeOfASubgroupOperation : 1;
      if (inst->op == Op::Read) reads_in_loops_[causes] |= depth > 0;
      if (inst->op == Op::Read && accesses_buffer(*inst) && (causes & kAlongX) != 0) {
        uint32_t& stride = strides_read_[inst->place.variable];
        stride = std::max(stride, std::min(inst->place.scale, kSectorBytes));
        reads_at_once_ &= control == 0;
      }
      if (inst->op == Op::Loop) visit_loop(*inst, causes);
      for (const Block& inner : inst->blocks) visit(inner, causes, depth + (inst->op == Op::Loop ? 1 : 0));
    }
  }

  void visit_loop(const Inst& loop, Dependence::Causes control) {
    reads_at_once_ = false;
    ByCauses carried{};
    for (const Value* parameter : loop.blocks[0].parameters)
      carried[dependence_.of(parameter) & kBoth & ~control] += 1;
    for (size_t i = 0; i < carried.size(); ++i) carried_[i] = std::max(carried_[i], carried[i]);
  }

  const Dependence dependence_;
  const uint32_t threads_;
  ByCauses time_{};
  ByCauses size_{};
  ByCauses carried_{};
  ByCauses workgroup_bytes_{};
  std::array<bool, kBoth + 1> reads_in_loops_{};
  SideTable<Variable, uint32_t> strides_read_;
  uint32_t bytes_in_flight_ = 0;
  bool reads_at_once_ = true;
};

/// Greedily doubles the coarsening factor on the better axis, while that saves enough redundant work.
Coarsening coarsen_to_share_work(const CoarseningModel& model) {
  // Fewer threads hide less latency. Only register tiling reliably makes up for that, so other kernels must
  // gain more.
  const double least_gain = model.is_outer_product() ? 1.1 : 1.3;
  Coarsening best{1, 1};
  for (Coarsening before{}; before != best;) {
    before = best;
    for (size_t axis = 0; axis < (model.is_outer_product() ? 2 : 1); ++axis) {
      Coarsening wider = before;
      wider[axis] *= 2;
      const double time = model.time(wider);
      if (wider[axis] <= kMostAlongAnAxis && model.fits(wider) && time * least_gain <= model.time(before) &&
          time < model.time(best)) {
        best = wider;
      }
    }
  }
  return best;
}

/// Coarsens for memory-level parallelism. A thread that reads only a few bytes is latency-bound, and leaves
/// bandwidth unused.
Coarsening coarsen_to_fill_memory(const CoarseningModel& model) {
  constexpr uint32_t kEnoughBytes = 16;
  constexpr double kMostInstructions = 1500;
  Coarsening best{1, 1};
  if (!model.reads_at_once() || model.bytes_in_flight() == 0) return best;
  while (best[0] < kMostAlongAnAxis && model.bytes_in_flight() * best[0] < kEnoughBytes) {
    const Coarsening wider{2 * best[0], 1};
    if (!model.fits(wider) || model.instructions(wider) > kMostInstructions) break;
    best = wider;
  }
  return best;
}

}  // namespace

bool may_group_workgroups(const Module& module) {
  constexpr uint32_t kLargestKernel = 6000;
  bool tells_workgroups_apart = false;
  walk(module.entry().body, [&](const Inst& inst) {
    tells_workgroups_apart |= inst.op == Op::Input && inst.input == Input::WorkgroupId;
  });
  return tells_workgroups_apart && !may_wait(module) && size_of(module.entry().body) <= kLargestKernel;
}

Packing choose_packing(const Module& module) {
  constexpr uint32_t kNarrowestRow = 8;  // A sector of f32.
  const uint32_t invocations = module.invocations();
  const uint32_t width = module.workgroup_size[0];
  if (invocations_cooperate(module)) return {};
  const bool is_upright = width < kNarrowestRow && width < invocations && std::has_single_bit(invocations);
  const uint8_t next_axis = module.workgroup_size[1] > 1 ? 1 : 2;
  if (is_upright && traffic_along(module, 0) < traffic_along(module, next_axis)) {
    const uint32_t workgroups = std::max(kWarp / width, kFullBlock / invocations);
    return {.workgroups = workgroups, .interleaves = true, .parts = invocations * workgroups / kFullBlock};
  }
  return {.workgroups = std::bit_floor(std::max(kFullBlock / invocations, 1U))};
}

Coarsening choose_coarsening(const Module& plain, const Module& packed) {
  if (bytes_in(packed, Space::Function) != 0) return {1, 1};
  Module stripped = copy_of(packed);
  strip_guards(stripped);
  const CoarseningModel model(stripped);
  if (model.is_outer_product()) return coarsen_to_share_work(model);
  return scatters_writes(plain) ? Coarsening{1, 1}
                                : std::max(coarsen_to_share_work(model), coarsen_to_fill_memory(model));
}

}  // namespace lanework::passes

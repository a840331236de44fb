// A *region* of the staging memory is live from a barrier before its Reserve to the last statement that may
// read it. That barrier ends the reads of whatever had its memory before. Another stands between a region's
// writes and its first read.
#include <algorithm>
#include <set>

#include "passes/rewrite.h"
#include "passes/tile/fusion.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Instructions are numbered in the order of the text, from 1.
struct Region {
  const Inst* reserve = nullptr;
  uint32_t first = 0;
  uint32_t last = 0;
  uint64_t offset = 0;

  uint64_t bytes() const { return reserve->operands[0]->bits(); }
  uint64_t end() const { return offset + bytes(); }
};

class Allocator {
 public:
  explicit Allocator(Module& module) : module_(module) {}

  void run() {
    visit(module_.entry().body);
    if (regions_.empty()) return;
    const uint64_t bytes = place_regions();
    module_.add_variable({.name = "staging",
                          .space = Space::Workgroup,
                          .type = module_.types.array(scalar_type(Scalar::U32),
                                                      std::min<uint64_t>(bytes / kWordBytes, 1 << 28)),
                          .needs_zeroing = false,
                          .span = regions_[0].reserve->origin.span,
                          .is_staging = true});
    replace_all(module_, [&](const Inst& inst, Builder& builder) -> std::optional<Value*> {
      if (inst.op != Op::Reserve) return std::nullopt;
      return builder.u32(std::ranges::find(regions_, &inst, &Region::reserve)->offset);
    });
  }

 private:
  using Regions = std::set<size_t>;

  Regions regions_of_operands(const Inst& inst) const {
    Regions all;
    for (const Value* operand : inst.operands)
      all.insert(regions_of_[operand].begin(), regions_of_[operand].end());
    return all;
  }

  /// Whether the instruction may read one of the regions. A staged tile and its first few rearrangements are
  /// read only by their consumers.
  bool may_read(const Inst& inst, const Regions& regions) const {
    constexpr int kMostRearrangements = 8;
    const Inst* source = &inst;
    for (int i = 0; i < kMostRearrangements && moves_elements(source->op) && is_fusible(*source) &&
                    source->operands[0]->def;
         ++i)
      source = source->operands[0]->def;
    if (source->op == Op::StagedTile) return false;
    bool reads = false;
    const auto visit = [&](const Inst& user) {
      for (const size_t region : regions_of_operands(user)) reads |= regions.contains(region);
    };
    visit(inst);
    for (const Block& block : inst.blocks) walk(block, visit);
    return reads;
  }

  void visit(Block& block) {
    uint32_t last_barrier = 0;  // It is forgotten at a loop, whose regions should be free again after it.
    Regions written;
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      const bool is_written_now = !written.empty() && may_read(inst, written);
      if (is_written_now) builder.append(Op::StagingFence);
      if (is_written_now || (inst.op == Op::Reserve && last_barrier == 0)) {
        builder.append(Op::WorkgroupBarrier);
        last_barrier = ++position_;
      }
      if (is_written_now) written.clear();
      keep(inst, builder);

      const uint32_t start = ++position_;
      if (inst.op == Op::WorkgroupBarrier) last_barrier = start;
      Regions used = regions_of_operands(inst);
      if (inst.op == Op::Reserve) {
        used = {regions_.size()};
        regions_.push_back({&inst, last_barrier});
      }
      if (inst.op == Op::StageTile && !inst.is_async) written.insert(*regions_of_[inst.operands[0]].begin());
      const bool is_lazy =
          inst.op == Op::Mma ? inst.is_async : inst.op == Op::Reserve || inst.is(kPure) || is_fusible(inst);
      if (is_lazy) regions_of_[inst.result()] = used;
      for (Block& inner : inst.blocks) visit(inner);
      for (const size_t region : used) regions_[region].last = position_;
      if (inst.op != Op::Loop) return;
      last_barrier = 0;
      for (Region& region : regions_) {
        if (region.first < start && region.last > start) region.last = position_;
      }
    });
  }

  /// First fit, from the largest. Returns the size of them all.
  uint64_t place_regions() {
    std::ranges::stable_sort(regions_, std::greater(), &Region::bytes);
    uint64_t bytes = 0;
    for (auto region = regions_.begin(); region != regions_.end(); ++region) {
      const auto collides = [&](const Region& other) {
        return other.first <= region->last && region->first <= other.last && other.offset < region->end() &&
               region->offset < other.end();
      };
      for (auto other = regions_.begin();
           (other = std::find_if(regions_.begin(), region, collides)) != region;)
        region->offset = other->end();
      bytes = std::max(bytes, region->end());
    }
    return bytes;
  }

  Module& module_;
  std::vector<Region> regions_;
  SideTable<Value, Regions> regions_of_;  ///< Those that using a value may access.
  uint32_t position_ = 0;
};

}  // namespace

void allocate_staging(Module& module) { Allocator(module).run(); }

}  // namespace lanework::passes

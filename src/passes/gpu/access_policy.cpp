// The GPU's policy for the load and store vectoriser.
#include <bit>

#include "passes/gpu/passes.h"
#include "passes/range_analysis.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr int64_t kWidestAccess = 16;  // bytes

class AlignedAccesses final : public AccessPolicy {
 public:
  explicit AlignedAccesses(const Module& module)
      : ranges_(module), are_buffers_aligned_((module.form & form::kUnalignedBuffers) == 0) {
    ranges_.learn(module.entry().body);
  }

  /// Neighbours' offsets differ by as much as their addresses do, unless the index wraps between them. If the
  /// scale is a power of two, it can wrap only at an aligned boundary, which no merged access crosses.
  std::optional<uint32_t> kind_of(const Neighbour& access) const override {
    if (!std::has_single_bit(access.inst->place.scale) && access.addend != 0) return std::nullopt;
    return access.scalar_size();
  }

  bool accepts(std::span<const Neighbour> members, int64_t scalars) const override {
    const Neighbour& first = members[0];
    const int64_t bytes = scalars * first.scalar_size();
    if (scalars == 3 || bytes > alignment_of(*first.inst->place.variable)) return false;
    const ValueRange root = ranges_.of(first.root);
    const uint64_t scale = first.inst->place.scale;
    const uint64_t unknown_step = scale << root.known_low_bits();
    return unknown_step % bytes == 0 &&
           (root.ones * scale + static_cast<uint64_t>(first.begin())) % bytes == 0;
  }

 private:
  int64_t alignment_of(const Variable& variable) const {
    if (variable.texture) return variable.alignment;
    return are_buffers_aligned_ || !variable.is_buffer() || variable.is_provided() ? kWidestAccess
                                                                                   : variable.alignment;
  }

  RangeAnalysis ranges_;
  bool are_buffers_aligned_;
};

}  // namespace

void pad_vectors_of_three(Module& module) {
  walk(module.entry().body, [&](Inst& inst) {
    // A vec3 is aligned like a vec4, so a member or padding follows it unless it is the whole variable.
    if (inst.op == Op::Read && inst.results.size() == 3 && !inst.place.variable->type->is(Type::Kind::Vector))
      module.add_result(&inst, inst.result()->type);
  });
}

std::unique_ptr<AccessPolicy> gpu_access_policy(const Module& module) {
  return std::make_unique<AlignedAccesses>(module);
}

}  // namespace lanework::passes

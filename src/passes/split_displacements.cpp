#include <cstdlib>

#include "passes/affine.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// An in-bounds index is far below 2^31, so it still fits in an i32 after an adjustment smaller than this.
constexpr int64_t kLargestMove = 1 << 24;

/// Checked buffer accesses are not split by default, since the check is cheaper if it tests the index itself.
/// Nor are buffer accesses with a scale below 4, since the index of an f16 may be near 2^31.
bool can_split(const Inst& inst, bool even_if_checked) {
  if (!inst.place.variable || inst.operands.empty() || inst.operands[0]->is_constant()) return false;
  return !inst.place.variable->is_buffer() ||
         ((even_if_checked || inst.operands[1]->is_constant()) && inst.place.scale >= 4);
}

}  // namespace

void split_displacements(Module& module, bool even_if_checked) {
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    if (can_split(inst, even_if_checked)) {
      Value*& index = inst.operands[0];
      if (const auto [root, move] = split_off_constant(index, builder); std::abs(move) < kLargestMove) {
        index = root;
        inst.place.displacement += move * inst.place.scale;
      }
      index = builder.convert(index, Scalar::I32);
    }
    keep(inst, builder);
  });
}

}  // namespace lanework::passes

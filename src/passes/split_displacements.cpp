#include <cstdlib>

#include "passes/affine.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// An index in bounds is far below 2^31, so moved by less than this it still fits an i32.
constexpr int64_t kLargestMove = 1 << 24;

/// A buffer's check is simpler if it is of the index itself, and the index of an f16 may be near 2^31.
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

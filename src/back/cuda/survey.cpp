#include "back/cuda/survey.h"

#include <algorithm>
#include <unordered_set>

#include "back/cuda/launch.h"
#include "passes/rewrite.h"

namespace lanework::cuda {

using ir::Op;

void Survey::Contents::add(const Contents& other) {
  subgroup |= other.subgroup;
  effect |= other.effect;
  read |= other.read;
  buffer_read |= other.buffer_read;
  floats |= other.floats;
  outermost_yield = std::min(outermost_yield, other.outermost_yield);
}

Survey::Survey(const ir::Module& module) : tensor_maps(tensor_maps_of(module)) {
  constexpr uint64_t kParameterBytes = 4000;  // A kernel may have 4 KiB in all.
  constexpr uint64_t kBytesForABuffer = 16;
  constexpr uint64_t kBytesForAMap = 256;  // With its alignment.
  uint64_t bytes = kBytesForABuffer * module.buffers().size() + kBytesForAMap * tensor_maps.size();
  for (const ir::Variable* buffer : module.buffers()) {
    written[buffer] = buffer->alias.has_value();
    const uint64_t size = copy_bytes(*buffer);
    may_be_copied[buffer] = buffer->is_invariant() && size <= kCopyBytes && buffer->slot < kMostCopiedSlots &&
                            !ir::runtime_array_of(buffer->type).type && bytes + size <= kParameterBytes;
    bytes += may_be_copied[buffer] ? size : 0;
  }
  whole = visit(module.entry().body, 0);
  std::ranges::stable_partition(variables, &ir::Variable::is_staging);
}

bool Survey::may_be_deleted(const ir::Inst& loop) const {
  const Contents& inside = contents[&loop];
  const bool has_results = inside.outermost_yield <= depth[&loop];
  // A loop with only integer arithmetic may be replaced by a closed form, even if it has results.
  return !inside.effect && !(has_results && (inside.read || inside.floats));
}

size_t Survey::most_held() const {
  if (!fullest_loop) return 0;
  std::unordered_set<const ir::Inst*> inside{fullest_loop};
  std::unordered_set<const ir::Value*> earlier;
  ir::walk(fullest_loop->blocks[0], [&](const ir::Inst& inst) { inside.insert(&inst); });
  ir::walk(fullest_loop->blocks[0], [&](const ir::Inst& inst) {
    for (const ir::Value* operand : inst.operands) {
      if (!operand->is_constant() && is_float(operand->scalar()) && !inside.contains(operand->def))
        earlier.insert(operand);
    }
  });
  return most_carried() + earlier.size();
}

Survey::Contents Survey::visit(const ir::Block& block, uint32_t block_depth) {
  Contents found;
  for (const ir::Inst* inst : block.insts) {
    for (const ir::Value* operand : inst->operands) uses[operand] = {uses[operand].count + 1, inst, &block};
    found.add(visit(*inst, block_depth));
  }
  return found;
}

Survey::Contents Survey::visit(const ir::Inst& inst, uint32_t block_depth) {
  Contents found;
  if (inst.is(ir::kConstruct)) {
    depth[&inst] = block_depth + 1;
    for (const ir::Block& block : inst.blocks) found.add(visit(block, block_depth + 1));
    if (inst.op == Op::Loop && inst.operands.size() > most_carried()) fullest_loop = &inst;
    reads_ahead |= inst.unrolling == ir::Unrolling::Unrolled && found.buffer_read;
    return contents[&inst] = found;
  }
  if (const ir::Variable* variable = inst.place.variable) {
    if (!listed_[variable]) variables.push_back(variable);
    listed_[variable] = true;
    may_be_copied[variable] &= passes::is_constant_read(inst);
    written[variable] |= inst.is(ir::kEffect);
  }
  found.subgroup = inst.is(ir::kSubgroup);
  found.effect =
      inst.is(ir::kAtomic) || inst.is(ir::kBarrier) || inst.is(ir::kTensor) || inst.op == Op::Write;
  found.read = inst.op == Op::Read;
  found.buffer_read = found.read && inst.place.variable->is_buffer();
  found.floats = !inst.results.empty() && is_float(inst.result()->scalar());
  if (inst.op == Op::Exit && !inst.operands.empty()) found.outermost_yield = depth[inst.target];
  return found;
}

}  // namespace lanework::cuda

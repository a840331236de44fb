#include "back/cuda/tensor_maps.h"

#include <algorithm>

namespace lanework::cuda {

TensorMap TensorMap::of(const ir::Inst& bulk_copy) {
  const ir::BulkTransfer copy(bulk_copy);
  return {copy.start().place.variable->slot, static_cast<uint32_t>(copy.start().place.scale), copy.shape()};
}

std::vector<TensorMap> tensor_maps_of(const ir::Module& module) {
  std::vector<TensorMap> maps;
  ir::walk(module.entry().body, [&](const ir::Inst& inst) {
    if (inst.op == ir::Op::BulkCopy && std::ranges::count(maps, TensorMap::of(inst)) == 0)
      maps.push_back(TensorMap::of(inst));
  });
  return maps;
}

}  // namespace lanework::cuda

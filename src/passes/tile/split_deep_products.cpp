#include "passes/rewrite.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {

using namespace ir;

void split_deep_products(Module& module, const TileTarget& target) {
  constexpr uint32_t kMostPieces = 16;
  replace_all(module, [&](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    // Each piece would round a narrow sum.
    if (inst.op != Op::Mma || size_of(inst.result()->scalar()) < 4) return std::nullopt;
    uint64_t bytes = 0;
    for (const size_t side : {0, 1})
      bytes += uint64_t{inst.operands[side]->type->scalars} * size_of(inst.operands[side]->scalar());
    uint32_t pieces = 1;
    while (bytes / pieces > target.most_shared_bytes / 2 &&
           pieces < std::min(kMostPieces, MmaShape(inst).depth))
      pieces *= 2;
    if (pieces == 1) return std::nullopt;

    Value* sum = inst.operands[2];
    for (uint32_t piece = 0; piece < pieces; ++piece) {
      Values operands;
      for (const size_t side : {0, 1}) {
        std::vector<uint32_t> shape = inst.operands[side]->type->shape;
        Values slice(1 + shape.size(), builder.u32(0));
        slice[0] = inst.operands[side];
        slice[shape.size() - side] = builder.u32(piece);
        shape[shape.size() - 1 - side] /= pieces;
        operands.push_back(builder.emit(Op::Slice, tile_type(inst.operands[side]->scalar(), shape), slice));
      }
      operands.push_back(sum);
      sum = builder.emit(Op::Mma, sum->type, std::move(operands));
    }
    return sum;
  });
}

}  // namespace lanework::passes

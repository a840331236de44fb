#include "ir/tensor_cores.h"

#include <algorithm>

namespace lanework::ir {

std::string_view flaw_in_tensor_operation(const Inst& inst) {
  const size_t operands = inst.operands.size();
  const size_t results = inst.results.size();
  const auto are_constant = [&](std::initializer_list<size_t> positions) {
    return std::ranges::all_of(positions, [&](size_t i) { return inst.operands[i]->is_constant(); });
  };
  const auto is_group_product = [&] {
    const GroupProduct product(inst);
    const size_t fixed = GroupProduct::kFixedOperands;
    const size_t words = product.matrix(0).row_bytes == 0 ? GroupProduct::kWordsInAStep * product.steps() : 0;
    return product.matrix(1).row_bytes != 0 &&
           (operands == fixed + words || operands == fixed + words + results);
  };
  const auto is_sound = [&] {
    switch (inst.op) {
      case Op::CopyAsync: return operands == 5 && results == 0 && are_constant({4});
      case Op::AwaitCopies: return operands == 1 && results == 0 && are_constant({0});
      case Op::OpenRing:
      case Op::CloseRing: return operands == 2 && results == 0 && are_constant({1});
      case Op::ReleaseStage:
      case Op::CommitStage: return operands == 1 && results == 0;
      case Op::ClaimStage:
      case Op::AwaitStage: return operands == 2 && results == 0;
      case Op::BulkCopy:
        return operands == BulkTransfer::kOperands && results == 0 &&
               inst.operands[0]->made_by(Op::StartOf) && are_constant({8, 9, 10, 11, 12});
      case Op::LoadMatrices: return operands == 2 && (results == 2 || results == 4) && are_constant({1});
      case Op::WarpMultiply: return operands == 12 && results == 4;
      case Op::GroupMultiply:
        return operands >= GroupProduct::kFixedOperands && are_constant({2, 4, 5, 6, 8, 9, 10}) &&
               is_group_product();
      case Op::AwaitProducts: return operands == 1 + results && are_constant({0});
      default: return operands == 0 && results == 0;
    }
  };
  return is_sound() ? "" : "the wrong operands or results for the tensor cores";
}

}  // namespace lanework::ir

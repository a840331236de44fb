#include "front/tile_ir/operations.h"

#include <algorithm>
#include <array>

namespace lanework::tile_ir {

const OperationInfo* find_operation(uint64_t opcode) {
  static constexpr auto kOperations = std::to_array<OperationInfo>({
#define TILE_OP(name, opcode, spelling, encoding) {Opcode::name, spelling, encoding},
#include "front/tile_ir/operations.def"
#undef TILE_OP
  });
  const auto number_of = [](const OperationInfo& row) { return static_cast<uint64_t>(row.opcode); };
  const auto* found = std::ranges::lower_bound(kOperations, opcode, {}, number_of);
  return found != kOperations.end() && number_of(*found) == opcode ? found : nullptr;
}

}  // namespace lanework::tile_ir

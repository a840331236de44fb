// Interprets the tile form, before any layout is chosen: the oracle for tile kernels.
#pragma once

#include "ir/module.h"
#include "runtime/backend.h"
#include "runtime/interp/tile_value.h"

namespace lanework::interp {

/// One element of an access that its mask or its counts let through.
struct ElementAccess {
  uint32_t number = 0;  ///< In the tile.
  int64_t offset = 0;   ///< In elements of the buffer. It may be outside.
  bool writes = false;  ///< False for a compare-exchange that fails.
  bool changes = false;
};

/// Watches a run. A token's value is a number, which is unique within its block.
class TileObserver {
 public:
  virtual ~TileObserver() = default;
  /// Returns the number of the block that takes a turn. They are numbered with x varying fastest.
  virtual uint64_t block_at(uint64_t turn) { return turn; }
  /// Returning false ends the run.
  virtual bool begin_block(std::array<uint32_t, 3> /*id*/) { return true; }
  /// Called after each instruction that is not control flow. `elements` is for an access.
  virtual void after(const ir::Inst& /*inst*/, std::span<const TileValue> /*operands*/,
                     std::span<const TileValue> /*results*/, std::span<const ElementAccess> /*elements*/) {}
};

/// The address that a kernel sees. Memory that is not the caller's has a made-up one, aligned as any can be.
uintptr_t address_of(const ir::Variable& variable, const runtime::Dispatch& dispatch);

/// Runs the blocks one after another.
runtime::Outcome run_tiles(const ir::Module& module, const runtime::Dispatch& dispatch,
                           TileObserver& observer);

}  // namespace lanework::interp

// The stages of a pipelined loop.
#pragma once

#include <memory>

#include "passes/tile/lookahead.h"

namespace lanework::passes {

inline uint64_t bytes_reserved(const ir::Value* place) { return place->def->operands[0]->bits(); }

/// A loop's ring, and how its stages are handed from the copies to the body and back. A *turn* counts the
/// fillings of stages, and wraps round.
class Ring {
 public:
  struct Shape {
    std::vector<const ir::Inst*> copies;  ///< The StageTile of each tile in a stage.
    uint32_t stage_bytes;
    uint32_t stages;
  };

  /// Reserves a ring that all threads fill together, or one that the copy engine fills if `is_bulk` is set.
  static std::unique_ptr<Ring> open(ir::Builder& at, Shape shape, bool is_bulk);
  /// The workgroup memory that it takes beside its stages.
  static uint64_t extra_bytes(bool is_bulk);
  virtual ~Ring() = default;

  virtual ir::Value* turn_after(ir::Builder& at, ir::Value* turn, uint32_t count) const = 0;
  /// Of each copy's tile.
  ir::Values places(ir::Builder& at, ir::Value* turn) const;

  /// Says that the last contents of the stage are no longer read.
  virtual void release(ir::Builder& at, ir::Value* turn) const = 0;
  /// Starts the copies of the iteration that is `ahead`, as for `Lookahead::emit`.
  virtual void fill(ir::Builder& at, ir::Value* turn, const Lookahead& lookahead, ir::Value* ahead,
                    bool is_in_loop) const = 0;
  /// `later` fillings have been started since this one.
  virtual void await(ir::Builder& at, ir::Value* turn, uint32_t later) const = 0;
  /// Awaits the `count` fillings that were started for iterations past the loop's end.
  virtual void close(ir::Builder& at, ir::Inst& loop, ir::Value* turn, uint32_t count) const = 0;

 protected:
  Ring(ir::Builder& at, Shape shape, uint64_t extra_bytes);

  virtual ir::Value* stage(ir::Builder& at, ir::Value* turn) const = 0;
  /// Each copy also takes `barriers`, unless that is null.
  void start_copies(ir::Builder& at, ir::Value* turn, const Lookahead& lookahead, ir::Value* ahead,
                    bool is_in_loop, ir::Value* barriers) const;

  Shape shape_;
  ir::Value* place_;
};

}  // namespace lanework::passes

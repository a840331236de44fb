#pragma once

#include <vector>

#include "ir/builder.h"

namespace lanework::tile {

/// Emits loops and branches as they are recorded, and builds SSA form for the variables that they assign.
class ControlFlow {
 public:
  explicit ControlFlow(ir::Builder& builder) : builder_(builder) {}

  /// Returns the new variable's number. It lives until the current block ends.
  size_t declare(ir::Value* first);
  ir::Value*& operator[](size_t variable) { return variables_[variable]; }

  /// Returns the counter.
  ir::Value* begin_loop(ir::Value* first, ir::Value* end);
  void leave_if(ir::Value* condition);
  void end_loop();
  void begin_if(ir::Value* condition);
  void begin_else();
  void end_if();

  size_t depth() const { return open_.size(); }
  bool is_in_loop() const;
  /// A number that tells the current block from every other.
  uint32_t block() const { return open_.empty() ? 0 : open_.back().block; }
  bool is_open(uint32_t block) const;

 private:
  struct Construct {
    ir::Inst* inst = nullptr;
    ir::Block* outer = nullptr;
    uint32_t block = 0;
    ir::Values before;  ///< The variables' values on entry.
    /// Until the construct ends, each of these has an operand for every variable.
    std::vector<ir::Inst*> exits;
  };

  void open(ir::Inst* construct);
  void exit(Construct& target, ir::Builder at);
  void close();

  ir::Builder& builder_;
  ir::Values variables_;
  std::vector<Construct> open_;
  uint32_t blocks_ = 0;
};

}  // namespace lanework::tile

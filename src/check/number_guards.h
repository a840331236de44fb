#pragma once

#include "check/guards.h"

namespace lanework::check {

/// Emits the tests for NaNs and infinities in an instrumented kernel.
class NumberGuards {
 public:
  /// If `locates` is set, each operation is tested for making one from finite operands. Otherwise only the
  /// ends of chains are tested, which is several times as quick, and any such value raises kNotFinite.
  NumberGuards(Guards& guards, bool locates);

  /// Call it after the instruction.
  void guard(const ir::Inst& inst);

 private:
  void find_carried(const ir::Block& block);
  /// For each scalar of a float value, a word that is zero if it is finite.
  std::vector<Number> flaws_of(ir::Value* value);
  void locate(const ir::Inst& inst);

  Guards& guards_;
  bool locates_;
  /// Set on a value that, if it is not finite, is sure to spoil one that is tested.
  ir::SideTable<ir::Value, bool> is_carried_;
};

}  // namespace lanework::check

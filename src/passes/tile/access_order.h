#pragma once

#include <set>

#include "passes/tile/layouts.h"

namespace lanework::passes {

/// Finds where a block needs barriers: between two accesses that a token orders, and that different
/// invocations may make to one element.
class AccessOrder {
 public:
  /// The accesses of writable memory that may have run since the last barrier.
  struct Pending {
    std::set<const ir::Inst*> reads;
    std::set<const ir::Inst*> writes;
  };

  AccessOrder(const ir::Module& module, const IndexSpace& space, const Layouts& layouts);

  Pending pending;

  /// Adds all of a block's accesses to the pending ones.
  void note(const ir::Block& block);
  /// Emits the barrier that an access needs before it, if any, and notes the access.
  void prepare_for(const ir::Inst& access);

 private:
  void note(const ir::Inst& inst);
  bool follows_a_conflict(const ir::Inst& access) const;
  bool conflict(const ir::Inst& earlier, const ir::Inst& later) const;

  const IndexSpace& space_;
  const Layouts& layouts_;
  bool has_own_memory_;
  ir::SideTable<ir::Value, ir::Values> sources_;  ///< The tokens that a token directly follows.
};

}  // namespace lanework::passes

#pragma once

#include <optional>
#include <vector>

#include "back/llvm/gang_emitter.h"

namespace lanework::llvm {

/// Implements barriers by loop fission: each region between barriers is a loop over the workgroup's gangs. A
/// value that a later region needs is rematerialised there if that is cheap, and otherwise spilled by a store
/// inserted after its definition.
class Regions {
 public:
  Regions(Code& code, const ir::Module& module, GangValues& values, GangEmitter& emitter, Val kept);

  /// Emits an instruction for every gang, in the open region or a new one.
  void emit_for_each_gang(const ir::Inst& inst);
  /// The same, but skips the gangs beyond `reach`, which would do nothing. Its limit must be a shared value,
  /// that is, one computed once per workgroup.
  void emit_within(const passes::Reach& reach, const ir::Inst& inst);
  void open() { open(gangs_); }
  /// Emits an instruction once per workgroup, before the open region, on which it must not depend.
  void emit_once(const ir::Inst& inst);
  void close();

  /// Stores each gang's values for the phis (results or parameters) of a construct that runs once per
  /// workgroup.
  void pass(const ir::Values& receivers, const ir::Values& given);
  /// The same for the back edge of such a loop. `first_region` is what `count()` was when the loop began.
  void pass_on_back_edge(const ir::Values& parameters, const ir::Values& next, size_t first_region);
  size_t count() const { return regions_.size(); }

  /// Returns the bytes needed for values that are live across barriers. Nothing may be emitted afterwards.
  uint64_t finish();

 private:
  struct Region {
    Code::Point before = 0;
    Code::Point end = 0;
    Val kept;  ///< This gang's part of the kept values.
  };

  struct Kept {
    std::optional<Held> held;  ///< The value in its defining region.
    size_t region = 0;
    Code::Point after = 0;
    std::optional<uint64_t> offset;
    size_t last_recalled = 0;
  };

  void open(uint32_t gangs, const Val& invocations = {});
  bool can_recompute(const ir::Value* value) const {
    return value->made_by(ir::Op::Input) || values_.is_cheap_to_recompute(value);
  }
  void recall(const ir::Value* value);
  std::vector<std::pair<Ty, int64_t>> layout(const ir::Value* value);
  void store(const ir::Value* slot, const Held& held, const Region& region);

  Code& code_;
  GangValues& values_;
  GangEmitter& emitter_;
  Val kept_;
  uint32_t gangs_;
  Code::Point start_;
  uint64_t bytes_per_gang_ = 0;
  std::vector<Region> regions_;
  ir::SideTable<ir::Value, Kept> kept_values_;
  /// Cheap instructions deferred to the next region, as they are not worth one of their own.
  std::vector<const ir::Inst*> waiting_;
  // The state of the open region.
  std::optional<GangValues::ValueCacheScope> scope_;
  uint32_t open_gangs_ = 0;
  Val open_invocations_;
  Val counter_;
  Code::Label top_;
};

}  // namespace lanework::llvm

#pragma once

#include <optional>
#include <vector>

#include "back/llvm/gang_emitter.h"

namespace lanework::llvm {

/// Emits the loops over a workgroup's gangs, and carries values from one to the next. A value that a later
/// region turns out to need is recomputed there if that is cheap, and else a store is added after its
/// definition.
class Regions {
 public:
  Regions(Code& code, const ir::Module& module, GangValues& values, GangEmitter& emitter, Val kept);

  /// Emits an instruction for every gang, in the open region or a new one.
  void emit_for_each_gang(const ir::Inst& inst);
  /// The same, for only the first gangs if the others would do nothing. The limit must be shared.
  void emit_within(const passes::Reach& reach, const ir::Inst& inst);
  void open() { open(gangs_); }
  /// Emits an instruction once, ahead of the open region, on which it must not depend.
  void emit_once(const ir::Inst& inst);
  void close();

  /// Gives each gang's results or parameters of a shared construct their values.
  void pass(const ir::Values& receivers, const ir::Values& given);
  /// The same at the end of a shared loop, which began when `count()` was `first_region`.
  void pass_round(const ir::Values& parameters, const ir::Values& next, size_t first_region);
  size_t count() const { return regions_.size(); }

  /// The bytes that are kept across barriers. No more may be emitted.
  uint64_t finish();

 private:
  struct Region {
    Code::Point before = 0;
    Code::Point end = 0;
    Val kept;  ///< This gang's part of the kept values.
  };

  struct Kept {
    std::optional<Held> held;  ///< As its region has it.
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
  uint64_t bytes_a_gang_ = 0;
  std::vector<Region> regions_;
  ir::SideTable<ir::Value, Kept> kept_values_;
  std::vector<const ir::Inst*> waiting_;  ///< Cheap instructions that are not worth a region of their own.
  // Of the open region.
  std::optional<GangValues::ValueCacheScope> scope_;
  uint32_t open_gangs_ = 0;
  Val open_invocations_;
  Val counter_;
  Code::Label top_;
};

}  // namespace lanework::llvm

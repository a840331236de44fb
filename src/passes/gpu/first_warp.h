#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

/// Estimates, for cost models, what a workgroup's first 32 invocations do in the first iteration of each
/// loop. Unknown values are taken to be zero, and an unknown condition takes both branches.
class FirstWarp {
 public:
  explicit FirstWarp(const ir::Module& module);

  /// The access's index in each lane that executes it.
  const std::vector<uint32_t>& indices(const ir::Inst& access) const { return accesses_[&access].indices; }
  /// The access's estimated execution count, relative to an instruction outside all loops.
  double frequency(const ir::Inst& access) const { return accesses_[&access].frequency; }

 private:
  static constexpr uint32_t kLanes = 32;
  using Lanes = std::bitset<kLanes>;

  struct Guess {
    std::array<uint32_t, kLanes> bits{};
    bool is_sure = false;
  };
  struct Access {
    std::vector<uint32_t> indices;
    double frequency = 0;
  };

  void visit(const ir::Block& block, Lanes active, double frequency);
  void visit_operation(const ir::Inst& inst);
  Guess of(const ir::Value* value) const;
  Lanes where(const ir::Value* condition, bool outcome) const;

  const ir::Module& module_;
  ir::SideTable<ir::Value, Guess> guesses_;
  ir::SideTable<ir::Inst, Access> accesses_;
};

}  // namespace lanework::passes

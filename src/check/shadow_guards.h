// The tests for races and for unwritten memory, in an instrumented kernel.
//
// An *id* names an invocation between two barriers. A *tag* is an id with, in its low bits, the line of an
// access. Each kind of access has a *plane* of shadow memory, with a tag for each scalar or vector. An access
// swaps its tag into its own plane, and only then reads the others. So of two that race, at least one sees
// the other, in whatever order lanes and threads run. Every access to a plane is atomic, so the compiler may
// treat the instrumented kernel like any other.
#pragma once

#include <array>

#include "check/guards.h"
#include "check/phases.h"

namespace lanework::check {

class ShadowGuards {
 public:
  ShadowGuards(Guards& guards, ScreenPlan& plan, bool finds_uninitialized);

  /// Emits the tests for an access that is in bounds.
  void guard(const ir::Inst& access);
  bool needs_guard(const ir::Inst& inst) const;
  void pass_barrier(ir::Op barrier);

 private:
  /// The ids of one address space.
  struct Epochs {
    Number start;    ///< The workgroup's first id.
    Number count;    ///< How many ids it has.
    ir::Value* now;  ///< Points to the first id of the stretch between barriers that it is in.
  };

  struct Plane {
    ir::Value* words = nullptr;
    uint32_t granule = 0;
  };

  struct Watched {
    std::vector<uint32_t> lines;  ///< Those of its accesses.
    bool has_atomics = false;
    bool has_component_stores = false;
    bool tracks_writes = false;  ///< Whether it matters which of its parts have been written.
    std::array<Plane, 4> tags;   ///< By Use.
    /// Holds the first id of the first write's epoch. It is not needed if the tags of the writes can tell.
    Plane written;
  };

  void survey(const ir::Inst& access);
  bool may_race(const ir::Inst& access) const;
  Plane add_plane(const ir::Variable& variable, uint32_t granule, bool tells_coverage);
  const Plane& tags_of(const ir::Variable& variable, Use use);
  Epochs& epochs_of(ir::Op barrier);
  template <typename Visit>
  void for_each_leaf(const ir::Inst& access, uint32_t granule, bool splits_vectors, Visit visit);
  void guard_against_races(const ir::Inst& access, const ir::Variable& variable);
  void track_writes(const ir::Inst& access, const ir::Variable& variable);

  Guards& guards_;
  ScreenPlan& plan_;
  const ir::Module& module_;
  Phases phases_;
  std::map<const ir::Variable*, Watched> watched_;
  std::map<ir::Op, Epochs> epochs_;
  uint32_t line_bits_ = 0;
};

/// How many ids a workgroup takes between two barriers: one for each invocation, and one for "several".
inline uint32_t ids_per_epoch(const ir::Module& module) { return module.invocations() + 1; }

}  // namespace lanework::check

#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "check/findings.h"
#include "check/race_wording.h"
#include "check/shadow.h"

namespace lanework::check {

/// Watches buffers and workgroup memory for races, for reads that come before any write, and for outputs that
/// are left unwritten.
class SharedMemory {
 public:
  SharedMemory(Scene& scene, Findings& findings, std::span<const runtime::BoundBuffer> buffers,
               uint32_t subgroup_size);

  void begin_workgroup();
  void pass_barrier(ir::Space space) { clock_of(space).pass_barrier(); }
  /// Before a load or a store, and after an atomic.
  void check(const Stop& access);
  /// After the whole dispatch.
  void check_outputs();

 private:
  /// Bindings that overlap share a shadow. It covers what the writable ones do.
  struct Region {
    Shadow shadow;
    uint32_t bindings = 0;
    bool is_read = false;
    const ir::Inst* first_write = nullptr;
  };

  struct View {
    Region* region;
    int64_t origin;  ///< Where the variable starts in the region; a read-only one may start before it.
  };

  /// What is the same each time that a site runs.
  struct Access {
    const Site* site;
    const ir::Variable* variable;
    const ir::Type* type;                 ///< What it may touch: for a write to a component, the vector.
    const ir::Inst* component = nullptr;  ///< The step that picks that component.
  };

  /// One lane's access, in one view.
  struct Touch {
    const Stop& stop;
    const Access& access;
    const View& view;
    const std::vector<uint32_t>& offsets;  ///< Of its granules, from its start.
    Use use;
    uint32_t lane;
    int64_t start;  ///< In the variable.
  };

  Clock& clock_of(ir::Space space) {
    return space == ir::Space::Workgroup ? workgroup_clock_ : storage_clock_;
  }
  void shadow_buffers(std::span<const runtime::BoundBuffer> buffers);
  uint32_t number_of(const Site& site);
  const std::vector<uint32_t>& offsets_in(const ir::Type* type, uint32_t granule_bytes);

  template <Use kUse>
  void check_lanes(const Stop& stop, const interp::Lanes& lanes, uint32_t number, const View& view);
  void check_atomic(const Stop& stop, uint32_t number, const View& view);
  bool is_beside(const Touch& touch, uint32_t offset) const;
  void report_races(const Touch& touch);
  void report_race(const Touch& touch, uint32_t offset, const Shadow::Present::Conflict& conflict);
  bool writes_same_value(const Touch& touch, Record other) const;
  void report_uninitialized(const Touch& touch);

  Scene& scene_;
  Findings& findings_;
  uint32_t subgroup_size_;
  Clock workgroup_clock_;
  Clock storage_clock_;
  std::deque<Region> regions_;
  ir::SideTable<ir::Variable, std::vector<View>> views_;
  std::vector<Access> accesses_;
  ir::SideTable<Site, std::optional<uint32_t>> numbers_;
  std::map<std::pair<const ir::Type*, uint32_t>, std::vector<uint32_t>> offsets_;
};

}  // namespace lanework::check

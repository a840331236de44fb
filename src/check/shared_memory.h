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
  SharedMemory(Scene& scene, Findings& findings, std::span<const runtime::BoundBuffer> buffers);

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
    std::vector<ir::Variable*> bindings;  ///< None for a workgroup variable.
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
    uint32_t unused = 0;  ///< A bit for each component of a vector that is loaded, but that a swizzle drops.
    uint32_t bytes_before = 0;  ///< How far before its pointer it starts.
  };

  /// One lane's access, in one view.
  struct Touch {
    const Stop& stop;
    const Access& access;
    uint32_t number;  ///< Of the access.
    const View& view;
    Shadow::Present shadow;
    std::span<const uint32_t> offsets;  ///< Of its granules, from its start.
    Use use;
    uint32_t lane = 0;
    int64_t start = 0;  ///< In the variable.

    /// Calls `visit(granule, offset)` for those that the region has.
    template <typename Visit>
    void for_each_granule(Visit visit) const {
      for (const uint32_t offset : offsets) {
        if (const uint64_t granule = shadow.granule_at(view.origin + start + offset); shadow.has(granule))
          visit(granule, offset);
      }
    }
    bool is_dropped(uint32_t offset) const {
      return access.unused != 0 && (access.unused >> offset / access.type->stride & 1) != 0;
    }
  };

  Clock& clock_of(ir::Space space) {
    return space == ir::Space::Workgroup ? workgroup_clock_ : storage_clock_;
  }
  void shadow_buffers(std::span<const runtime::BoundBuffer> buffers);
  uint32_t number_of(const Site& site);
  const std::vector<uint32_t>& offsets_in(const ir::Type* type, uint32_t granule_bytes);

  template <typename Check>
  void for_each_touch(const Stop& stop, uint32_t number, const View& view, Use use, Check check);
  void check_read(const Touch& touch);
  void check_write(const Touch& touch);
  void check_atomic(Touch touch);
  bool is_beside(const Touch& touch, uint32_t offset) const;
  bool keeps_value(const Touch& touch) const;
  void report_races(const Touch& touch, bool keeps_value = false);
  void report_race(const Touch& touch, uint32_t offset, const Shadow::Present::Conflict& conflict,
                   bool keeps_value);
  void report_uninitialized(const Touch& touch);

  Scene& scene_;
  Findings& findings_;
  Clock workgroup_clock_{false};
  Clock storage_clock_{true};
  std::deque<Region> regions_;
  ir::SideTable<ir::Variable, std::vector<View>> views_;
  ir::SideTable<ir::Value, uint32_t> used_components_;
  std::vector<Access> accesses_;
  ir::SideTable<Site, std::optional<uint32_t>> numbers_;
  std::map<std::pair<const ir::Type*, uint32_t>, std::vector<uint32_t>> offsets_;
};

}  // namespace lanework::check

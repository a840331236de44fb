#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "check/coverage.h"
#include "check/findings.h"
#include "check/race_wording.h"
#include "check/shadow.h"

namespace lanework::check {

/// Watches buffers and workgroup memory for races, for reads that come before any write, and for outputs that
/// are left unwritten.
class SharedMemory {
 public:
  /// With no `buffers` it watches only workgroup memory, and workgroups may be left out.
  SharedMemory(Scene& scene, Findings& findings, std::span<const runtime::BoundBuffer> buffers,
               Client client);

  void begin_workgroup();
  void pass_barrier(ir::Op barrier) { clock_of(barrier).pass_barrier(); }
  /// Checks one access. Call it before a load or a store, and after an atomic.
  void check(const Stop& access);
  /// Reports unwritten outputs. Call it after the whole dispatch.
  void check_outputs();

 private:
  /// Memory with one shadow. Overlapping bindings share a region, which spans the writable ones among them.
  struct Region {
    Shadow shadow;
    Clock* clock;
    std::vector<ir::Variable*> bindings;  ///< Empty for a workgroup variable.
  };

  struct View {
    Region* region;
    int64_t origin;  ///< The variable's offset in the region. It can be negative for a read-only binding.
  };

  /// The static properties of a memory access, computed once for each site.
  struct Access {
    const Site* site;
    const ir::Variable* variable;
    /// The type that it may touch: for a store to a vector component, the whole vector.
    const ir::Type* type;
    const ir::Inst* component = nullptr;  ///< For such a store, the step that selects the component.
    uint32_t unused = 0;        ///< A mask of the components of a loaded vector that a swizzle discards.
    uint32_t bytes_before = 0;  ///< How many bytes before its pointer the access starts.
  };

  /// One lane's access, in one view.
  struct Touch {
    const Stop& stop;
    const Access& access;
    uint32_t number;  ///< The index of `access` in `accesses_`.
    const View& view;
    Shadow::Present shadow;
    std::span<const uint32_t> offsets;  ///< The byte offset of each granule from `start`.
    Use use;
    uint32_t lane = 0;
    int64_t start = 0;  ///< The byte offset of the access in the variable.

    /// Calls `visit(granule, offset)` for each accessed granule that lies inside the region.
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

  Clock& clock_of(ir::Op barrier) {
    return barrier == ir::Op::WorkgroupBarrier ? workgroup_clock_
           : barrier == ir::Op::StorageBarrier ? storage_clock_
                                               : texture_clock_;
  }
  void shadow_buffers(std::span<const runtime::BoundBuffer> buffers);
  uint32_t number_of(const Site& site);
  const std::vector<uint32_t>& offsets_in(const ir::Type* type, uint32_t granule_bytes);

  template <typename Check>
  void for_each_touch(const Stop& stop, uint32_t number, const View& view, Use use, Check check);
  void check_read(const Touch& touch);
  void check_write(const Touch& touch);
  void check_atomic(Touch touch);
  bool is_other_component(const Touch& touch, uint32_t offset) const;
  bool keeps_value(const Touch& touch) const;
  void report_races(const Touch& touch, bool keeps_value = false);
  void report_race(const Touch& touch, uint32_t offset, const Shadow::Present::Conflict& conflict,
                   bool keeps_value);
  void report_uninitialized(const Touch& touch);

  Scene& scene_;
  Findings& findings_;
  Client client_;
  Clock workgroup_clock_{false};
  Clock storage_clock_;
  Clock texture_clock_;
  std::deque<Region> regions_;
  ir::SideTable<ir::Variable, std::vector<View>> views_;
  ir::SideTable<ir::Value, uint32_t> used_components_;
  std::vector<Access> accesses_;
  ir::SideTable<Site, std::optional<uint32_t>> numbers_;
  std::map<std::pair<const ir::Type*, uint32_t>, std::vector<uint32_t>> offsets_;
};

}  // namespace lanework::check

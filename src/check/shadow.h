// Shadow memory for detecting data races in buffers and workgroup memory.
//
// In WGSL one access happens-before another only if the same invocation made both, or if they are in one
// workgroup with a barrier between them. So a single epoch counter ("time") that advances at each workgroup
// and each barrier is enough, and no vector clocks are needed.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "check/scene.h"
#include "runtime/backend.h"

namespace lanework::check {

/// The epoch counter of one address space. Epochs start at 1, so 0 can mean "never".
class Clock {
 public:
  /// If `remembers` is false, no history is kept and `workgroup_at` works only for the current workgroup.
  explicit Clock(bool remembers) : remembers_(remembers) {}

  /// If it remembers, workgroups must begin in order, from 0.
  void begin_workgroup(uint64_t number);
  void pass_barrier();
  /// Marks the current epoch as having an access. A barrier starts a new epoch only if this one has.
  void use() { is_used_ = true; }

  uint32_t now() const { return now_; }
  uint32_t start_of_workgroup() const { return start_; }
  uint64_t workgroup_at(uint32_t time) const;

 private:
  /// A run of consecutive workgroups that each span `length` epochs.
  struct Run {
    uint32_t start;
    uint32_t length;
    uint64_t workgroup;
  };

  void step();

  bool remembers_;
  uint32_t now_ = 0;
  uint32_t start_ = 0;
  uint64_t workgroup_ = 0;
  bool is_used_ = false;
  std::vector<Run> runs_;
};

/// What a non-atomic write did to a granule.
enum class Effect : uint8_t {
  Wrote,
  Changed,  ///< It overwrote a different value, from a write that later writes may also race with.
  WroteOtherComponent,  ///< It wrote another component of the vector; this component has never been written.
  WroteOtherComponentAfterThis,
};

/// For a read or atomic record: whether other lanes made the same kind of access in the same epoch.
enum class Sharing : uint8_t {
  None,
  NoneButEarlier,  ///< No other lane did, but there was such an access in an earlier epoch.
  Others,
  Settled,  ///< Other lanes read it, and further reads in this epoch cannot produce a finding.
};

/// One invocation's access to a granule. An all-zero record means no access.
struct Record {
  uint32_t time = 0;
  uint32_t access : 20 = 0;  ///< The caller's number for the site.
  uint32_t lane : 10 = 0;
  uint32_t state : 2 = 0;  ///< An Effect or a Sharing.

  Effect effect() const { return static_cast<Effect>(state); }
  Sharing sharing() const { return static_cast<Sharing>(state); }
  Record with(auto effect_or_sharing) const {
    return {time, access, lane, static_cast<uint32_t>(effect_or_sharing)};
  }
};

constexpr bool can_race(Use a, Use b) {
  return (is_write(a) || is_write(b)) && !(is_atomic(a) && is_atomic(b));
}

/// Shadow memory. For each granule of one, two or four bytes, it keeps the last plain write and one access of
/// each other kind: the one most likely to race, which is one by an earlier workgroup or else the latest.
/// This is enough to report at least one race on every granule that has any.
class Shadow {
 public:
  class Present;

  /// `outlives_workgroup` says whether the contents outlive a workgroup. It is false for workgroup memory.
  Shadow(uint64_t bytes, uint32_t granule_bytes, const Clock& clock, bool outlives_workgroup)
      : granule_bytes_(granule_bytes),
        granules_((bytes + granule_bytes - 1) / granule_bytes),
        clock_(clock),
        outlives_workgroup_(outlives_workgroup) {}

  uint32_t granule_bytes() const { return granule_bytes_; }
  /// Allocates the records for one kind of access, on first use.
  void prepare(Use use);

 private:
  /// The second lane to access a granule in an epoch. It is needed only to name that lane in a report, and
  /// only until the next barrier, so a small direct-mapped table is enough.
  struct Second {
    uint64_t granule = UINT64_MAX;
    Record record;
  };

  uint32_t granule_bytes_;
  uint64_t granules_;
  const Clock& clock_;
  bool outlives_workgroup_;
  std::array<Record*, 4> layers_{};  ///< Indexed by Use, then by granule.
  std::vector<std::unique_ptr<runtime::Memory>> allocations_;
  std::array<std::vector<Second>, 4> seconds_;
};

/// A view of the shadow memory in the current epoch. It copies the fields that it needs, so that loops can
/// keep them in registers.
class Shadow::Present {
 public:
  struct Conflict {
    Use use;
    Record record;
    bool is_lane_unknown = false;  ///< The other lane is unknown; `record` is this lane's own access.

    bool is_other_component() const {
      return use == Use::Write && record.effect() >= Effect::WroteOtherComponent;
    }
  };

  explicit Present(Shadow& shadow)
      : layers_(shadow.layers_),
        seconds_(shadow.seconds_),
        granules_(shadow.granules_),
        outlives_workgroup_(shadow.outlives_workgroup_),
        shift_(std::countr_zero(shadow.granule_bytes_)),
        now_(shadow.clock_.now()),
        earliest_(shadow.outlives_workgroup_ ? 1 : shadow.clock_.start_of_workgroup()),
        earlier_times_(shadow.clock_.start_of_workgroup() - earliest_) {}

  /// Returns the granule at a byte offset. A negative or too large offset gives one for which `has` is false.
  uint64_t granule_at(int64_t offset) const { return static_cast<uint64_t>(offset) >> shift_; }
  bool has(uint64_t granule) const { return granule < granules_; }

  /// Returns whether a recorded access of kind `earlier` is not ordered before the lane's current access.
  bool is_unordered(Use earlier, uint64_t granule, uint32_t lane) const {
    if (!layer(earlier)) return false;
    const Record& record = layer(earlier)[granule];
    if (record.time != now_) return is_of_earlier_workgroup(record);
    return record.lane != lane || (earlier != Use::Write && record.sharing() >= Sharing::Others);
  }

  template <Use kUse>
  bool races(uint64_t granule, uint32_t lane) const {
    const auto with = [&](Use earlier) {
      return can_race(earlier, kUse) && is_unordered(earlier, granule, lane);
    };
    return with(Use::Write) || with(Use::AtomicWrite) || with(Use::Read) || with(Use::AtomicRead);
  }

  /// Returns the conflicting access. `is_unordered` must be true for the same arguments.
  Conflict conflict_with(Use earlier, uint64_t granule, uint32_t lane) const {
    const Record first = layer(earlier)[granule];
    if (first.time != now_ || first.lane != lane) return {earlier, first};
    const Second& second = second_of(earlier, granule);
    return second.granule == granule ? Conflict{earlier, second.record} : Conflict{earlier, first, true};
  }

  bool was_written(uint64_t granule) const {
    const Record* atomics = layer(Use::AtomicWrite);
    return was_plainly_written(granule) || (atomics && atomics[granule].time >= earliest_);
  }

  /// Returns whether the only write so far is another lane's atomic in this epoch, which could equally have
  /// run after this access.
  bool has_only_unordered_atomic(uint64_t granule, uint32_t lane) const {
    const Record* atomics = layer(Use::AtomicWrite);
    return atomics && atomics[granule].time == now_ && atomics[granule].sharing() == Sharing::None &&
           atomics[granule].lane != lane && !was_plainly_written(granule);
  }

  /// Returns the last write to this granule if a later write could race with it, or else null. A write to
  /// another component of the vector does not count.
  const Record* last_racy_write(uint64_t granule) const {
    const Record& write = layer(Use::Write)[granule];
    const bool is_open = outlives_workgroup_ ? write.time != 0 : write.time == now_;
    return is_open && write.effect() < Effect::WroteOtherComponent ? &write : nullptr;
  }

  /// Returns whether a read can skip all checks. This is the fast path: most reads are of data that other
  /// lanes have just read.
  bool is_settled(uint64_t granule) const {
    const Record& read = layer(Use::Read)[granule];
    return read.time == now_ && read.sharing() == Sharing::Settled;
  }

  // `Shadow::prepare` must be called for a kind of access before one is recorded.

  void note_read(uint64_t granule, uint32_t access, uint32_t lane, bool is_initialized) const {
    Record& kept = layer(Use::Read)[granule];
    if (keep(Use::Read, granule, {now_, access, lane}) && is_initialized &&
        !races<Use::Read>(granule, kNoLane))
      kept = kept.with(Sharing::Settled);
  }

  void note_write(uint64_t granule, uint32_t access, uint32_t lane, Effect effect) const {
    Record& kept = layer(Use::Write)[granule];
    kept = Record{now_, access, lane}.with(effect == Effect::WroteOtherComponent && is_written(kept)
                                               ? Effect::WroteOtherComponentAfterThis
                                               : effect);
    unsettle(granule);
  }

  void note_atomic(Use use, uint64_t granule, uint32_t access, uint32_t lane) const {
    const bool is_first = layer(use)[granule].time < earliest_;
    keep(use, granule, Record{now_, access, lane}.with(is_first ? Sharing::None : Sharing::NoneButEarlier));
    unsettle(granule);
  }

 private:
  static constexpr uint32_t kNoLane = UINT32_MAX;

  Record* layer(Use use) const { return layers_[static_cast<size_t>(use)]; }
  Second& second_of(Use use, uint64_t granule) const {
    std::vector<Second>& table = seconds_[static_cast<size_t>(use)];
    return table[granule & (table.size() - 1)];
  }
  /// Records a read or an atomic. Returns true if its lane is the second to make one in this epoch.
  bool keep(Use use, uint64_t granule, Record record) const {
    Record& kept = layer(use)[granule];
    if (kept.time != now_) {
      if (!is_of_earlier_workgroup(kept)) kept = record;
      return false;
    }
    if (kept.sharing() >= Sharing::Others || kept.lane == record.lane) return false;
    kept = kept.with(Sharing::Others);
    second_of(use, granule) = {granule, record};
    return true;
  }

  void unsettle(uint64_t granule) const {
    if (Record* reads = layer(Use::Read); reads && is_settled(granule))
      reads[granule] = reads[granule].with(Sharing::Others);
  }

  bool is_written(Record write) const {
    return write.time >= earliest_ && write.effect() != Effect::WroteOtherComponent;
  }
  bool was_plainly_written(uint64_t granule) const {
    return layer(Use::Write) && is_written(layer(Use::Write)[granule]);
  }
  /// One unsigned comparison tests both ends of the range: a time before `earliest_` wraps to a huge value.
  bool is_of_earlier_workgroup(Record record) const { return record.time - earliest_ < earlier_times_; }

  std::array<Record*, 4> layers_;
  std::array<std::vector<Second>, 4>& seconds_;
  uint64_t granules_;
  bool outlives_workgroup_;
  uint32_t shift_;
  uint32_t now_;
  uint32_t earliest_;  ///< Records from before this epoch are stale.
  uint32_t earlier_times_;
};

}  // namespace lanework::check

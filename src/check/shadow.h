// What the checker remembers of memory that invocations share.
//
// WGSL orders two accesses only if one invocation made both, or if they are of one workgroup with a barrier
// between them. So a time that steps at each workgroup and each barrier says all, and no vector clocks are
// needed.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "check/scene.h"
#include "runtime/backend.h"

namespace lanework::check {

/// The time of one address space. It is never 0.
class Clock {
 public:
  /// One that forgets cannot tell the workgroup of a time before the present one's.
  explicit Clock(bool remembers) : remembers_(remembers) {}

  /// They come in order, from 0.
  void begin_workgroup(uint64_t number);
  void pass_barrier();
  /// Says that something happened now, so that the next barrier matters.
  void use() { is_used_ = true; }

  uint32_t now() const { return now_; }
  uint32_t start_of_workgroup() const { return start_; }
  uint64_t workgroup_at(uint32_t time) const;

 private:
  /// Consecutive workgroups that each took equally long.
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

/// What a plain write did to a granule.
enum class Effect : uint8_t {
  Wrote,
  Changed,  ///< It replaced another value, of a write that a later one may race with too.
  WroteOtherComponent,  ///< It was to another component of the vector, and this one has never been written.
  WroteOtherComponentAfterThis,
};

/// Who else made any other use of a granule, at the same time.
enum class Company : uint8_t {
  None,
  NoneButEarlier,  ///< There was such a use at an earlier time.
  Others,
  Settled,  ///< Others read it, and more reads at this time would show nothing new.
};

/// One invocation's access to a granule. All zeros stand for none.
struct Record {
  uint32_t time = 0;
  uint32_t access : 20 = 0;  ///< The caller's number for the site.
  uint32_t lane : 10 = 0;
  uint32_t state : 2 = 0;  ///< An Effect or a Company.

  Effect effect() const { return static_cast<Effect>(state); }
  Company company() const { return static_cast<Company>(state); }
  Record with(auto effect_or_company) const {
    return {time, access, lane, static_cast<uint32_t>(effect_or_company)};
  }
};

constexpr bool can_race(Use a, Use b) {
  return (is_write(a) || is_write(b)) && !(is_atomic(a) && is_atomic(b));
}

/// For each granule of one, two or four bytes, the last write, and of each other use the one that is hardest
/// to order: one by an earlier workgroup, or else the latest. So every granule with a race shows one.
class Shadow {
 public:
  class Present;

  /// Workgroup memory is not lasting: each workgroup has its own.
  Shadow(uint64_t bytes, uint32_t granule_bytes, const Clock& clock, bool is_lasting)
      : granule_bytes_(granule_bytes),
        granules_((bytes + granule_bytes - 1) / granule_bytes),
        clock_(clock),
        is_lasting_(is_lasting) {}

  uint32_t granule_bytes() const { return granule_bytes_; }
  /// Makes room for the records of a use. One that never occurs takes none.
  void prepare(Use use);

 private:
  /// The second lane to use a granule at one time. It is needed only to be named, and only until the next
  /// barrier, so a small table serves.
  struct Second {
    uint64_t granule = UINT64_MAX;
    Record record;
  };

  uint32_t granule_bytes_;
  uint64_t granules_;
  const Clock& clock_;
  bool is_lasting_;
  std::array<Record*, 4> layers_{};  ///< By use.
  std::vector<std::unique_ptr<runtime::Memory>> allocations_;
  std::array<std::vector<Second>, 4> seconds_;
};

/// A shadow at the present time. It holds copies of all that it needs, which a loop can keep in registers.
class Shadow::Present {
 public:
  struct Conflict {
    Use use;
    Record record;
    bool is_nameless = false;  ///< The record only says that some other lane did the like.

    bool is_beside() const { return use == Use::Write && record.effect() >= Effect::WroteOtherComponent; }
  };

  explicit Present(Shadow& shadow)
      : layers_(shadow.layers_),
        seconds_(shadow.seconds_),
        granules_(shadow.granules_),
        is_lasting_(shadow.is_lasting_),
        shift_(std::countr_zero(shadow.granule_bytes_)),
        now_(shadow.clock_.now()),
        earliest_(shadow.is_lasting_ ? 1 : shadow.clock_.start_of_workgroup()),
        earlier_times_(shadow.clock_.start_of_workgroup() - earliest_) {}

  /// Past the end for an offset that is outside, on either side.
  uint64_t granule_at(int64_t offset) const { return static_cast<uint64_t>(offset) >> shift_; }
  bool has(uint64_t granule) const { return granule < granules_; }

  /// Whether an earlier use is not ordered before what a lane does now.
  bool is_unordered(Use earlier, uint64_t granule, uint32_t lane) const {
    if (!layer(earlier)) return false;
    const Record& record = layer(earlier)[granule];
    if (record.time != now_) return is_of_earlier_workgroup(record);
    return record.lane != lane || (earlier != Use::Write && record.company() >= Company::Others);
  }

  template <Use kUse>
  bool races(uint64_t granule, uint32_t lane) const {
    const auto with = [&](Use earlier) {
      return can_race(earlier, kUse) && is_unordered(earlier, granule, lane);
    };
    return with(Use::Write) || with(Use::AtomicWrite) || with(Use::Read) || with(Use::AtomicRead);
  }

  /// Of a use that is unordered.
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

  /// Whether the one write so far is an atomic of another lane, which might as well have come later.
  bool awaits_atomic(uint64_t granule, uint32_t lane) const {
    const Record* atomics = layer(Use::AtomicWrite);
    return atomics && atomics[granule].time == now_ && atomics[granule].company() == Company::None &&
           atomics[granule].lane != lane && !was_plainly_written(granule);
  }

  /// The last write to this very granule, if a later one might race with it.
  const Record* open_write(uint64_t granule) const {
    const Record& write = layer(Use::Write)[granule];
    const bool is_open = is_lasting_ ? write.time != 0 : write.time == now_;
    return is_open && write.effect() < Effect::WroteOtherComponent ? &write : nullptr;
  }

  /// Most reads are of what others have just read, and need no more than this look.
  bool is_settled(uint64_t granule) const {
    const Record& read = layer(Use::Read)[granule];
    return read.time == now_ && read.company() == Company::Settled;
  }

  // A use must be prepared before it is noted.

  void note_read(uint64_t granule, uint32_t access, uint32_t lane, bool is_initialized) const {
    Record& kept = layer(Use::Read)[granule];
    if (keep(Use::Read, granule, {now_, access, lane}) && is_initialized &&
        !races<Use::Read>(granule, kNoLane))
      kept = kept.with(Company::Settled);
  }

  void note_write(uint64_t granule, uint32_t access, uint32_t lane, Effect effect) const {
    Record& kept = layer(Use::Write)[granule];
    kept = Record{now_, access, lane}.with(
        effect == Effect::WroteOtherComponent && is_written(kept) ? Effect::WroteOtherComponentAfterThis : effect);
    unsettle(granule);
  }

  void note_atomic(Use use, uint64_t granule, uint32_t access, uint32_t lane) const {
    const bool is_first = layer(use)[granule].time < earliest_;
    keep(use, granule, Record{now_, access, lane}.with(is_first ? Company::None : Company::NoneButEarlier));
    unsettle(granule);
  }

 private:
  static constexpr uint32_t kNoLane = UINT32_MAX;

  Record* layer(Use use) const { return layers_[static_cast<size_t>(use)]; }
  Second& second_of(Use use, uint64_t granule) const {
    std::vector<Second>& table = seconds_[static_cast<size_t>(use)];
    return table[granule & (table.size() - 1)];
  }
  /// Tells whether this is the second lane.
  bool keep(Use use, uint64_t granule, Record record) const {
    Record& kept = layer(use)[granule];
    if (kept.time != now_) {
      if (!is_of_earlier_workgroup(kept)) kept = record;
      return false;
    }
    if (kept.company() >= Company::Others || kept.lane == record.lane) return false;
    kept = kept.with(Company::Others);
    second_of(use, granule) = {granule, record};
    return true;
  }

  void unsettle(uint64_t granule) const {
    if (Record* reads = layer(Use::Read); reads && is_settled(granule))
      reads[granule] = reads[granule].with(Company::Others);
  }

  bool is_written(Record write) const { return write.time >= earliest_ && write.effect() != Effect::WroteOtherComponent; }
  bool was_plainly_written(uint64_t granule) const {
    return layer(Use::Write) && is_written(layer(Use::Write)[granule]);
  }
  /// A time before the earliest wraps round to a huge one.
  bool is_of_earlier_workgroup(Record record) const { return record.time - earliest_ < earlier_times_; }

  std::array<Record*, 4> layers_;
  std::array<std::vector<Second>, 4>& seconds_;
  uint64_t granules_;
  bool is_lasting_;
  uint32_t shift_;
  uint32_t now_;
  uint32_t earliest_;  ///< Older records are void.
  uint32_t earlier_times_;
};

}  // namespace lanework::check

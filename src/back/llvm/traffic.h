#pragma once

#include <cstdint>
#include <optional>

#include "back/llvm/abi.h"
#include "passes/cpu/lower.h"
#include "passes/cpu/strides.h"

namespace lanework::llvm {

/// Plans how a kernel goes through its buffers, which decides its speed once they outgrow the caches. None of
/// it can change a result.
class Traffic {
 public:
  /// With `is_usual` false the version is only for a few workgroups, and nothing is worth its code.
  Traffic(const passes::CpuVersion& version, const passes::Shapes& shapes, bool is_usual);

  bool is_usual() const { return is_usual_; }
  /// Whether each gang should go through a whole run of workgroups before the next starts. Rows are then read
  /// from end to end rather than a tile at a time.
  bool goes_by_rows() const { return goes_by_rows_; }
  /// Whether a gang's stores carry on where those of the gang before it ended.
  bool is_sequential() const { return is_sequential_; }
  /// Whether the kernel only writes a buffer, so that its stores may go round the caches.
  bool may_stream(const ir::Variable* buffer) const {
    return is_usual_ && buffer->is_buffer() && !is_read_[buffer];
  }
  const Strips& strips() const { return strips_; }
  /// How many bytes ahead of an access to prefetch, if at all.
  const std::optional<passes::Stride>& lookahead(const ir::Inst& access) const {
    return lookaheads_[&access];
  }

  /// Of a uniform access that walks along a row in a loop: where the row starts, and how far along it is.
  /// Their sum never wraps, so the row can have a pointer of its own.
  struct Walk {
    const ir::Value* start = nullptr;
    const ir::Value* counter = nullptr;
  };
  const Walk& walk_of(const ir::Inst& access) const { return walks_[&access]; }

 private:
  class Planner;

  bool is_usual_;
  bool goes_by_rows_ = false;
  bool is_sequential_ = false;
  Strips strips_;
  ir::SideTable<ir::Variable, bool> is_read_;
  ir::SideTable<ir::Inst, std::optional<passes::Stride>> lookaheads_;
  ir::SideTable<ir::Inst, Walk> walks_;
};

}  // namespace lanework::llvm

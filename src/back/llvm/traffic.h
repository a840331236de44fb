#pragma once

#include <cstdint>
#include <optional>

#include "back/llvm/abi.h"
#include "passes/cpu/lower.h"
#include "passes/cpu/shapes.h"

namespace lanework::llvm {

/// Plans a kernel's memory traffic: traversal order, prefetching and non-temporal stores. These decide its
/// speed once the buffers outgrow the caches, and never change a result.
class Traffic {
 public:
  /// A fallback version runs only a few workgroups, so none of this is worth the extra code.
  Traffic(const passes::CpuVersion& version, const passes::Shapes& shapes);

  bool is_usual() const { return is_usual_; }
  /// Whether to interchange the gang and workgroup loops, so that each gang goes through a whole run of
  /// workgroups before the next starts. Rows are then read from end to end rather than a tile at a time.
  bool goes_by_rows() const { return goes_by_rows_; }
  /// Whether each gang's stores start where the previous gang's ended.
  bool is_sequential() const { return is_sequential_; }
  /// Whether the kernel only writes a buffer, so that it may use non-temporal stores.
  bool may_stream(const ir::Variable* buffer) const {
    return is_usual_ && buffer->is_buffer() && !is_read_[buffer];
  }
  const Strips& strips() const { return strips_; }
  /// How many bytes ahead of an access to prefetch, if at all.
  const std::optional<passes::Stride>& lookahead(const ir::Inst& access) const {
    return lookaheads_[&access];
  }

  /// The index of a uniform access that walks along a row in a loop, split into the row's start and an
  /// induction variable. Their sum never wraps, so the row can have its own base pointer.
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

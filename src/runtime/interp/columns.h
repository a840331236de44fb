#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/diagnostic.h"
#include "runtime/interp/plan.h"

namespace lanework::interp {

/// Consecutive columns.
struct Range {
  Column first = 0;
  uint32_t count = 0;
};

/// Allocates columns, reusing the most recently freed first, since those are still in the cache.
class ColumnAllocator {
 public:
  static constexpr uint64_t kMostBytes = 512 << 20;
  static constexpr uint64_t kMostColumns = 1 << 24;

  explicit ColumnAllocator(uint32_t invocations)
      : limit_(std::min(kMostColumns, kMostBytes / sizeof(Cell) / invocations)) {}

  /// Resets the allocator so that it allocates only from column `first` on.
  void restart(Column first) {
    top_ = first;
    free_.clear();
  }

  /// One past the highest column that has been allocated.
  Column top() const { return top_; }

  /// Returns `count`, or throws a CompileError if that many columns exceed the limit.
  uint32_t check(uint64_t count, Span span) const {
    if (count > limit_) {
      throw CompileError(span,
                         fmt::format("the values in use here pass the interpreter's limit of {} scalars "
                                     "an invocation at this workgroup size",
                                     limit_));
    }
    return static_cast<uint32_t>(count);
  }

  Range allocate(uint64_t count, Span span) {
    Range range{top_, check(count, span)};
    std::vector<Column>& reusable = free_[range.count];
    if (reusable.empty()) {
      top_ = check(top_ + count, span);
    } else {
      range.first = reusable.back();
      reusable.pop_back();
    }
    return range;
  }

  void release(Range range) {
    if (range.count != 0) free_[range.count].push_back(range.first);
  }

 private:
  uint64_t limit_;
  Column top_ = 0;
  std::unordered_map<uint32_t, std::vector<Column>> free_;  ///< By count.
};

}  // namespace lanework::interp

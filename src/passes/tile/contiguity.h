// Contiguity and alignment: which accesses move whole aligned vectors.
#pragma once

#include "ir/tiles.h"
#include "passes/range_analysis.h"
#include "passes/tile/passes.h"

namespace lanework::passes {

/// A *run* is this many elements of a tile, from a number that is a multiple of it.
constexpr uint32_t kRunBits = 2;
constexpr uint32_t kRun = 1 << kRunBits;

/// The last axis that has more than one element, or else the first.
size_t innermost_axis(const ir::Type* tile);

class Contiguity {
 public:
  explicit Contiguity(const ir::Module& module);

  /// Whether the elements of each run are consecutive in memory from a multiple of kRun, and share one mask.
  bool is_in_runs(const ir::TileAccess& access) const;
  /// Whether the elements of each run of a tile are equal.
  bool is_constant_in_runs(const ir::Value* tile) const { return pattern_of(tile) == Pattern::Constant; }

 private:
  enum class Pattern : uint8_t {
    Unknown,
    Constant,   ///< The elements of a run are equal.
    Ascending,  ///< They count up from a multiple of kRun.
  };

  Pattern pattern_of(const ir::Value* value) const {
    return is_tile(value) && value->type->scalars > 1 ? patterns_[value] : Pattern::Constant;
  }
  /// Whether every element is a multiple of kRun.
  bool is_aligned(const ir::Value* value) const { return ~ranges_.of(value).zeros % kRun == 0; }
  Pattern derive_pattern(const ir::Inst& inst) const;
  Pattern after_broadcast(const ir::Value* source, const ir::Type* type) const;

  RangeAnalysis ranges_;  ///< A tile's range covers all its elements.
  ir::SideTable<ir::Value, Pattern> patterns_;
};

}  // namespace lanework::passes

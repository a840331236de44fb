// Contiguity and alignment: which accesses move whole aligned vectors.
#pragma once

#include "ir/tiles.h"
#include "passes/range_analysis.h"
#include "passes/tile/passes.h"

namespace lanework::passes {

/// A *run* is this many elements of a tile, from a number that is a multiple of it.
constexpr uint32_t kRunBits = 2;
constexpr uint32_t kRun = 1 << kRunBits;
constexpr uint32_t kMostRunBits = 4;

/// The last axis that has more than one element, or else the first.
size_t innermost_axis(const ir::Type* tile);
/// The last axis along which a view's elements are consecutive in memory. Other accesses have none.
std::optional<size_t> dense_axis(const ir::TileAccess& access);

class Contiguity {
 public:
  explicit Contiguity(const ir::Module& module);

  /// Whether the elements of each run are consecutive in memory from a multiple of its length, and share one
  /// mask. An asynchronous copy may ask about runs of up to kMostRunBits.
  bool is_in_runs(const ir::TileAccess& access, uint32_t bits = kRunBits) const;
  /// Whether the elements of each run of a tile are equal.
  bool is_constant_in_runs(const ir::Value* tile) const {
    return pattern_of(tile, kRunBits) == Pattern::Constant;
  }

 private:
  enum class Pattern : uint8_t {
    Unknown,
    Constant,   ///< The elements of a run are equal.
    Ascending,  ///< They count up from a multiple of its length.
  };

  Pattern pattern_of(const ir::Value* value, uint32_t bits) const {
    return is_tile(value) && value->type->scalars > 1 ? patterns_[value][bits] : Pattern::Constant;
  }
  /// Whether every element is a multiple of a run's length.
  bool is_aligned(const ir::Value* value, uint32_t bits) const {
    return ~ranges_.of(value).zeros % (1U << bits) == 0;
  }
  Pattern derive_pattern(const ir::Inst& inst, uint32_t bits) const;
  Pattern after_broadcast(const ir::Value* source, const ir::Type* type, uint32_t bits) const;

  RangeAnalysis ranges_;  ///< A tile's range covers all its elements.
  ir::SideTable<ir::Value, std::array<Pattern, kMostRunBits + 1>> patterns_;  ///< By the bits of a run.
};

}  // namespace lanework::passes

// Which invocation holds which element of a tile, and the loops over them.
//
// Extents are powers of two, so an element's number in C order is a string of bits, and each axis owns some
// of them. Reshaping leaves the bits alone, permuting reorders them, and broadcasting and reducing drop some.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "ir/builder.h"
#include "passes/tile/passes.h"

namespace lanework::passes {

/// One bit of a u32 such as the invocation's index or a loop's counter, or a constant bit.
struct Bit {
  ir::Value* source = nullptr;
  uint32_t position = 0;  ///< With no source, the bit itself.

  auto operator<=>(const Bit&) const = default;
};

/// An element's number, lowest bit first. A *linear layout* is an Index whose bits are those of the
/// invocation's index or else zero; the zeros stand for the bits that number an invocation's slots.
using Index = std::vector<Bit>;
using Positions = std::vector<uint32_t>;

uint32_t bits_in(const ir::Type* tile);
/// Reorders the positions so that those which are among `first` come before the others.
Positions moved_to_front(Positions positions, const Positions& first);

/// The positions from `low` up to `high`.
struct BitRange {
  uint32_t low = 0;
  uint32_t high = 0;

  uint32_t count() const { return high - low; }
  bool contains(uint32_t position) const { return position >= low && position < high; }
  Index of(const Index& index) const { return {index.begin() + low, index.begin() + high}; }
  Index removed_from(Index index) const {
    index.erase(index.begin() + low, index.begin() + high);
    return index;
  }
};

BitRange bits_of_axis(const ir::Type* tile, size_t axis);

/// Whether an element's position within its run is a constant, as it is if one invocation holds the whole
/// run.
bool is_in_slots(const Index& index, uint32_t run_bits);
/// An element's index in the operand of a Reshape, a Permute or a Broadcast. For a Slice it leaves zero the
/// bits that number the slices.
Index index_in_source(const ir::Inst& inst, const Index& index);
/// The index with its lowest bits set to a number.
Index within_run(Index index, uint32_t bits, uint32_t number);

/// Emits the code that enumerates elements. It also remembers the values that have been computed for them,
/// for as long as those are in scope.
class IndexSpace {
 public:
  using Body = std::function<ir::Values(const Index&, ir::Values carried)>;

  IndexSpace(ir::Builder& builder, const TileTarget& target, bool has_runs);

  ir::Builder& builder() const { return builder_; }
  const TileTarget& target() const { return target_; }
  ir::Value* lane() const { return lane_; }
  uint32_t lane_bits() const { return lane_bits_; }

  /// The layout in which neighbouring invocations hold neighbouring elements, or neighbouring runs if the
  /// tile has enough. Where it has fewer elements than there are invocations, several hold each.
  Index default_layout(const ir::Type* tile) const;
  /// Each invocation holds runs of this many bits. Its neighbours hold those that differ from bit `first` up.
  Index layout_in_runs(const ir::Type* tile, uint32_t run_bits, uint32_t first = 0) const;
  /// The positions in a layout that number its slots.
  Positions slots_of(const Index& layout) const;
  /// The bits of the invocation's index that an index uses.
  uint32_t lane_mask(const Index& index) const;
  bool is_replicated(const Index& index) const { return lane_mask(index) + 1 != 1U << lane_bits_; }
  /// True in just one of the invocations that have the same index.
  ir::Value* is_first_holder(const Index& index) const;
  ir::Value* number(const Index& index) const;

  /// Emits `body` for every setting of the bits at `positions`, and passes values from each call to the next.
  /// The first `unrolled` settings, at most, make straight code. `trips`, if given, ends the loop over the
  /// rest early.
  ir::Values fold(Index index, std::span<const uint32_t> positions, uint32_t unrolled, ir::Values carried,
                  const Body& body, ir::Value* trips = nullptr);
  void for_each(const Index& index, std::span<const uint32_t> positions, uint32_t unrolled,
                const std::function<void(const Index&)>& body);
  void for_each_slot(const Index& layout, const std::function<void(const Index&)>& body);

  /// `condition ? if_true() : if_false()`, of which only one runs.
  ir::Values branch(ir::Value* condition, const std::function<ir::Values()>& if_true,
                    const std::function<ir::Values()>& if_false);
  void only_if(ir::Value* condition, const std::function<void()>& body);
  ir::Value* both(ir::Value* a, ir::Value* b) const;

  /// Emits into another block. With `is_nested`, the current block's values are in scope there.
  void inside(ir::Block& block, const std::function<void()>& body, bool is_nested = true);

  /// What is remembered of a tile at an index.
  enum class Aspect : uint8_t { Element, LowHalf, Run, LeftFragment, RightFragment, PairOfF16, PairOfBf16 };
  /// Returns what `make` gave for this key, if that is still in scope, and otherwise calls it.
  ir::Values remembered(const ir::Value* tile, const Index& index, Aspect aspect,
                        const std::function<ir::Values()>& make);

 private:
  using Memo = std::map<std::tuple<const ir::Value*, Index, Aspect>, ir::Values>;

  ir::Builder& builder_;
  const TileTarget& target_;
  ir::Value* lane_;
  uint32_t lane_bits_;
  bool has_runs_;
  ir::SideTable<ir::Value, uint32_t> widths_;  ///< Of the lane and the counters, in bits.
  std::vector<Memo> memos_{1};                 ///< One for each open block.
};

}  // namespace lanework::passes

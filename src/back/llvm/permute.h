#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "back/llvm/code.h"

namespace lanework::llvm {

/// A lane's address, as a constant byte offset from one of a few pointers. A lane with no pointer is skipped.
struct LaneAddress {
  Val pointer;
  int64_t offset = 0;

  bool operator==(const LaneAddress& other) const {
    return pointer.name == other.pointer.name && offset == other.offset;
  }
};

using LaneAddresses = std::vector<LaneAddress>;

/// Loads eight consecutive vectors of four 16-bit scalars, with AVX2. Returns the components, as integers.
Vals load_halves_by_fours(Code& code, const Val& pointer);

/// Whether each lane's address is `bytes` past the previous lane's.
bool is_in_order(std::span<const LaneAddress> addresses, int64_t bytes);

/// Returns two vectors, with the low and the high 16 bits of each word.
Vals split_words(Code& code, const Val& words, uint32_t register_lanes);

/// Convert between four per-component vectors (structure of arrays) and the same scalars in memory order
/// (array of structures), split into four quarters.
Vals interleave(Code& code, const Vals& components);
Vals deinterleave(Code& code, const Vals& quarters);

/// Moves `count` consecutive scalars per lane between memory and `count` vectors, one register's worth of
/// lanes at a time. Addresses whose relative offsets are known at compile time are coalesced into vector
/// accesses.
class Mover {
 public:
  /// With `uses_windows`, it may load whole registers at multiples of their size from a pointer, and store
  /// them back. That is only for memory that no other thread has.
  Mover(Code& code, Ty element, uint32_t count, uint32_t register_lanes, bool uses_windows = false)
      : code_(code),
        element_(element),
        count_(count),
        register_lanes_(register_lanes),
        uses_windows_(uses_windows) {}

  /// Loads the vectors. It may also read small gaps between addresses that share a pointer.
  Vals load(const LaneAddresses& addresses) const;
  void store(const LaneAddresses& addresses, const Vals& vectors) const { stream(addresses, vectors, 0); }

  /// Emits a test that the accessed cache lines start at a multiple of `alignment`. Returns no value unless
  /// the lanes fill whole lines in order.
  Val fills_lines(const LaneAddresses& addresses, uint64_t alignment) const;
  /// Emits non-temporal stores, for which `fills_lines` must have held. An alignment of 0 gives plain stores.
  void stream(const LaneAddresses& addresses, const Vals& vectors, uint64_t alignment) const;

  /// Returns the greatest number of loads that any one register's lanes need.
  size_t most_loads(const LaneAddresses& addresses) const;

  /// Whether the processor's masked moves fit these addresses.
  bool can_mask(const LaneAddresses& addresses, bool has_masked_halves) const;
  Val load_masked(const LaneAddresses& addresses, const Val& mask) const;
  void store_masked(const LaneAddresses& addresses, const Val& vector, const Val& mask) const;

  /// Emits the AVX2 or AVX-512 gather of 32-bit scalars at word offsets from a pointer. Masked-off lanes get
  /// zero.
  Val gather(const Val& pointer, const Val& words, const Val& mask) const;
  /// The same for two scalars in each lane, at the cost of one. It needs AVX-512.
  Vals gather_pairs(const Val& pointer, const Val& words, const Val& mask) const;

  /// Indexes a table of 32-bit scalars by a permutation. It loads one register, or with AVX-512 up to two.
  Val look_up(const Val& table, int64_t length, const Val& indices) const;

  /// Prefetches the cache lines `bytes` past the addresses: into L1 if `is_near`, and otherwise into L2.
  void prefetch(const LaneAddresses& addresses, const Val& bytes, bool is_near) const;

 private:
  using Part = std::span<const LaneAddress>;
  struct Run;

  std::vector<Part> parts_of(const LaneAddresses& addresses) const;
  Val slice(const Val& vector, size_t part) const;
  std::vector<Run> find_runs(Part addresses, int64_t widest_gap) const;
  bool is_in_order(Part part) const { return llvm::is_in_order(part, int64_t{count_} * element_.bytes()); }
  bool should_transpose(Part part, const std::vector<Run>& runs) const;
  Vals load_part(Part part) const;
  LaneAddress window_of(const LaneAddress& address) const;
  std::vector<LaneAddress> windows_of(Part part) const;
  Val load_from(const std::vector<LaneAddress>& windows, Part part) const;
  void store_into(const std::vector<LaneAddress>& windows, Part part, const Val& vector) const;
  void load_run(const Run& run, Vals& vectors) const;
  Vals load_by_transposing(Part part) const;
  void store_part(Part part, const Vals& vectors, uint64_t alignment) const;
  void store_piece(const Val& piece, const LaneAddress& address, uint64_t alignment) const;
  Val pointer_to(const LaneAddress& address) const { return code_.offset(address.pointer, address.offset); }

  Code& code_;
  Ty element_;
  uint32_t count_;
  uint32_t register_lanes_;
  bool uses_windows_;
};

}  // namespace lanework::llvm

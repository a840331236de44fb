#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "back/llvm/code.h"

namespace lanework::llvm {

/// A lane's address: so many bytes from one of a few pointers. A lane without a pointer takes no part.
struct LaneAddress {
  Val pointer;
  int64_t offset = 0;

  bool operator==(const LaneAddress& other) const {
    return pointer.name == other.pointer.name && offset == other.offset;
  }
};

using LaneAddresses = std::vector<LaneAddress>;

/// Whether each lane's address is so many bytes past the one before.
bool is_in_order(std::span<const LaneAddress> addresses, int64_t bytes);

/// The low and the high 16 bits of each word.
Vals split_words(Code& code, const Val& words, uint32_t register_lanes);

/// From a vector for each of four components to the order of memory, in four quarters; and back.
Vals interleave(Code& code, const Vals& components);
Vals deinterleave(Code& code, const Vals& quarters);

/// Moves `count` consecutive scalars for each lane between memory and `count` vectors, a register's lanes at
/// a time. It makes the most of addresses that are known, relative to each other, at compile time.
class Mover {
 public:
  Mover(Code& code, Ty element, uint32_t count, uint32_t register_lanes)
      : code_(code), element_(element), count_(count), register_lanes_(register_lanes) {}

  /// It also reads small gaps between addresses that share a pointer.
  Vals load(const LaneAddresses& addresses) const;
  void store(const LaneAddresses& addresses, const Vals& vectors) const { stream(addresses, vectors, 0); }

  /// Absent unless the lanes fill whole cache lines in order; else, whether those start at the alignment.
  Val fills_lines(const LaneAddresses& addresses, uint64_t alignment) const;
  /// Stores round the caches, given what `fills_lines` confirms. An alignment of 0 is a plain store.
  void stream(const LaneAddresses& addresses, const Vals& vectors, uint64_t alignment) const;

  /// The most loads that one register's lanes take.
  size_t most_loads(const LaneAddresses& addresses) const;

  /// Whether the processor's masked moves fit these addresses.
  bool can_mask(const LaneAddresses& addresses) const;
  Val load_masked(const LaneAddresses& addresses, const Val& mask) const;
  void store_masked(const LaneAddresses& addresses, const Val& vector, const Val& mask) const;

  /// AVX2's or AVX-512's instruction: the 32-bit scalars so many words from a pointer, and zero outside the
  /// mask.
  Val gather(const Val& pointer, const Val& words, const Val& mask) const;

  /// Asks for the lines that lie so many bytes past the addresses. Those that are `near` will be wanted soon.
  void prefetch(const LaneAddresses& addresses, const Val& bytes, bool is_near) const;

 private:
  using Part = std::span<const LaneAddress>;
  struct Run;

  std::vector<Part> parts_of(const LaneAddresses& addresses) const;
  Val slice(const Val& vector, size_t part) const;
  Val hidden(const Val& mask) const;
  std::vector<Run> find_runs(Part addresses, int64_t widest_gap) const;
  bool is_in_order(Part part) const { return llvm::is_in_order(part, int64_t{count_} * element_.bytes()); }
  bool should_transpose(Part part, const std::vector<Run>& runs) const;
  Vals load_part(Part part) const;
  void load_run(const Run& run, Vals& vectors) const;
  Vals load_by_transposing(Part part) const;
  void store_part(Part part, const Vals& vectors, uint64_t alignment) const;
  void store_piece(const Val& piece, const LaneAddress& address, uint64_t alignment) const;
  Val pointer_to(const LaneAddress& address) const { return code_.offset(address.pointer, address.offset); }

  Code& code_;
  Ty element_;
  uint32_t count_;
  uint32_t register_lanes_;
};

}  // namespace lanework::llvm

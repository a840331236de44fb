// Moves data between lanes and memory when the lanes' addresses are known, relative to each other, at compile
// time.
#pragma once

#include <cstdint>
#include <vector>

#include "back/llvm/code.h"

namespace lanework::llvm {

/// A lane's address: so many bytes from one of a few pointers.
struct LaneAddress {
  Val pointer;
  int64_t offset = 0;
};

using LaneAddresses = std::vector<LaneAddress>;

/// Loads `count` consecutive scalars for each lane, and gives a vector for each of them. It also reads small
/// gaps between addresses that share a pointer.
Vals load_lanes(Code& code, const LaneAddresses& addresses, Ty element, uint32_t count);

/// The reverse, which writes no gap.
void store_lanes(Code& code, const LaneAddresses& addresses, const Vals& vectors);

}  // namespace lanework::llvm

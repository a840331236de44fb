// Specialisation of a tile kernel on its arguments. The runtime looks at a few of them before each dispatch,
// and compiles a variant for what it finds. So nothing that is used for speed is merely assumed.
#pragma once

#include <bit>
#include <span>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

enum class Fact : uint8_t { None, MultipleOf2, MultipleOf4, MultipleOf8, MultipleOf16, Zero, One };
using Facts = std::vector<Fact>;

/// A question about an integer parameter, or about the address and the size of a buffer.
struct Probe {
  uint32_t slot = 0;
  uint32_t offset = 0;  ///< Of the parameter in its buffer.
  uint32_t bytes = 0;   ///< Of the parameter, or 0 if the question is about the buffer.
  bool asks_zero = false;
  bool asks_one = false;
  bool is_usually_one = false;  ///< The stride of an array's last axis.
  uint32_t multiples = 0;       ///< The sum of the powers of two to ask about.
  /// If there are any, the multiples matter only if one of these probes, which are of strides, finds a 1.
  std::vector<uint32_t> if_dense;

  bool is_of_buffer() const { return bytes == 0; }
  /// For a buffer, `bits` is the bitwise or of its address and its size.
  Fact fact_about(Bits bits) const {
    if (bits <= 1 && (bits == 0 ? asks_zero : asks_one)) return bits == 0 ? Fact::Zero : Fact::One;
    const Bits divisors = bits ^ (bits - 1);
    return static_cast<Fact>(std::bit_width((multiples & divisors) | 1) - 1);
  }
};

/// The questions whose answers would change the code: whether a stride is 1, and how a flag is set that
/// chooses between tiles. With `needs_alignment`, also those that decide whether accesses can be vectors.
std::vector<Probe> find_probes(const ir::Module& module, bool needs_alignment);

/// Drops the facts that would not change the code, given the others.
void drop_idle_facts(std::span<const Probe> probes, Facts& facts);

/// Makes each fact visible in the IR.
void specialize(ir::Module& module, std::span<const Probe> probes, const Facts& facts);

}  // namespace lanework::passes

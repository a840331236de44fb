#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "base/limits.h"

namespace lanework::interp {

/// A set of invocations, by local invocation index.
struct Mask {
  static constexpr uint32_t kWordBits = 64;

  std::array<uint64_t, limits::kWorkgroupInvocations / kWordBits> words{};

  static Mask first(uint32_t count) {
    Mask mask;
    for (uint32_t lane = 0; lane < count; ++lane) mask.insert(lane);
    return mask;
  }

  bool contains(uint32_t lane) const { return (words[lane / kWordBits] >> lane % kWordBits & 1) != 0; }
  void insert(uint32_t lane) { words[lane / kWordBits] |= uint64_t{1} << lane % kWordBits; }

  void insert(const Mask& other) {
    for (uint32_t i = 0; i < words.size(); ++i) words[i] |= other.words[i];
  }
  void erase(const Mask& other) {
    for (uint32_t i = 0; i < words.size(); ++i) words[i] &= ~other.words[i];
  }
};

/// A mask with the range that encloses its members, so that a few active invocations of a large workgroup are
/// cheap to visit.
class Lanes {
 public:
  Lanes() = default;
  Lanes(const Mask& mask, uint32_t invocations) { assign(mask, invocations); }

  void assign(const Mask& mask, uint32_t invocations) {
    mask_ = mask;
    first_ = end_ = count_ = 0;
    for (uint32_t base = 0; base < invocations; base += Mask::kWordBits) {
      const uint64_t word = mask.words[base / Mask::kWordBits];
      if (word == 0) continue;
      if (count_ == 0) first_ = base + std::countr_zero(word);
      end_ = base + std::bit_width(word);
      count_ += std::popcount(word);
    }
  }

  const Mask& mask() const { return mask_; }
  bool empty() const { return count_ == 0; }
  uint32_t count() const { return count_; }
  uint32_t first() const { return first_; }
  uint32_t end() const { return end_; }
  uint32_t extent() const { return end_ - first_; }
  bool is_dense() const { return count_ == extent(); }

  /// Visits the members in order.
  template <typename Visit>
  void for_each(Visit visit) const {
    const uint32_t end = end_;
    if (is_dense()) {
      for (uint32_t lane = first_; lane < end; ++lane) visit(lane);
      return;
    }
    for (uint32_t base = 0; base < end; base += Mask::kWordBits) {
      for (uint64_t word = mask_.words[base / Mask::kWordBits]; word != 0; word &= word - 1) {
        visit(base + std::countr_zero(word));
      }
    }
  }

 private:
  Mask mask_;
  uint32_t first_ = 0;
  uint32_t end_ = 0;
  uint32_t count_ = 0;
};

}  // namespace lanework::interp

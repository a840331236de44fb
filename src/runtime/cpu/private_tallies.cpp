#include "runtime/cpu/private_tallies.h"

#include <algorithm>
#include <atomic>

namespace lanework::cpu {
namespace {

using Merge = llvm::Tally::Merge;
using runtime::BoundBuffer;

constexpr uint64_t kLargestCopy = 4 << 20;

uint32_t identity(Merge merge) {
  if (merge == Merge::And || merge == Merge::UnsignedMin) return UINT32_MAX;
  return merge == Merge::SignedMin ? 0x7FFFFFFF : merge == Merge::SignedMax ? 0x80000000 : 0;
}

uint32_t merged(Merge merge, uint32_t a, uint32_t b) {
  const bool is_less = static_cast<int32_t>(a) < static_cast<int32_t>(b);
  switch (merge) {
    case Merge::And: return a & b;
    case Merge::Or: return a | b;
    case Merge::Xor: return a ^ b;
    case Merge::UnsignedMin: return std::min(a, b);
    case Merge::UnsignedMax: return std::max(a, b);
    case Merge::SignedMin: return is_less ? a : b;
    case Merge::SignedMax: return is_less ? b : a;
    default: return a + b;
  }
}

}  // namespace

PrivateTallies::PrivateTallies(const llvm::Tallies& tallies, std::span<const BoundBuffer> buffers,
                               uint64_t invocations) {
  for (uint32_t i = 0; i < tallies.size() && tallies[i].merge != Merge::None; ++i) {
    const BoundBuffer& shared = buffers[tallies[i].slot];
    const auto overlaps = [&](const BoundBuffer& other) { return shared.overlaps(other); };
    if (shared.size > std::min(kLargestCopy, invocations) || std::ranges::count_if(buffers, overlaps) > 1)
      continue;
    if (buffers_.empty()) buffers_.assign(buffers.begin(), buffers.end());
    copies_.push_back(
        {tallies[i].merge, shared.address, std::vector(shared.size / 4, identity(tallies[i].merge))});
    buffers_[tallies[i].slot].address = copies_.back().words.data();
    private_bits_ |= 1U << i;
  }
}

void PrivateTallies::bind(llvm::KernelArguments& arguments) const {
  if (copies_.empty()) return;
  arguments.buffers = buffers_.data();
  arguments.private_tallies = private_bits_;
}

// A word that no atomic changed is left alone, since it may be padding or a plain member.
void PrivateTallies::merge() const {
  for (const Copy& copy : copies_) {
    for (size_t i = 0; i < copy.words.size(); ++i) {
      if (copy.words[i] == identity(copy.merge)) continue;
      const std::atomic_ref word(static_cast<uint32_t*>(copy.shared)[i]);
      uint32_t old = word.load(std::memory_order_relaxed);
      while (!word.compare_exchange_weak(old, merged(copy.merge, old, copy.words[i]),
                                         std::memory_order_relaxed)) {
      }
    }
  }
}

}  // namespace lanework::cpu

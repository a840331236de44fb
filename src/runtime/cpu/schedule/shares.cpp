#include "runtime/cpu/schedule/shares.h"

#include <algorithm>
#include <new>
#include <utility>

namespace lanework::cpu {
namespace {

/// A chunk is the remainder of its share divided by this.
constexpr uint64_t kChunkDivisor = 16;

}  // namespace

Shares::Shares(uint64_t total, uint32_t count, uint64_t least_chunk)
    : memory_(count * sizeof(Share)),
      shares_(memory_.data() ? std::span(memory_.data<Share>(), count) : std::span(&only_, 1)),
      least_chunk_(least_chunk) {
  uint64_t first = 0;
  for (size_t i = 0; i < shares_.size(); ++i) {
    const uint64_t end = first + (total - first) / (shares_.size() - i);
    new (&shares_[i]) Share{std::exchange(first, end), end};
  }
}

std::optional<Shares::Chunk> Shares::take(uint32_t& share) {
  for (size_t tried = 0; tried < shares_.size(); ++tried, ++share) {
    share %= shares_.size();
    auto& [next, end] = shares_[share];
    const uint64_t seen = next.load(std::memory_order_relaxed);
    if (seen >= end) continue;
    const uint64_t size = std::max((end - seen) / kChunkDivisor, least_chunk_);
    const uint64_t first = next.fetch_add(size, std::memory_order_relaxed);
    if (first < end) return Chunk{first, std::min(first + size, end)};
  }
  return std::nullopt;
}

bool Shares::is_any_left() const {
  return std::ranges::any_of(shares_, [](const Share& share) { return share.next < share.end; });
}

}  // namespace lanework::cpu

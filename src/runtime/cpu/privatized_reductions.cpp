#include "runtime/cpu/privatized_reductions.h"

#include <algorithm>
#include <atomic>

namespace lanework::cpu {
namespace {

using Merge = llvm::Reduction::Merge;
using runtime::BoundBuffer;

constexpr uint64_t kLargestCopy = 4 << 20;

template <typename Word>
Word identity(Merge merge) {
  constexpr Word kOnes = ~Word{0};
  if (merge == Merge::And || merge == Merge::UnsignedMin) return kOnes;
  return merge == Merge::SignedMin ? kOnes >> 1 : merge == Merge::SignedMax ? ~(kOnes >> 1) : 0;
}

template <typename Word>
Word merged(Merge merge, Word a, Word b) {
  const bool is_less = static_cast<std::make_signed_t<Word>>(a) < static_cast<std::make_signed_t<Word>>(b);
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

// Skip integers that still hold the identity, since they may be padding or non-atomic members.
template <typename Word>
void merge_into(void* shared, const std::vector<Word>& own, Merge merge) {
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] == identity<Word>(merge)) continue;
    const std::atomic_ref word(static_cast<Word*>(shared)[i]);
    Word old = word.load(std::memory_order_relaxed);
    while (!word.compare_exchange_weak(old, merged(merge, old, own[i]), std::memory_order_relaxed)) {
    }
  }
}

}  // namespace

PrivatizedReductions::PrivatizedReductions(const llvm::Reductions& reductions,
                                           std::span<const BoundBuffer> buffers, uint64_t invocations) {
  for (uint32_t i = 0; i < reductions.size() && reductions[i].merge != Merge::None; ++i) {
    const BoundBuffer& shared = buffers[reductions[i].slot];
    const auto overlaps = [&](const BoundBuffer& other) { return shared.overlaps(other); };
    if (shared.size > std::min(kLargestCopy, invocations) || std::ranges::count_if(buffers, overlaps) > 1)
      continue;
    if (buffers_.empty()) buffers_.assign(buffers.begin(), buffers.end());
    Copy& copy = copies_.emplace_back(Copy{reductions[i].merge, shared.address, {}});
    const auto fill = [&]<typename Word>(Word first) {
      return static_cast<void*>(
          copy.words.emplace<std::vector<Word>>(shared.size / sizeof(Word), first).data());
    };
    buffers_[reductions[i].slot].address = reductions[i].bytes == 8 ? fill(identity<uint64_t>(copy.merge))
                                                                    : fill(identity<uint32_t>(copy.merge));
    private_bits_ |= 1U << i;
  }
}

void PrivatizedReductions::bind(llvm::KernelArguments& arguments) const {
  if (copies_.empty()) return;
  arguments.buffers = buffers_.data();
  arguments.privatized_reductions = private_bits_;
}

void PrivatizedReductions::merge() const {
  for (const Copy& copy : copies_)
    std::visit([&](const auto& words) { merge_into(copy.shared, words, copy.merge); }, copy.words);
}

}  // namespace lanework::cpu

#include "runtime/cpu/schedule/privatized_reductions.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>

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
void merge_into(void* shared, std::span<const Word> own, Merge merge) {
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] == identity<Word>(merge)) continue;
    const std::atomic_ref word(static_cast<Word*>(shared)[i]);
    Word old = word.load(std::memory_order_relaxed);
    while (!word.compare_exchange_weak(old, merged(merge, old, own[i]), std::memory_order_relaxed)) {
    }
  }
}

/// Returns a bit for each reduction that is worth a private copy.
uint32_t choose_private(const llvm::Reductions& reductions, std::span<const BoundBuffer> buffers,
                        uint64_t invocations) {
  uint32_t bits = 0;
  for (uint32_t i = 0; i < reductions.size() && reductions[i].merge != Merge::None; ++i) {
    const BoundBuffer& shared = buffers[reductions[i].slot];
    const auto overlaps = [&](const BoundBuffer& other) { return shared.overlaps(other); };
    if (shared.size <= std::min(kLargestCopy, invocations) && std::ranges::count_if(buffers, overlaps) == 1)
      bits |= 1U << i;
  }
  return bits;
}

uint64_t in_lines(uint64_t bytes) { return llvm::round_up(bytes, llvm::kCacheLine); }

}  // namespace

template <typename Visit>
void PrivatizedReductions::for_each_private(const Visit& visit) const {
  for (uint32_t bits = private_bits_; bits != 0; bits &= bits - 1) {
    const llvm::Reduction& reduction = reductions_[std::countr_zero(bits)];
    reduction.bytes == 8 ? visit(reduction, uint64_t{}) : visit(reduction, uint32_t{});
  }
}

uint64_t PrivatizedReductions::bytes_needed() const {
  uint64_t bytes = private_bits_ != 0 ? in_lines(shared_.size_bytes()) : 0;
  for_each_private([&](const llvm::Reduction& one, auto) { bytes += in_lines(shared_[one.slot].size); });
  return bytes;
}

PrivatizedReductions::PrivatizedReductions(const llvm::Reductions& reductions,
                                           std::span<const BoundBuffer> buffers, uint64_t invocations)
    : reductions_(reductions),
      shared_(buffers),
      private_bits_(choose_private(reductions, buffers, invocations)),
      memory_(bytes_needed()) {
  if (!memory_.data()) private_bits_ = 0;
  if (private_bits_ == 0) return;
  auto* own = memory_.data<BoundBuffer>();
  std::ranges::uninitialized_copy(buffers, std::span(own, buffers.size()));
  std::byte* next = memory_.data() + in_lines(buffers.size_bytes());
  for_each_private([&]<typename Word>(const llvm::Reduction& reduction, Word) {
    const uint64_t size = buffers[reduction.slot].size;
    std::uninitialized_fill_n(reinterpret_cast<Word*>(next), size / sizeof(Word),
                              identity<Word>(reduction.merge));
    own[reduction.slot] = {next, size};
    next += in_lines(size);
  });
}

void PrivatizedReductions::bind(llvm::KernelArguments& arguments) const {
  if (private_bits_ == 0) return;
  arguments.buffers = memory_.data();
  arguments.privatized_reductions = private_bits_;
}

void PrivatizedReductions::merge() const {
  for_each_private([&]<typename Word>(const llvm::Reduction& reduction, Word) {
    const BoundBuffer& own = memory_.data<BoundBuffer>()[reduction.slot];
    merge_into<Word>(shared_[reduction.slot].address,
                     {static_cast<const Word*>(own.address), own.size / sizeof(Word)}, reduction.merge);
  });
}

}  // namespace lanework::cpu

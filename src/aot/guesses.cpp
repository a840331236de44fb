#include "aot/guesses.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace lanework::aot {
namespace {

constexpr size_t kMostParameters = std::numeric_limits<decltype(Facts::ones)>::digits;
/// Each doubles the number of variants.
constexpr int kMostFreeFlags = 2;

}  // namespace

Guesses::Guesses(const ir::Module& kernel) {
  if (kernel.has_tiles()) probes_ = passes::find_probes(kernel, /*needs_alignment=*/false);
  std::erase_if(probes_,
                [](const passes::Probe& probe) { return !probe.is_usually_one && !probe.asks_zero; });
  probes_.resize(std::min(probes_.size(), kMostParameters));
}

std::vector<Parameter> Guesses::parameters() const {
  std::vector<Parameter> parameters;
  parameters.reserve(probes_.size());
  for (const passes::Probe& probe : probes_) parameters.push_back({probe.slot, probe.offset, probe.bytes});
  return parameters;
}

std::vector<Facts> Guesses::all() const {
  const auto every = static_cast<uint16_t>((1U << probes_.size()) - 1);
  uint16_t flags = 0;
  for (size_t i = 0; i < probes_.size(); ++i) flags |= probes_[i].asks_zero ? 1U << i : 0;
  if (std::popcount(flags) > kMostFreeFlags) flags = 0;
  std::vector<Facts> guesses;
  for (uint32_t zeros = 0; every != 0 && zeros <= flags; ++zeros) {
    if ((zeros & ~flags) == 0)
      guesses.push_back({static_cast<uint16_t>(zeros), static_cast<uint16_t>(every & ~zeros)});
  }
  guesses.emplace_back();
  return guesses;
}

void Guesses::specialize(ir::Module& kernel, Facts facts) const {
  if ((facts.zeros | facts.ones) == 0) return;
  passes::Facts each(probes_.size());
  for (size_t i = 0; i < each.size(); ++i)
    each[i] = (facts.ones >> i & 1) != 0 ? passes::Fact::One : passes::Fact::Zero;
  passes::specialize(kernel, probes_, each);
}

}  // namespace lanework::aot

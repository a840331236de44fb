#pragma once

#include <vector>

#include "lanework/tile.h"

namespace lanework::ops {

using tile::Index;
using tile::Tile;

/// Makes `count` sums, which start at zero. `next(step, sums)` gives them after each step. If `chain` is not
/// 0, each so many steps are summed on their own.
template <typename Sum>
std::vector<Sum> sum_over(size_t count, const Index& begin, const Index& end, uint32_t chain,
                          const auto& next) {
  using Sums = std::vector<Sum>;
  const auto fold = [count](const Index& first, const Index& limit, const auto& step) {
    std::vector<tile::Variable<float, Sum::kShape>> sums(count, Sum(0));
    tile::loop(first, limit, [&](const Index& number) {
      const Sums values = step(number, Sums(sums.begin(), sums.end()));
      for (size_t i = 0; i < count; ++i) sums[i] = values[i];
    });
    return Sums(sums.begin(), sums.end());
  };
  if (chain == 0) return fold(begin, end, next);
  return fold(0, cdiv(end - begin, chain), [&](const Index& number, const Sums& so_far) {
    const Sums parts = fold(begin + number * chain, minimum(begin + (number + 1) * chain, end), next);
    Sums sums;
    for (size_t i = 0; i < count; ++i) sums.push_back(so_far[i] + parts[i]);
    return sums;
  });
}

/// The same for a step that only adds `terms(step)` to the sums.
template <typename Sum>
std::vector<Sum> add_over(size_t count, const Index& begin, const Index& end, uint32_t chain,
                          const auto& terms) {
  return sum_over<Sum>(count, begin, end, chain, [&](const Index& step, const std::vector<Sum>& so_far) {
    std::vector<Sum> next;
    for (const Sum& term : terms(step)) next.push_back(so_far[next.size()] + term);
    return next;
  });
}

}  // namespace lanework::ops

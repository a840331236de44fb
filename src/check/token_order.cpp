#include "check/token_order.h"

#include <algorithm>

namespace lanework::check {

bool History::contains(AccessId access) const {
  const auto found = by_block_.find(access.block);
  if (found == by_block_.end()) return false;
  const Intervals& intervals = *found->second;
  const auto next = std::ranges::upper_bound(intervals, access.position, {}, &Intervals::value_type::second);
  return next != intervals.end() && next->first <= access.position;
}

void History::add(AccessId access) {
  merge(access.block, std::make_shared<Intervals>(1, std::pair(access.position, access.position + 1)));
}

void History::merge(const History& other) {
  for (const auto& [block, intervals] : other.by_block_) merge(block, intervals);
}

void History::merge(uint32_t block, const std::shared_ptr<const Intervals>& other) {
  std::shared_ptr<const Intervals>& own = by_block_[block];
  if (!own || own == other) {
    own = other;
    return;
  }
  Intervals all;
  std::ranges::merge(*own, *other, std::back_inserter(all));
  Intervals joined;
  for (const auto& [begin, end] : all) {
    if (joined.empty() || joined.back().second < begin) joined.emplace_back(begin, end);
    joined.back().second = std::max(joined.back().second, end);
  }
  own = std::make_shared<Intervals>(std::move(joined));
}

}  // namespace lanework::check

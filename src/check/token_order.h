// The happens-before relation of Tile IR's memory model.
//
// Within a block, one access follows another only if its token does. Across blocks, an acquire that reads
// what a release wrote follows everything that the release's token did.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace lanework::check {

/// One execution of an access: its block's position in the run, and its position among that block's accesses.
struct AccessId {
  uint32_t block = 0;
  uint32_t position = 0;

  bool operator==(const AccessId&) const = default;
};

/// A set of accesses: those that a token follows. Copies are cheap.
class History {
 public:
  bool contains(AccessId access) const;
  void add(AccessId access);
  void merge(const History& other);

 private:
  /// Sorted, disjoint intervals of positions. A chain of tokens makes just one.
  using Intervals = std::vector<std::pair<uint32_t, uint32_t>>;

  void merge(uint32_t block, const std::shared_ptr<const Intervals>& other);

  std::map<uint32_t, std::shared_ptr<const Intervals>> by_block_;
};

}  // namespace lanework::check

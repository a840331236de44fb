#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

/// A scoped hash table for value numbering. It holds the pure instructions and reads that dominate the
/// current point of a forward walk.
class ValueTable {
 public:
  /// Returns an earlier equivalent instruction. If there is none, records this one and returns null.
  const ir::Inst* find_or_add(const ir::Inst& inst);
  /// Invalidates the reads that `inst` may clobber. Call it for each side effect, and on entering a loop.
  void note_effects(const ir::Inst& inst);

  size_t mark() const { return added_.size(); }
  void forget(size_t mark);

 private:
  struct Key {
    const ir::Inst* inst;
    uint32_t version;  ///< The version of the memory that it reads.

    bool operator==(const Key& other) const;
  };
  struct Hash {
    size_t operator()(const Key& key) const;
  };

  uint32_t version_of(const ir::Variable* variable) const;

  std::unordered_map<Key, const ir::Inst*, Hash> known_;
  std::vector<Key> added_;
  // The time of the last write to each kind of memory. All buffers share one, since two bindings may alias.
  uint32_t clock_ = 0;
  uint32_t everything_ = 0;
  uint32_t buffers_ = 0;
  ir::SideTable<ir::Variable, uint32_t> variables_;
};

}  // namespace lanework::passes

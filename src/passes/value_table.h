#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

/// The pure instructions and reads that are visible at a point of a walk in order, to find those that repeat.
class ValueTable {
 public:
  /// An earlier instruction with the same results, or else null, and then this one is remembered.
  const ir::Inst* find_or_add(const ir::Inst& inst);
  /// Lets an instruction with effects, or the start of a loop, outdate the reads before it.
  void note_effects(const ir::Inst& inst);

  size_t mark() const { return added_.size(); }
  void forget(size_t mark);

 private:
  struct Key {
    const ir::Inst* inst;
    uint32_t version;  ///< Of the memory that it reads.

    bool operator==(const Key& other) const;
  };
  struct Hash {
    size_t operator()(const Key& key) const;
  };

  uint32_t version_of(const ir::Variable* variable) const;

  std::unordered_map<Key, const ir::Inst*, Hash> known_;
  std::vector<Key> added_;
  // When each was last written. Buffers count as one, since two bindings may share memory.
  uint32_t clock_ = 0;
  uint32_t everything_ = 0;
  uint32_t buffers_ = 0;
  ir::SideTable<ir::Variable, uint32_t> variables_;
};

}  // namespace lanework::passes

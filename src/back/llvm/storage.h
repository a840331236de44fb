#pragma once

#include <cstdint>

#include "back/llvm/code.h"
#include "ir/module.h"

namespace lanework::llvm {

/// The address and size of each variable.
class Storage {
 public:
  /// This many bytes on each side of a workgroup or function variable may be read and written back unchanged.
  static constexpr int64_t kMargin = 1024;

  /// Emits the set-up code that runs once per call. Function variables get `copies` copies, for gangs that
  /// take turns between barriers.
  Storage(Code& code, const ir::Module& module, const Val& buffers, const Val& scratch, uint32_t copies);

  static bool is_scratch(const ir::Variable* variable) {
    return variable->writable && !variable->is_buffer();
  }

  uint64_t scratch_bytes() const { return scratch_bytes_; }
  /// Selects the gang whose copy of the function variables is used.
  void set_gang(Val gang) { gang_ = std::move(gang); }

  Val start(const ir::Variable* variable) const;
  Val size(const ir::Variable* variable) const { return entries_[variable].size; }
  /// The bytes from the start that an inactive lane may load. For a buffer, that is more than its size.
  Val loadable(const ir::Variable* variable) const { return entries_[variable].loadable; }
  Val buffer_size(uint32_t slot) const { return size(buffers_[slot]); }
  void clear(const ir::Variable* variable) const;

  Val outgrows_caches(const ir::Variable* buffer) const;

  void set_private(uint32_t slot, Val is_private) {
    entries_[buffers_[slot]].is_private = std::move(is_private);
  }
  /// Returns the run-time flag that says whether a buffer is this thread's copy of a privatised reduction, or
  /// no value if it never is.
  Val is_private(const ir::Variable* buffer) const { return entries_[buffer].is_private; }

  /// Loads a word of a read-only buffer once for the whole call, so that what the precondition proved from it
  /// stays true even if another thread overwrites it.
  Val fix_word(uint32_t slot, int64_t offset);
  /// Returns the word that `fix_word` loaded from this place, or no value.
  Val fixed_word(const ir::Variable* variable, int64_t offset) const;

 private:
  struct Entry {
    Val start;
    Val size;
    Val loadable;
    Val is_private;
  };

  Code& code_;
  const std::vector<ir::Variable*>& buffers_;
  std::map<std::pair<const ir::Variable*, int64_t>, Val> fixed_words_;
  bool has_copies_;
  Val gang_;
  uint64_t scratch_bytes_ = 0;
  ir::SideTable<ir::Variable, Entry> entries_;
};

}  // namespace lanework::llvm

#pragma once

#include <cstdint>

#include "back/llvm/code.h"
#include "ir/module.h"

namespace lanework::llvm {

/// Where each variable is.
class Storage {
 public:
  /// This much may be read, and written back unchanged, on each side of a workgroup or function variable.
  static constexpr int64_t kMargin = 1024;

  /// Emits what a call needs once. Function variables get `copies` copies, for gangs that run by turns.
  Storage(Code& code, const ir::Module& module, const Val& buffers, const Val& scratch, uint32_t copies);

  static bool is_scratch(const ir::Variable* variable) {
    return variable->writable && !variable->is_buffer();
  }

  uint64_t scratch_bytes() const { return scratch_bytes_; }
  /// Chooses the copy of the function variables.
  void set_gang(Val gang) { gang_ = std::move(gang); }

  Val start(const ir::Variable* variable) const;
  Val size(const ir::Variable* variable) const { return entries_[variable].size; }
  void clear(const ir::Variable* variable) const;

 private:
  struct Entry {
    Val start;
    Val size;
  };

  Code& code_;
  bool has_copies_;
  Val gang_;
  uint64_t scratch_bytes_ = kMargin;
  ir::SideTable<ir::Variable, Entry> entries_;
};

}  // namespace lanework::llvm

// Copies of instructions and of whole modules.
#pragma once

#include "ir/module.h"

namespace lanework::ir {

/// A map from values to their replacements. The IR has no use lists, so a pass applies this to the operands
/// of each instruction that it visits.
class Substitution {
 public:
  void set(const Value* from, Value* to) { replacements_[from] = to; }
  Value* operator()(Value* value) const { return replacements_[value] ? replacements_[value] : value; }
  void apply(Values& values) const {
    for (Value*& value : values) value = (*this)(value);
  }

 private:
  SideTable<Value, Value*> replacements_;
};

/// Clones instructions. Operands and exit targets are remapped to their most recent clones, if they have any.
class Cloner {
 public:
  explicit Cloner(Module& module) : module_(module) {}

  Substitution values;

  /// Appends a copy whose blocks are still empty.
  Inst* copy_shell(const Inst& inst, Block& to);
  void copy(const Inst& inst, Block& to);
  void retarget(const Inst* from, Inst* to) { targets_[from] = to; }

 private:
  Module& module_;
  SideTable<Inst, Inst*> targets_;
};

/// Clones a module that has one function. The clone borrows its names and types from the original module (the
/// first, in a chain of clones).
Module copy_of(const Module& module);

}  // namespace lanework::ir

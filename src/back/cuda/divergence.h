#pragma once

#include <vector>

#include "ir/module.h"

namespace lanework::cuda {

/// Finds where the lanes of a warp may take different ways. Elsewhere their mask needs no ballot.
class Divergence {
 public:
  explicit Divergence(const ir::Module& module);

  /// Whether lanes that compute the value together may get different ones.
  bool varies(const ir::Value* value) const { return gave_up_ || varying_[value]; }
  /// Whether lanes that enter the construct together may leave it apart.
  bool parts(const ir::Inst* construct) const { return gave_up_ || parting_[construct]; }

 private:
  void visit(const ir::Block& block);
  void visit_construct(const ir::Inst& construct);
  void visit_exit(const ir::Inst& exit);
  bool makes_varying(const ir::Inst& inst) const;
  void flow(const ir::Values& from, const ir::Values& to);
  void mark(bool& flag);

  ir::SideTable<ir::Value, bool> varying_;
  ir::SideTable<ir::Inst, bool> parting_;
  std::vector<const ir::Inst*> open_;
  bool changed_ = true;
  bool gave_up_ = false;
};

}  // namespace lanework::cuda

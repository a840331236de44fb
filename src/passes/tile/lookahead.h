#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "passes/loops.h"
#include "passes/rewrite.h"

namespace lanework::passes {

std::vector<ir::Inst*> exits_of(const ir::Inst& loop);

/// Whether an instruction of a block, at any depth, comes before every one with the operation `op`.
bool precedes_all(const ir::Block& block, const ir::Inst& early, ir::Op op);

/// The part of a loop's body that can run for any iteration at any time: it only computes on the induction
/// variables, and reads memory that never changes.
class Lookahead {
 public:
  explicit Lookahead(const ir::Inst& loop);

  bool knows(const ir::Value* value) const { return !is_unknown_[value]; }
  /// Whether the loop has one exit, whose test it knows, and which comes before any tile is staged.
  bool knows_the_end() const { return test_ && exits_of(loop_).size() == 1; }
  /// Whether it may gather for an iteration that never runs. Unlike a view, a gather has no edge to stop at.
  bool may_overrun() const;

  /// Computes what is known of the iteration `distance` after the current one, or else after the first.
  /// `use` gets a builder whose code is skipped if that iteration is sure not to run.
  void emit(ir::Builder& builder, ir::Value* distance, bool is_in_loop,
            const std::function<void(ir::Builder&, const ir::Substitution&)>& use) const;

 private:
  const ir::Inst& loop_;
  ir::SideTable<ir::Value, bool> is_unknown_;
  std::vector<InductionVariable> variables_;
  std::vector<const ir::Inst*> slice_;
  std::optional<ExitTest> test_;
};

}  // namespace lanework::passes

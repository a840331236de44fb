#include <utility>

#include "back/text/steps.h"

namespace lanework::text {
namespace {

using ir::Op;
using Kind = Stmt::Kind;

/// Rewrites `n > i` as `i < n`, which reads better. That is safe, since evaluating n cannot change a
/// loop-carried variable.
void put_counter_first(Expr& test) {
  if (!test.is(Op::Gt) && !test.is(Op::Ge)) return;
  const Local* right = test.operands[1]->local;
  if (!right || right->kind != Local::Kind::Carried) return;
  test.op = test.op == Op::Gt ? Op::Lt : Op::Le;
  std::swap(test.operands[0], test.operands[1]);
}

class ForRecovery {
 public:
  explicit ForRecovery(Outline& outline) : outline_(outline) {}

  /// Walks backwards, so that it knows which variables are used after each loop.
  void recover_in(Block& block) {
    for (size_t i = block.size(); i-- > 0;) {
      Stmt* stmt = block[i];
      if (!stmt) continue;
      if (stmt->kind == Kind::Loop) recover(*stmt, i > 0 ? block[i - 1] : nullptr);
      if (stmt->start) block[i - 1] = nullptr;
      for (Block& inner : stmt->blocks) recover_in(inner);
      for (const Stmt* part : {stmt->start, stmt, stmt->step}) {
        if (part) for_each_local(*part, [&](const Local* local) { is_used_later_[local] = true; });
      }
    }
    std::erase(block, nullptr);
  }

 private:
  template <typename Visit>
  static void for_each_local(const Stmt& stmt, Visit visit) {
    for (const Expr* root : {stmt.target, stmt.value}) {
      walk(root, [&](const Expr& expr) {
        if (expr.local) visit(expr.local);
      });
    }
  }

  void recover(Stmt& loop, Stmt* before) {
    Block& body = loop.blocks[0];
    if (body.empty() || !is_conditional(*body.front(), Kind::Break)) return;
    for (const Stmt* stmt : body) {
      if (stmt->kind == Kind::Declare) declared_in_[stmt->local] = &loop;
    }
    const Local* fresh = before ? set_by(*before) : nullptr;

    if (loop.blocks.size() == 2) {
      const Block& between = loop.blocks[1];
      if (between.size() > 1 || (between.size() == 1 && !can_be_step(*between[0], loop))) return;
      if (!between.empty()) loop.step = between[0];
      loop.blocks.pop_back();
    } else if (const Local* counter = counter_of(*body.back());
               counter && (counter == fresh || mentions(body.front()->value, counter)) &&
               can_be_step(*body.back(), loop)) {
      loop.step = body.back();
      body.pop_back();
    }
    if (fresh && loop.step && counter_of(*loop.step) == fresh &&
        (before->kind == Kind::Assign || !is_used_later_[fresh]))
      loop.start = before;
    loop.kind = Kind::For;
    loop.value = outline_.negation(body.front()->value);
    put_counter_first(*loop.value);
    body.erase(body.begin());
  }

  static const Local* counter_of(const Stmt& step) {
    const Local* local = step.kind == Kind::Assign ? step.target->local : nullptr;
    return local && local->kind != Local::Kind::Value ? local : nullptr;
  }

  static const Local* set_by(const Stmt& stmt) {
    if (stmt.kind == Kind::Declare) return stmt.value ? stmt.local : nullptr;
    return stmt.op ? nullptr : counter_of(stmt);
  }

  /// Whether a statement can be a `for`'s step, in which the body's declarations are not in scope.
  bool can_be_step(const Stmt& stmt, const Stmt& loop) const {
    bool fits = stmt.kind == Kind::Assign || stmt.kind == Kind::Evaluate;
    for_each_local(stmt, [&](const Local* local) { fits &= declared_in_[local] != &loop; });
    return fits;
  }

  Outline& outline_;
  ir::SideTable<Local, bool> is_used_later_;
  ir::SideTable<Local, const Stmt*> declared_in_;
};

}  // namespace

void recover_for_loops(Outline& outline) {
  ForRecovery recovery(outline);
  for (Routine& routine : outline.routines) recovery.recover_in(routine.body);
}

}  // namespace lanework::text

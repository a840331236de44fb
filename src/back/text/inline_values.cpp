// Forward substitution of single-use values into their uses, without reordering side effects.
//
// A value that is used once *waits* at its declaration for that use. If it reads or writes memory, it waits
// in a queue. Anything that it could not be moved past makes the whole queue *settle*: those values stay as
// declarations. An assignment to a variable whose address is never taken blocks only the values that mention
// that variable.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "back/text/steps.h"

namespace lanework::text {
namespace {

using ir::Op;

/// Keeps lines readable, and expressions well inside any compiler's limit on nesting.
constexpr uint32_t kMostOperations = 48;

/// The size and side effects of an expression.
struct Cost {
  uint32_t operations = 0;
  bool reads = false;
  bool writes = false;
  bool is_path = true;  ///< It only names a fixed part of something immutable, so it may be duplicated.

  bool is_ordered() const { return reads || writes; }
  void operator+=(const Cost& other) {
    operations += other.operations;
    reads |= other.reads;
    writes |= other.writes;
    is_path &= other.is_path;
  }
};

/// Returns the cost of an expression's root, excluding its operands.
Cost own_cost(const Expr& expr) {
  if (expr.kind == Expr::Kind::Local) {
    const bool changes =
        expr.local->kind == Local::Kind::Variable || expr.local->kind == Local::Kind::Carried;
    const bool reads = changes && !expr.type->is(ir::Type::Kind::Pointer);
    return {.reads = reads, .is_path = !reads};
  }
  if (expr.kind == Expr::Kind::ShortCircuit || expr.kind == Expr::Kind::Conditional)
    return {.operations = 1, .is_path = false};
  if (expr.kind != Expr::Kind::Operation) return {.is_path = expr.kind != Expr::Kind::Swizzle};
  if (expr.op == Op::Access || expr.op == Op::Extract) {
    const bool is_fixed = expr.operands[1]->kind == Expr::Kind::Constant;
    return {.operations = is_fixed ? 0U : 1U, .is_path = is_fixed};
  }
  if (expr.op == Op::Load) {
    const bool reads = expr.operands[0]->type->space != ir::Space::Uniform;
    return {.reads = reads, .is_path = !reads};
  }
  return {.operations = 1,
          .reads = expr.callee || is(expr.op, ir::kReads) || is(expr.op, ir::kSubgroup),
          .writes = expr.writes,
          .is_path = false};
}

bool declares_value(const Stmt& stmt) {
  return stmt.kind == Stmt::Kind::Declare && stmt.local->kind == Local::Kind::Value;
}

bool makes_aggregate(const Expr& expr) { return expr.is(Op::Construct) && is_aggregate(expr.type); }

/// Where an expression stands in its statement.
enum class Position : uint8_t { Operand, Whole, Initializer, PartOfAggregate };

Position position_of_value(const Stmt& stmt) {
  if (stmt.kind == Stmt::Kind::Declare) return Position::Initializer;
  return stmt.target && !stmt.target->operands.empty() ? Position::Operand : Position::Whole;
}

class Inliner {
 public:
  explicit Inliner(Outline& outline) : outline_(outline) {}

  void run(Block& body) {
    count_uses(body, nullptr);
    inline_in(body, nullptr);
  }

 private:
  struct Usage {
    uint32_t count = 0;
    const Block* block = nullptr;  ///< The block of a use.
    const Stmt* loop = nullptr;    ///< The innermost loop around that use.
    bool is_addressed = false;
    Stmt* waiting = nullptr;  ///< Its declaration, while that may still be inlined.
    Expr* path = nullptr;     ///< The expression that replaces it at every use.
  };

  struct Queue {
    std::vector<Local*> locals;  ///< Some may have been inlined already.
    uint32_t writers = 0;
    std::unordered_map<const Local*, uint32_t> assigned_by;  ///< The id of each variable's latest assignment.
  };

  /// Counts uses and removes dead values. It walks backwards, so values that only dead values use die too.
  void count_uses(Block& block, const Stmt* loop) {
    for (auto place = block.rbegin(); place != block.rend(); ++place) {
      Stmt& stmt = **place;
      if (declares_value(stmt) && usage_[stmt.local].count == 0) {
        if (!stmt.value->writes && !stmt.value->callee) {
          *place = nullptr;
          continue;
        }
        stmt.kind = Stmt::Kind::Evaluate;
      }
      for (Block& inner : stmt.blocks) count_uses(inner, stmt.kind == Stmt::Kind::Loop ? &stmt : loop);
      for (const Expr* root : {stmt.target, stmt.value}) {
        walk(root, [&](const Expr& expr) {
          if (!expr.local || (&expr == stmt.target && expr.local->kind == Local::Kind::Result)) return;
          Usage& usage = usage_[expr.local];
          ++usage.count;
          usage.block = &block;
          usage.loop = loop;
          usage.is_addressed |= expr.type != expr.local->type && &expr != stmt.target;
        });
      }
    }
    std::erase(block, nullptr);
  }

  void inline_in(Block& block, const Stmt* loop) {
    Queue outer = std::exchange(queue_, {});
    Stmt* previous = nullptr;
    for (Stmt* stmt : block) {
      for (Block& inner : stmt->blocks) inline_in(inner, stmt->kind == Stmt::Kind::Loop ? stmt : loop);
      Cost cost;
      if (previous && can_be_operator(*previous, *stmt)) {
        cost = make_operator(*previous, *stmt);
      } else {
        if (stmt->op && queue_.writers != 0) settle();  // `x += f()` reads x before the call.
        if (stmt->value) cost += substitute(stmt->value, position_of_value(*stmt));
        if (stmt->target) cost += substitute(stmt->target, Position::Operand);
      }
      costs_[stmt] = cost;
      if (!declares_value(*stmt) || !wait(*stmt, block, loop)) run_here(*stmt);
      previous = stmt;
    }
    settle();
    std::erase_if(block, [&](const Stmt* stmt) { return is_gone_[stmt]; });
    queue_ = std::move(outer);
  }

  bool wait(Stmt& declaration, const Block& block, const Stmt* loop) {
    Usage& usage = usage_[declaration.local];
    const Cost& cost = costs_[&declaration];
    if (!declaration.local->name.empty()) return false;
    if (cost.is_path) {
      usage.path = declaration.value;
      is_gone_[&declaration] = true;
      return true;
    }
    const bool is_near = cost.is_ordered() ? usage.block == &block : usage.loop == loop;
    if (usage.count != 1 || !is_near || cost.operations > kMostOperations) return false;
    usage.waiting = &declaration;
    if (cost.is_ordered()) queue_.locals.push_back(declaration.local);
    queue_.writers += cost.writes;
    return true;
  }

  void run_here(const Stmt& stmt) {
    const Cost& cost = costs_[&stmt];
    const Local* variable = stmt.kind == Stmt::Kind::Assign ? stmt.target->local : nullptr;
    const bool is_private =
        variable && variable->kind != Local::Kind::Value && !usage_[variable].is_addressed;
    if (is_private) queue_.assigned_by[variable] = stmt.id;
    const bool is_harmless = is_private || stmt.kind == Stmt::Kind::Declare;
    if (!is_harmless || cost.writes || (cost.reads && queue_.writers != 0)) settle();
  }

  bool is_outdated(const Stmt& declaration) const {
    bool found = false;
    walk(declaration.value, [&](const Expr& expr) {
      const auto assignment = queue_.assigned_by.find(expr.local);
      found |= assignment != queue_.assigned_by.end() && assignment->second > declaration.id;
    });
    return found;
  }

  void settle() {
    for (const Local* local : queue_.locals) usage_[local].waiting = nullptr;
    queue_.locals.clear();
    queue_.writers = 0;
  }

  /// Inlines waiting values into an expression. It visits operands right to left, since the last operand was
  /// the last to join the queue.
  Cost substitute(Expr*& expr, Position position) {
    if (expr->kind == Expr::Kind::Local) {
      if (Expr* path = usage_[expr->local].path) {
        expr = path;
        return {};
      }
      if (const Stmt* declaration = take(expr->local, position)) {
        expr = declaration->value;
        return costs_[declaration];
      }
    }
    // `v[f()]` reads v after the call.
    if (expr->is(Op::Extract) && expr->operands[1]->kind != Expr::Kind::Constant && queue_.writers != 0)
      settle();
    Cost cost = own_cost(*expr);
    for (auto operand = expr->operands.rbegin(); operand != expr->operands.rend(); ++operand)
      cost += substitute(*operand, makes_aggregate(*expr) ? Position::PartOfAggregate : Position::Operand);
    return cost;
  }

  bool may_stand_at(const Stmt& declaration, Position position) const {
    if (position == Position::Initializer) return true;
    const Dialect& dialect = outline_.dialect;
    return (position == Position::Whole || dialect.orders_operands || !costs_[&declaration].writes) &&
           (position == Position::PartOfAggregate || dialect.has_constructors ||
            !makes_aggregate(*declaration.value));
  }

  Stmt* take(const Local* local, Position position) {
    Stmt* declaration = usage_[local].waiting;
    if (!declaration) return nullptr;
    const Cost& cost = costs_[declaration];
    while (!queue_.locals.empty() && !usage_[queue_.locals.back()].waiting) queue_.locals.pop_back();
    const bool is_overtaken = cost.is_ordered() && (is_outdated(*declaration) ||
                                                    (queue_.writers != 0 && queue_.locals.back() != local));
    if (is_overtaken || !may_stand_at(*declaration, position)) {
      if (queue_.writers != 0) settle();
      return nullptr;
    }
    queue_.writers -= cost.writes;
    usage_[local].waiting = nullptr;
    is_gone_[declaration] = true;
    return declaration;
  }

  // `var r; if a { r = b } else { r = c }` is `a ? b : c`; or `a && b` if c is false, and likewise for `||`.

  static bool is_setting(const Block& arm, bool value) {
    const Expr& given = *arm[0]->value;
    return given.kind == Expr::Kind::Constant && given.type == ir::scalar_type(Scalar::Bool) &&
           (given.leaf->bits() != 0) == value;
  }

  bool can_be_operator(const Stmt& declaration, const Stmt& choice) const {
    const auto only_sets_it = [&](const Block& arm) {
      return arm.size() == 1 && arm[0]->kind == Stmt::Kind::Assign &&
             arm[0]->target->local == declaration.local && costs_[arm[0]].operations <= kMostOperations;
    };
    return choice.kind == Stmt::Kind::If && choice.value->kind != Expr::Kind::Constant &&
           declaration.kind == Stmt::Kind::Declare && declaration.local->kind == Local::Kind::Result &&
           std::ranges::all_of(choice.blocks, only_sets_it) &&
           (is_setting(choice.blocks[0], true) || is_setting(choice.blocks[1], false) ||
            (outline_.dialect.has_conditional_operator && !is_aggregate(declaration.local->type)));
  }

  Cost make_operator(const Stmt& declaration, Stmt& choice) {
    Cost cost = substitute(choice.value, Position::Whole);
    Expr expr{.kind = Expr::Kind::Conditional, .type = declaration.local->type, .operands = {choice.value}};
    const bool is_and = is_setting(choice.blocks[1], false);
    if (is_and || is_setting(choice.blocks[0], true)) {
      expr.kind = Expr::Kind::ShortCircuit;
      expr.op = is_and ? Op::And : Op::Or;
      choice.blocks.erase(choice.blocks.begin() + (is_and ? 1 : 0));
    }
    for (const Block& arm : choice.blocks) {
      expr.operands.push_back(arm[0]->value);
      cost += costs_[arm[0]];
    }
    cost += own_cost(expr);

    choice.value = outline_.make(std::move(expr));
    choice.kind = Stmt::Kind::Declare;
    choice.local = declaration.local;
    choice.blocks.clear();
    choice.local->kind = Local::Kind::Value;
    is_gone_[&declaration] = true;
    return cost;
  }

  Outline& outline_;
  ir::SideTable<Local, Usage> usage_;
  ir::SideTable<Stmt, Cost> costs_;
  ir::SideTable<Stmt, bool> is_gone_;
  Queue queue_;
};

}  // namespace

void inline_values(Outline& outline) {
  Inliner inliner(outline);
  for (Routine& routine : outline.routines) inliner.run(routine.body);
}

}  // namespace lanework::text

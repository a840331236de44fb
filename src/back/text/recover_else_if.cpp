#include <algorithm>
#include <utility>

#include "back/text/steps.h"

namespace lanework::text {
namespace {

// Dawn counts each `else if` as a level of nesting, and allows 127 levels. So a long chain stays a Once,
// which is flat. A short chain is always converted, since it nests less than a Once would.
constexpr size_t kDeepestChain = 48;
constexpr size_t kShortChain = 4;

/// Whether this is a guard clause: an `if` with no `else` whose block ends in a jump or a return.
bool is_guard(const Stmt* stmt) {
  if (stmt->kind != Stmt::Kind::If || stmt->blocks[0].empty() || !stmt->blocks[1].empty()) return false;
  const Stmt::Kind last = stmt->blocks[0].back()->kind;
  return last == Stmt::Kind::Jump || last == Stmt::Kind::Return;
}

/// Returns the positions of the guards that become the chain's arms, or nothing if some jump out of the Once
/// is not at the end of a guard.
std::optional<std::vector<size_t>> arms_of(const Stmt& once) {
  const Block& body = once.blocks[0];
  std::vector<size_t> arms;
  uint32_t jumps_left = once.jumps;
  for (size_t i = 0; i < body.size() && (jumps_left != 0 || is_guard(body[i])); ++i) {
    if (!is_guard(body[i])) continue;
    arms.push_back(i);
    jumps_left -= body[i]->blocks[0].back()->destination == &once;
  }
  return jumps_left == 0 ? std::optional(std::move(arms)) : std::nullopt;
}

/// Builds the chain: the statements after each arm become its `else`.
Block chain(Stmt& once, const std::vector<size_t>& arms) {
  Block body = std::move(once.blocks[0]);
  for (auto arm = arms.rbegin(); arm != arms.rend(); ++arm) {
    Stmt& guard = *body[*arm];
    if (guard.blocks[0].back()->destination == &once) guard.blocks[0].pop_back();
    guard.blocks[1].assign(body.begin() + static_cast<ptrdiff_t>(*arm) + 1, body.end());
    body.resize(*arm + 1);
  }
  return body;
}

/// In a language without `continuing`, a `continue` can lead only to the step of a `for`, which cannot see
/// the loop's declarations. If what follows the loop's body is not such a step, treat the body as an ordinary
/// Once.
void unmark_body_unless_a_step_follows(Block& loop) {
  const auto body = std::ranges::find(loop, true, &Stmt::is_loop_body);
  if (body == loop.end() || body + 1 == loop.end()) return;
  const Stmt& step = *body[1];
  const auto is_seen_by_step = [&](const Stmt* stmt) {
    return stmt->kind == Stmt::Kind::Declare &&
           (mentions(step.target, stmt->local) || mentions(step.value, stmt->local));
  };
  (*body)->is_loop_body = &step == loop.back() &&
                          (step.kind == Stmt::Kind::Assign || step.kind == Stmt::Kind::Evaluate) &&
                          std::ranges::none_of(loop, is_seen_by_step);
}

void recover_in(Block& block, size_t depth, const Dialect& dialect) {
  for (Stmt* stmt : std::exchange(block, {})) {
    if (stmt->kind == Stmt::Kind::Loop && !dialect.has_continuing)
      unmark_body_unless_a_step_follows(stmt->blocks[0]);
    const auto arms = stmt->kind == Stmt::Kind::Once && !stmt->is_loop_body ? arms_of(*stmt) : std::nullopt;
    if (arms && (arms->size() <= kShortChain || depth + arms->size() <= kDeepestChain)) {
      Block chained = chain(*stmt, *arms);
      recover_in(chained, depth, dialect);
      block.insert(block.end(), chained.begin(), chained.end());
    } else {
      for (Block& inner : stmt->blocks) recover_in(inner, depth + 1, dialect);
      block.push_back(stmt);
    }
  }
}

}  // namespace

void recover_else_if(Outline& outline) {
  for (Routine& routine : outline.routines) recover_in(routine.body, 0, outline.dialect);
}

}  // namespace lanework::text

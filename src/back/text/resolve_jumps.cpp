#include <algorithm>
#include <utility>

#include "back/text/steps.h"

namespace lanework::text {
namespace {

using Kind = Stmt::Kind;

/// Whether the statements that follow a loop's body can become its continuing part.
bool can_run_between_trips(Block rest, const Stmt& loop, const Stmt& body) {
  if (!rest.empty() && is_conditional(*rest.back(), Kind::Jump) &&
      rest.back()->blocks[0][0]->destination == &loop)
    rest.pop_back();
  bool stays = true;
  walk(rest, [&](const Stmt& stmt) {
    // Statements are numbered in order, so those that enclose the body have lower numbers.
    stays &= stmt.kind != Kind::Return && (stmt.kind != Kind::Jump || stmt.destination->id > body.id);
  });
  return stays;
}

/// Each member function that returns a bool says whether control can fall through the end of what it
/// resolved.
class JumpResolver {
 public:
  explicit JumpResolver(Outline& outline) : outline_(outline) {}

  bool resolve(Block& block) {
    return std::ranges::all_of(std::exchange(block, {}), [&](Stmt* stmt) { return append(*stmt, block); });
  }

 private:
  /// A construct that a Break can leave.
  struct Open {
    const Stmt* construct;
    bool is_broken = false;
    std::vector<const Stmt*> passing;  ///< The destinations of the jumps that continue outwards from its end.
  };

  bool append(Stmt& stmt, Block& out) {
    switch (stmt.kind) {
      case Kind::Jump: jump(*stmt.destination, /*is_flagged=*/false, out); return false;
      case Kind::If: return choice(stmt, out);
      case Kind::Once:
      case Kind::Switch:
      case Kind::Loop: return loop_of_[&stmt] ? loop_body(stmt, out) : breakable(stmt, out);
      default: out.push_back(&stmt); return stmt.kind != Kind::Return;
    }
  }

  bool choice(Stmt& stmt, Block& out) {
    const bool first = resolve(stmt.blocks[0]);
    const bool second = resolve(stmt.blocks[1]);
    const Block& otherwise = stmt.blocks[1];
    const bool is_chain = otherwise.size() == 1 && otherwise[0]->kind == Kind::If;
    if (stmt.blocks[0].empty() && !otherwise.empty() && !is_chain) {
      stmt.value = outline_.negation(stmt.value);
      std::swap(stmt.blocks[0], stmt.blocks[1]);
    }
    out.push_back(&stmt);
    return first || second;
  }

  bool breakable(Stmt& stmt, Block& out) {
    if (stmt.kind == Kind::Loop) split_after_body(stmt);
    open_.push_back({&stmt});
    bool falls_out = false;
    for (Block& block : stmt.blocks) falls_out |= resolve(block) && stmt.kind != Kind::Loop;
    const Open closed = std::move(open_.back());
    open_.pop_back();

    declare_flag(stmt, out);
    out.push_back(&stmt);
    for (const Stmt* destination : closed.passing) {
      Stmt* test = outline_.make(
          Stmt{.kind = Kind::If, .value = outline_.read(flags_[destination]), .blocks = {{}, {}}});
      jump(*destination, /*is_flagged=*/true, test->blocks[0]);
      out.push_back(test);
    }
    return falls_out || closed.is_broken;
  }

  void split_after_body(Stmt& loop) {
    Block& all = loop.blocks[0];
    const auto body = std::ranges::find(all, true, &Stmt::is_loop_body);
    if (body == all.end()) return;
    Block rest(body + 1, all.end());
    if (!can_run_between_trips(rest, loop, **body)) return;
    loop_of_[*body] = &loop;
    all.erase(body + 1, all.end());
    loop.blocks.push_back(std::move(rest));
  }

  bool loop_body(Stmt& body, Block& out) {
    resolve(body.blocks[0]);
    declare_flag(body, out);
    out.insert(out.end(), body.blocks[0].begin(), body.blocks[0].end());
    return true;
  }

  void declare_flag(const Stmt& destination, Block& out) {
    if (Local* flag = flags_[&destination])
      out.push_back(outline_.declare(flag, outline_.constant({Scalar::Bool, 0})));
  }

  void jump(const Stmt& destination, bool is_flagged, Block& out) {
    const auto nearest_loop = std::find_if(open_.rbegin(), open_.rend(), [&](const Open& open) {
      const Kind kind = open.construct->kind;
      return kind == Kind::Loop || (kind == Kind::Once && outline_.dialect.writes_once_as_loop);
    });
    if (loop_of_[&destination] && loop_of_[&destination] == nearest_loop->construct)
      return out.push_back(outline_.make(Stmt{.kind = Kind::Continue}));

    Open& nearest = open_.back();
    if (nearest.construct != &destination) {
      if (!is_flagged)
        out.push_back(outline_.assign(flag_for(destination), outline_.constant({Scalar::Bool, 1})));
      if (std::ranges::count(nearest.passing, &destination) == 0) nearest.passing.push_back(&destination);
    }
    nearest.is_broken = true;
    out.push_back(outline_.make(Stmt{.kind = Kind::Break}));
  }

  Local* flag_for(const Stmt& destination) {
    Local*& flag = flags_[&destination];
    if (!flag)
      flag = outline_.make(
          Local{.kind = Local::Kind::Variable, .name = "leaving", .type = ir::scalar_type(Scalar::Bool)});
    return flag;
  }

  Outline& outline_;
  std::vector<Open> open_;
  ir::SideTable<Stmt, const Stmt*> loop_of_;  ///< The loop of each Once that a Continue can leave.
  ir::SideTable<Stmt, Local*> flags_;
};

}  // namespace

void resolve_jumps(Outline& outline) {
  JumpResolver resolver(outline);
  for (Routine& routine : outline.routines) resolver.resolve(routine.body);
}

}  // namespace lanework::text

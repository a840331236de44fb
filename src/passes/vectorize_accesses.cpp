#include "passes/vectorize_accesses.h"

#include <algorithm>

namespace lanework::passes {
namespace {

using namespace ir;

constexpr int64_t kMostScalars = 4;

using Group = Neighbours;

class Vectorizer {
 public:
  Vectorizer(Module& module, const AccessPolicy& policy) : module_(module), policy_(policy) {}

  void run(Block& block) {
    for (size_t i = 0; i < block.insts.size(); ++i) orders_[block.insts[i]] = i;
    for (const Neighbours& members :
         find_neighbours(block, [&](const Neighbour& access) { return policy_.kind_of(access); }))
      find_groups(members);
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      if (!groups_[&inst].empty()) emit(std::exchange(groups_[&inst], {}), builder);
      if (!is_grouped_[&inst]) place(inst, builder);
      for (Block& inner : inst.blocks) run(inner);
    });
  }

 private:
  void find_groups(std::span<const Neighbour> rest) {
    while (!rest.empty()) {
      size_t taken = 0;
      for (int64_t scalars = kMostScalars; taken == 0 && scalars > 1; --scalars)
        taken = try_group(rest, scalars);
      rest = rest.subspan(std::max<size_t>(taken, 1));
    }
  }

  /// Tries to group the first members into an access of `scalars` scalars. Returns how many it grouped, or 0.
  size_t try_group(std::span<const Neighbour> members, int64_t scalars) {
    const Neighbour& first = members[0];
    const int64_t end = first.begin() + scalars * first.scalar_size();
    const auto lies_inside = [&](const Neighbour& member) { return member.end() <= end; };
    members = {members.begin(), std::ranges::find_if_not(members, lies_inside)};
    int64_t covered = first.begin();
    for (const Neighbour& member : members) {
      if (first.inst->op == Op::Write && member.begin() != covered) return 0;
      covered = std::max(covered, member.end());
    }
    if (members.size() < 2 || covered != end || !policy_.accepts(members, scalars)) return 0;

    const auto [earliest, latest] = std::ranges::minmax(members, {}, &Neighbour::order);
    const Neighbour& host = first.inst->op == Op::Read ? earliest : latest;
    for (const Neighbour& member : members) {
      if (!can_compute_at(member.index(), host, 0) || !can_compute_at(member.in_bounds(), host, 0)) return 0;
    }
    for (const Neighbour& member : members) is_grouped_[member.inst] = true;
    groups_[host.inst].assign(members.begin(), members.end());
    return members.size();
  }

  /// Whether the value is available before `member`, or can be made so by hoisting a few pure instructions.
  bool can_compute_at(const Value* value, const Neighbour& member, int depth) const {
    constexpr int kDeepest = 5;
    if (value->kind != Value::Kind::Result || is_placed_[value->def]) return true;
    if (orders_[value->def] < member.order) return true;
    return depth < kDeepest && value->def->is(kPure) &&
           std::ranges::all_of(
               value->def->operands,
               [&](const Value* operand) { return can_compute_at(operand, member, depth + 1); });
  }

  /// Puts an instruction back in the block, unless it has already been hoisted.
  void place(Inst& inst, Builder& builder) {
    if (std::exchange(is_placed_[&inst], true)) return;
    values_.apply(inst.operands);
    keep(inst, builder);
  }

  Value* compute(Value* value, Builder& builder) {
    if (value->kind == Value::Kind::Result && value->def->is(kPure) && !is_placed_[value->def]) {
      for (Value* operand : value->def->operands) compute(operand, builder);
      place(*value->def, builder);
    }
    return values_(value);
  }

  void emit(const Group& group, Builder& builder) {
    for (const Neighbour& member : group) {
      for (Value*& operand : member.inst->operands) operand = compute(operand, builder);
    }
    const Values checks = deciding_checks(group);
    const Values results = checks.size() == 1 ? access_together(group, checks[0], builder)
                                              : access_if_whole(group, checks, builder);
    auto result = results.begin();
    for (const Neighbour& member : group) {
      is_placed_[member.inst] = true;
      for (const Value* old : member.inst->results) {
        (*result)->name = old->name;
        values_.set(old, *result++);
      }
    }
  }

  /// Returns bounds checks that together imply all of the group's. If every member is checked against the
  /// same length, those of the lowest and highest index are enough.
  static Values deciding_checks(const Group& group) {
    const auto has_same_length = [&](const Neighbour& member) {
      return member.length() == group[0].length();
    };
    const auto [lowest, highest] = std::ranges::minmax(group, {}, &Neighbour::addend);
    const bool ends_decide = group[0].length() && std::ranges::all_of(group, has_same_length);
    Values checks;
    for (const Neighbour& member : ends_decide ? Group{lowest, highest} : group) {
      if (std::ranges::find(checks, member.in_bounds()) == checks.end()) checks.push_back(member.in_bounds());
    }
    return checks;
  }

  /// Emits the wide access, and returns the replacements for the members' results, in order.
  Values access_together(const Group& group, Value* in_bounds, Builder& builder) {
    const Inst& first = *group[0].inst;
    const Type* type = scalars_of(first)[0]->type;
    const auto cast = [&](Value* value, const Type* to) {
      return value->type == to ? value : builder.emit(Op::Bitcast, to, {value});
    };
    Values operands{first.operands[0], in_bounds};
    for (const Neighbour& member : group) {
      for (Value* scalar : std::span(member.inst->operands).subspan(2))
        operands.push_back(cast(scalar, type));
    }
    Inst* wide = builder.append(first.op, std::move(operands));
    wide->place = first.place;
    wide->is_safe_when_masked =
        std::ranges::all_of(group, [](const Neighbour& member) { return member.inst->is_safe_when_masked; });

    Values results;
    for (const Neighbour& member : group) {
      size_t at = (member.begin() - group[0].begin()) / member.scalar_size();
      for (const Value* result : member.inst->results) {
        while (wide->results.size() <= at) module_.add_result(wide, type);
        results.push_back(cast(wide->results[at++], result->type));
      }
    }
    return results;
  }

  /// Emits the wide access under its checks, with the original accesses as the fallback for a group that
  /// straddles the end of its array.
  Values access_if_whole(const Group& group, const Values& checks, Builder& builder) {
    Value* is_whole = checks[0];
    for (Value* check : std::span(checks).subspan(1)) is_whole = builder.binary(Op::And, is_whole, check);
    Inst* choice = builder.if_(is_whole);
    Builder whole = builder.in(choice->blocks[0]);
    whole.exit(choice, access_together(group, builder.boolean(true), whole));

    Builder ragged = builder.in(choice->blocks[1]);
    Values apart;
    for (const Neighbour& member : group) {
      Inst* access = ragged.append(member.inst->op, member.inst->operands);
      access->place = member.inst->place;
      access->is_safe_when_masked = member.inst->is_safe_when_masked;
      for (const Value* result : member.inst->results)
        apart.push_back(module_.add_result(access, result->type));
    }
    ragged.exit(choice, apart);
    for (const Value* result : apart) module_.add_result(choice, result->type);
    return choice->results;
  }

  Module& module_;
  const AccessPolicy& policy_;
  Substitution values_;
  SideTable<Inst, size_t> orders_;
  SideTable<Inst, bool> is_placed_;
  SideTable<Inst, bool> is_grouped_;
  SideTable<Inst, Group> groups_;  ///< Keyed by the member at whose position the wide access is emitted.
};

}  // namespace

void vectorize_accesses(Module& module, const AccessPolicy& policy) {
  Vectorizer(module, policy).run(module.entry().body);
}

}  // namespace lanework::passes

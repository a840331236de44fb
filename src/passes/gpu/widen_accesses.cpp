#include <algorithm>
#include <bit>
#include <span>

#include "passes/facts.h"
#include "passes/gpu/passes.h"
#include "passes/neighbours.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr int64_t kMostScalars = 4;

/// Accesses that cover an aligned stretch from its first byte to its last, lowest first.
using Group = Neighbours;

/// Neighbours' positions are apart by what their addresses are, unless an index wraps between them. With a
/// scale that is a power of two, that happens only at the edge of an aligned stretch.
std::optional<uint32_t> kind_of(const Neighbour& access) {
  if (!std::has_single_bit(access.inst->place.scale) && access.addend != 0) return std::nullopt;
  return access.scalar_size();
}

class Widener {
 public:
  explicit Widener(Module& module) : module_(module), facts_(module) { learn(module.entry().body); }

  void run(Block& block) {
    for (size_t i = 0; i < block.insts.size(); ++i) orders_[block.insts[i]] = i;
    for (const Neighbours& members : find_neighbours(block, kind_of)) find_groups(members);
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      if (!groups_[&inst].empty()) emit(std::exchange(groups_[&inst], {}), builder);
      if (!is_grouped_[&inst]) place(inst, builder);
      for (Block& inner : inst.blocks) run(inner);
    });
  }

 private:
  /// What is defined in a branch keeps what the branch implies.
  void learn(const Block& block) {
    const size_t at_start = facts_.mark();
    for (Inst* inst : block.insts) {
      pad_vector_of_three(*inst);
      if (inst->op == Op::Loop) facts_.enter_loop(*inst);
      if (!inst->is(kConstruct)) facts_.define(*inst);
      for (size_t i = 0; i < inst->blocks.size(); ++i) {
        const size_t before = facts_.mark();
        if (inst->op == Op::If) facts_.assume(inst->operands[0], i == 0);
        learn(inst->blocks[i]);
        facts_.forget(before);
      }
      if (const std::optional<bool> outcome = outcome_to_go_on(*inst))
        facts_.assume(inst->operands[0], *outcome);
    }
    facts_.forget(at_start);
  }

  /// The hardware reads no three. A vector of three is aligned as one of four, so unless it is a whole
  /// variable, a member or padding follows it.
  void pad_vector_of_three(Inst& inst) {
    if (inst.op == Op::Read && inst.results.size() == 3 && !inst.place.variable->type->is(Type::Kind::Vector))
      module_.add_result(&inst, inst.result()->type);
  }

  void find_groups(const Neighbours& members) {
    for (std::span<const Neighbour> rest = members; !rest.empty();) {
      const int64_t size = rest[0].scalar_size();
      size_t taken = try_group(rest, kMostScalars * size);
      if (taken == 0) taken = try_group(rest, 2 * size);
      rest = rest.subspan(std::max<size_t>(taken, 1));
    }
  }

  /// How many of the first members became a group of so many bytes.
  size_t try_group(std::span<const Neighbour> members, int64_t bytes) {
    const Neighbour& first = members[0];
    if (!is_aligned(first, bytes)) return 0;
    const auto lies_inside = [&](const Neighbour& member) { return member.end() <= first.begin() + bytes; };
    members = {members.begin(), std::ranges::find_if_not(members, lies_inside)};
    int64_t covered = first.begin();
    for (const Neighbour& member : members) {
      if (first.inst->op == Op::Write && member.begin() != covered) return 0;
      covered = std::max(covered, member.end());
    }
    if (members.size() < 2 || covered != first.begin() + bytes) return 0;

    const auto [earliest, latest] = std::ranges::minmax(members, {}, &Neighbour::order);
    const Neighbour& host = first.inst->op == Op::Read ? earliest : latest;
    for (const Neighbour& member : members) {
      const Values& operands = member.inst->operands;
      if (!can_compute_at(operands[0], host, 0) || !can_compute_at(operands[1], host, 0)) return 0;
    }
    for (const Neighbour& member : members) is_grouped_[member.inst] = true;
    groups_[host.inst].assign(members.begin(), members.end());
    return members.size();
  }

  bool is_aligned(const Neighbour& member, int64_t bytes) const {
    const Fact root = facts_.of(member.root);
    const uint64_t scale = member.inst->place.scale;
    const uint64_t unknown_step = scale << root.known_low_bits();
    return unknown_step % bytes == 0 &&
           (root.ones * scale + static_cast<uint64_t>(member.begin())) % bytes == 0;
  }

  /// Whether the value is there before the member, or is a few pure instructions away from what is.
  bool can_compute_at(const Value* value, const Neighbour& member, int depth) const {
    constexpr int kDeepest = 5;
    if (value->kind != Value::Kind::Result || is_placed_[value->def]) return true;
    if (orders_[value->def] < member.order) return true;
    return depth < kDeepest && value->def->is(kPure) &&
           std::ranges::all_of(
               value->def->operands,
               [&](const Value* operand) { return can_compute_at(operand, member, depth + 1); });
  }

  /// Puts an instruction back, unless it went ahead.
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
    Value* is_whole = nullptr;
    bool has_one_check = true;
    for (const Neighbour& member : group) {
      for (Value*& operand : member.inst->operands) operand = compute(operand, builder);
      Value* in_bounds = member.inst->operands[1];
      has_one_check &= in_bounds == group[0].inst->operands[1];
      is_whole = has_one_check ? in_bounds : builder.binary(Op::And, is_whole, in_bounds);
    }
    const Values results =
        has_one_check ? access_together(group, is_whole, builder) : access_if_whole(group, is_whole, builder);
    auto result = results.begin();
    for (const Neighbour& member : group) {
      is_placed_[member.inst] = true;
      for (const Value* old : member.inst->results) {
        (*result)->name = old->name;
        values_.set(old, *result++);
      }
    }
  }

  /// Gives what each member reads, in order.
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

  /// A group that straddles the end of its array goes one by one.
  Values access_if_whole(const Group& group, Value* is_whole, Builder& builder) {
    Inst* choice = builder.if_(is_whole);
    Builder whole = builder.in(choice->blocks[0]);
    whole.exit(choice, access_together(group, builder.boolean(true), whole));

    Builder ragged = builder.in(choice->blocks[1]);
    Values apart;
    for (const Neighbour& member : group) {
      Inst* access = ragged.append(member.inst->op, member.inst->operands);
      access->place = member.inst->place;
      for (const Value* result : member.inst->results)
        apart.push_back(module_.add_result(access, result->type));
    }
    ragged.exit(choice, apart);
    for (const Value* result : apart) module_.add_result(choice, result->type);
    return choice->results;
  }

  Module& module_;
  Facts facts_;
  Substitution values_;
  SideTable<Inst, size_t> orders_;
  SideTable<Inst, bool> is_placed_;
  SideTable<Inst, bool> is_grouped_;
  SideTable<Inst, Group> groups_;  ///< By the member in whose stead the wide access goes.
};

}  // namespace

void widen_accesses(Module& module) { Widener(module).run(module.entry().body); }

}  // namespace lanework::passes

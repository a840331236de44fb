#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <tuple>

#include "passes/facts.h"
#include "passes/gpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr int64_t kMostScalars = 4;

/// An access at `root * scale + begin`, in bytes.
struct Member {
  Inst* inst;
  const Value* root;
  int64_t begin = 0;
  size_t order = 0;
  bool has_addend = false;  ///< Whether the index is more than the root.

  int64_t scalar_size() const { return static_cast<int64_t>(scalars_of(*inst)[0]->type->size); }
  int64_t end() const { return begin + std::ssize(scalars_of(*inst)) * scalar_size(); }
};

/// Members that cover an aligned stretch from its first byte to its last, lowest first.
using Group = std::vector<Member>;

Member member_of(Inst& inst, size_t order) {
  const Value* root = inst.operands[0];
  int32_t addend = 0;
  for (;;) {
    const Inst* cast = root->made_by(Op::Bitcast);
    const Inst* sum = root->made_by(Op::Add);
    if (cast && is_integer(cast->operands[0]->scalar())) {
      root = cast->operands[0];
    } else if (sum && sum->operands[1]->is_constant()) {
      root = sum->operands[0];
      addend = static_cast<int32_t>(addend + sum->operands[1]->bits());
    } else {
      return {&inst, root, int64_t{addend} * inst.place.scale + inst.place.displacement, order, addend != 0};
    }
  }
}

/// The members' positions are apart by what their addresses are, unless an index wraps between them. With a
/// scale that is a power of two, that happens only at the edge of an aligned stretch.
bool has_true_position(const Member& member) {
  return std::has_single_bit(member.inst->place.scale) || !member.has_addend;
}

class Widener {
 public:
  explicit Widener(Module& module) : module_(module), facts_(module) { learn(module.entry().body); }

  void run(Block& block) {
    for (size_t i = 0; i < block.insts.size(); ++i) survey(*block.insts[i], i);
    close([](const Member&) { return true; });
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      if (!groups_[&inst].empty()) emit(std::exchange(groups_[&inst], {}), builder);
      if (!is_grouped_[&inst]) place(inst, builder);
      for (Block& inner : inst.blocks) run(inner);
    });
  }

 private:
  using Key = std::tuple<Op, uint32_t, uint32_t, uint32_t, int64_t>;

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

  static Key key_of(const Member& member) {
    const Inst& inst = *member.inst;
    return {inst.op, inst.place.variable->id, inst.place.scale, member.root->id, member.scalar_size()};
  }

  /// Reads move up to the first of their group and writes down to the last, so nothing between may conflict.
  void survey(Inst& inst, size_t order) {
    orders_[&inst] = order;
    if (inst.is(kConstruct) || inst.is(kBarrier) || inst.is(kFence))
      return close([](const Member&) { return true; });
    const Variable* variable = inst.place.variable;
    if (!variable || inst.op == Op::ArrayLength) return;
    const bool is_candidate = inst.op == Op::Read || inst.op == Op::Write;
    const Member member = is_candidate ? member_of(inst, order) : Member{&inst, nullptr};
    close([&](const Member& open) {
      const Variable* other = open.inst->place.variable;
      const bool may_overlap = variable == other || (variable->is_buffer() && other->is_buffer() &&
                                                     variable->writable && other->writable);
      if (!may_overlap || (inst.op == Op::Read && open.inst->op == Op::Read)) return false;
      return !is_candidate || key_of(open) != key_of(member) || !has_true_position(member) ||
             (open.begin < member.end() && member.begin < open.end());
    });
    if (is_candidate && has_true_position(member)) open_[key_of(member)].push_back(member);
  }

  /// The hardware reads no three. A vector of three is aligned as one of four, so unless it is a whole
  /// variable, a member or padding follows it.
  void pad_vector_of_three(Inst& inst) {
    if (inst.op == Op::Read && inst.results.size() == 3 && !inst.place.variable->type->is(Type::Kind::Vector))
      module_.add_result(&inst, inst.result()->type);
  }

  template <typename Conflicts>
  void close(Conflicts conflicts) {
    // The limit keeps the survey linear.
    constexpr size_t kMostOpen = 128;
    const bool has_too_many = open_.size() > kMostOpen;
    std::erase_if(open_, [&](auto& entry) {
      if (!has_too_many && entry.second.size() < kMostOpen && std::ranges::none_of(entry.second, conflicts))
        return false;
      find_groups(entry.second);
      return true;
    });
  }

  void find_groups(Group members) {
    std::ranges::stable_sort(members, {}, &Member::begin);
    for (std::span<const Member> rest = members; !rest.empty();) {
      const int64_t size = rest[0].scalar_size();
      size_t taken = try_group(rest, kMostScalars * size);
      if (taken == 0) taken = try_group(rest, 2 * size);
      rest = rest.subspan(std::max<size_t>(taken, 1));
    }
  }

  /// How many of the first members became a group of so many bytes.
  size_t try_group(std::span<const Member> members, int64_t bytes) {
    const Member& first = members[0];
    if (!is_aligned(first, bytes)) return 0;
    const auto lies_inside = [&](const Member& member) { return member.end() <= first.begin + bytes; };
    members = {members.begin(), std::ranges::find_if_not(members, lies_inside)};
    int64_t covered = first.begin;
    for (const Member& member : members) {
      if (first.inst->op == Op::Write && member.begin != covered) return 0;
      covered = std::max(covered, member.end());
    }
    if (members.size() < 2 || covered != first.begin + bytes) return 0;

    const auto [earliest, latest] = std::ranges::minmax(members, {}, &Member::order);
    const Member& host = first.inst->op == Op::Read ? earliest : latest;
    for (const Member& member : members) {
      const Values& operands = member.inst->operands;
      if (!can_compute_at(operands[0], host, 0) || !can_compute_at(operands[1], host, 0)) return 0;
    }
    for (const Member& member : members) is_grouped_[member.inst] = true;
    groups_[host.inst].assign(members.begin(), members.end());
    return members.size();
  }

  bool is_aligned(const Member& member, int64_t bytes) const {
    const Fact root = facts_.of(member.root);
    const uint64_t scale = member.inst->place.scale;
    const uint64_t unknown_step = scale << root.known_low_bits();
    return unknown_step % bytes == 0 &&
           (root.ones * scale + static_cast<uint64_t>(member.begin)) % bytes == 0;
  }

  /// Whether the value is there before the member, or is a few pure instructions away from what is.
  bool can_compute_at(const Value* value, const Member& member, int depth) const {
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
    for (const Member& member : group) {
      for (Value*& operand : member.inst->operands) operand = compute(operand, builder);
      Value* in_bounds = member.inst->operands[1];
      has_one_check &= in_bounds == group[0].inst->operands[1];
      is_whole = has_one_check ? in_bounds : builder.binary(Op::And, is_whole, in_bounds);
    }
    const Values results =
        has_one_check ? access_together(group, is_whole, builder) : access_if_whole(group, is_whole, builder);
    auto result = results.begin();
    for (const Member& member : group) {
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
    for (const Member& member : group) {
      for (Value* scalar : std::span(member.inst->operands).subspan(2))
        operands.push_back(cast(scalar, type));
    }
    Inst* wide = builder.append(first.op, std::move(operands));
    wide->place = first.place;

    Values results;
    for (const Member& member : group) {
      size_t at = (member.begin - group[0].begin) / member.scalar_size();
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
    for (const Member& member : group) {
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
  std::map<Key, Group> open_;
  SideTable<Inst, size_t> orders_;
  SideTable<Inst, bool> is_placed_;
  SideTable<Inst, bool> is_grouped_;
  SideTable<Inst, Group> groups_;  ///< By the member in whose stead the wide access goes.
};

}  // namespace

void widen_accesses(Module& module) { Widener(module).run(module.entry().body); }

}  // namespace lanework::passes

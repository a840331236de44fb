#include <algorithm>
#include <map>
#include <tuple>

#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// An access of one scalar, whose index is `root + addend`.
struct Member {
  Inst* inst;
  Value* root;
  int64_t addend = 0;
  size_t order = 0;

  Value* index() const { return inst->operands[0]; }
  Value* in_bounds() const { return inst->operands[1]; }
  const Type* type() const { return scalars_of(*inst)[0]->type; }
  int64_t position() const { return addend * inst->place.scale + inst->place.displacement; }

  /// What the index is compared with, if that is the whole check.
  Value* length() const {
    const Inst* test = in_bounds()->made_by(Op::Lt);
    return test && test->operands[0] == index() ? test->operands[1] : nullptr;
  }
};

/// Members at consecutive addresses, lowest first.
using Group = std::vector<Member>;

Member member_of(Inst& inst, size_t order) {
  const auto [root, addend] = as_offset(inst.operands[0]);
  return {&inst, root, addend, order};
}

/// Takes apart the short vectors in a struct, so that they can be grouped afresh with the members beside
/// them.
void split_short_vectors(Module& module, uint32_t lanes) {
  const Shapes shapes = Shapes::of_gang(module, lanes);
  Substitution values;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    const size_t count = inst.op == Op::Read || inst.op == Op::Write ? scalars_of(inst).size() : 0;
    const Type* type = count == 0 ? nullptr : scalars_of(inst)[0]->type;
    const bool splits = (count == 2 || count == 3) && inst.place.scale >= 4 * type->size &&
                        !inst.is_safe_when_idle && are_lanes_apart(shapes, inst, inst.place.scale);
    values.apply(inst.operands);
    if (!splits) return keep(inst, builder);
    for (size_t i = 0; i < count; ++i) {
      Inst* one = builder.append(inst.op, {inst.operands[0], inst.operands[1]});
      one->place = inst.place;
      one->place.displacement += static_cast<int64_t>(i * type->size);
      if (inst.op == Op::Write) one->operands.push_back(inst.operands[2 + i]);
      if (inst.op == Op::Read) values.set(inst.results[i], module.add_result(one, type));
    }
  });
}

class Merger {
 public:
  Merger(Module& module, uint32_t lanes) : module_(module), shapes_(Shapes::of_gang(module, lanes)) {}

  void run(Block& block) {
    for (size_t i = 0; i < block.insts.size(); ++i) survey(*block.insts[i], i);
    close([](const Member&) { return true; });
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      values_.apply(inst.operands);
      if (!is_grouped_[&inst]) keep(inst, builder);
      if (!groups_[&inst].empty()) emit(groups_[&inst], builder);
      for (Block& inner : inst.blocks) run(inner);
    });
  }

 private:
  using Key = std::tuple<Op, uint32_t, uint32_t, uint32_t, Scalar>;

  /// Reads move up to the first of their group and writes down to the last, so nothing between may conflict.
  void survey(Inst& inst, size_t order) {
    if (inst.is(kConstruct) || inst.is(kBarrier) || inst.is(kFence))
      return close([](const Member&) { return true; });
    const Variable* variable = inst.place.variable;
    if (!variable || inst.op == Op::ArrayLength) return;
    const bool is_candidate = (inst.op == Op::Read && inst.results.size() == 1) ||
                              (inst.op == Op::Write && inst.operands.size() == 3);
    const Member member = is_candidate ? member_of(inst, order) : Member{&inst, nullptr};
    close([&](const Member& open) {
      const Variable* other = open.inst->place.variable;
      const bool may_overlap = variable == other || (variable->is_buffer() && other->is_buffer() &&
                                                     variable->writable && other->writable);
      if (!may_overlap || (inst.op == Op::Read && open.inst->op == Op::Read)) return false;
      return !is_candidate || key_of(open) != key_of(member) || open.position() == member.position();
    });
    if (is_candidate) open_[key_of(member)].push_back(member);
  }

  static Key key_of(const Member& member) {
    const Inst& inst = *member.inst;
    return {inst.op, inst.place.variable->id, inst.place.scale, member.root->id, member.type()->scalar};
  }

  template <typename Conflicts>
  void close(Conflicts conflicts) {
    // The limit keeps the survey linear.
    constexpr size_t kMostOpen = 64;
    const bool has_too_many = open_.size() > kMostOpen;
    for (auto entry = open_.begin(); entry != open_.end();) {
      Group& members = entry->second;
      if (!has_too_many && members.size() < kMostOpen && std::ranges::none_of(members, conflicts)) {
        ++entry;
        continue;
      }
      std::ranges::sort(members, {}, &Member::position);
      for (std::span<const Member> rest = members; !rest.empty();) rest = rest.subspan(group_from(rest));
      entry = open_.erase(entry);
    }
  }

  /// Makes the longest group that starts with the first member, and gives its size.
  size_t group_from(std::span<const Member> members) {
    size_t count = 4;
    while (count > 1 && !try_group(members, count)) --count;
    return count;
  }

  bool try_group(std::span<const Member> members, size_t count) {
    if (members.size() < count) return false;
    members = members.first(count);
    const Member& first = members[0];
    const auto size = static_cast<int64_t>(first.type()->size);
    for (size_t i = 1; i < count; ++i) {
      const bool is_checked_alike = members[i].in_bounds() == first.in_bounds() ||
                                    (first.length() && members[i].length() == first.length());
      if (members[i].position() != first.position() + static_cast<int64_t>(i) * size || !is_checked_alike)
        return false;
    }
    // If the lanes are close, each access is cheap as it is.
    if (!are_lanes_apart(shapes_, *first.inst, static_cast<int64_t>(count) * size)) return false;
    const auto [earliest, latest] = std::ranges::minmax(members, {}, &Member::order);
    for (const Member& member : members) is_grouped_[member.inst] = true;
    groups_[(first.inst->op == Op::Read ? earliest : latest).inst].assign(members.begin(), members.end());
    return true;
  }

  Value* index_of(const Member& member, Builder& builder) {
    Value* root = builder.convert(values_(member.root), member.index()->scalar());
    return builder.binary(Op::Add, root,
                          module_.constant(root->scalar(), static_cast<uint32_t>(member.addend)));
  }

  /// One access for all the members; gives what it reads.
  Values access(std::span<const Member> members, Value* in_bounds, Builder& builder) {
    Inst* merged = builder.append(members[0].inst->op, {index_of(members[0], builder), in_bounds});
    merged->place = members[0].inst->place;
    merged->is_safe_when_idle =
        std::ranges::all_of(members, [](const Member& member) { return member.inst->is_safe_when_idle; });
    for (const Member& member : members) {
      if (merged->op == Op::Read) module_.add_result(merged, member.type());
      if (merged->op == Op::Write) merged->operands.push_back(member.inst->operands[2]);
    }
    return merged->results;
  }

  void emit(const Group& group, Builder& builder) {
    const bool has_one_check = group.front().in_bounds() == group.back().in_bounds();
    const Values results = has_one_check ? access(group, values_(group[0].in_bounds()), builder)
                                         : access_if_whole(group, builder);
    for (size_t i = 0; i < results.size(); ++i) values_.set(group[i].inst->result(), results[i]);
  }

  /// A group that straddles the end of its array goes one by one.
  Values access_if_whole(const Group& group, Builder& builder) {
    Value* length = group[0].in_bounds()->def->operands[1];
    const auto check = [&](const Member& member, Builder& at) {
      return at.binary(Op::Lt, index_of(member, at), values_(length));
    };
    Value* starts_inside = check(group.front(), builder);
    Inst* is_whole = builder.if_(builder.binary(Op::And, starts_inside, check(group.back(), builder)));
    Builder whole = builder.in(is_whole->blocks[0]);
    const Values together = access(group, builder.boolean(true), whole);
    whole.exit(is_whole, together);

    Builder ragged = builder.in(is_whole->blocks[1]);
    Values apart;
    for (const Member& member : group) {
      for (Value* result : access({&member, 1}, check(member, ragged), ragged)) apart.push_back(result);
    }
    ragged.exit(is_whole, apart);
    for (const Value* result : together) module_.add_result(is_whole, result->type);
    return is_whole->results;
  }

  Module& module_;
  Shapes shapes_;
  Substitution values_;
  std::map<Key, Group> open_;
  SideTable<Inst, bool> is_grouped_;
  SideTable<Inst, Group> groups_;  ///< By the member in whose stead the merged access goes.
};

}  // namespace

void merge_accesses(Module& module, uint32_t lanes) {
  split_short_vectors(module, lanes);
  Merger(module, lanes).run(module.entry().body);
}

}  // namespace lanework::passes

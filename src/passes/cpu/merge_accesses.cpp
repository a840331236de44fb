#include <algorithm>

#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/neighbours.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Accesses of one scalar each at consecutive addresses, lowest first.
using Group = Neighbours;

std::optional<uint32_t> kind_of(const Neighbour& access) {
  if (scalars_of(*access.inst).size() != 1) return std::nullopt;
  return static_cast<uint32_t>(access.type()->scalar);
}

/// What the index is compared with, if that is the whole check.
Value* length_of(const Neighbour& access) {
  const Inst* test = access.in_bounds()->made_by(Op::Lt);
  return test && test->operands[0] == access.index() ? test->operands[1] : nullptr;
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
    for (const Neighbours& members : find_neighbours(block, kind_of)) {
      for (std::span<const Neighbour> rest = members; !rest.empty();) rest = rest.subspan(group_from(rest));
    }
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      values_.apply(inst.operands);
      if (!is_grouped_[&inst]) keep(inst, builder);
      if (!groups_[&inst].empty()) emit(groups_[&inst], builder);
      for (Block& inner : inst.blocks) run(inner);
    });
  }

 private:
  /// Makes the longest group that starts with the first member, and gives its size.
  size_t group_from(std::span<const Neighbour> members) {
    size_t count = 4;
    while (count > 1 && !try_group(members, count)) --count;
    return count;
  }

  bool try_group(std::span<const Neighbour> members, size_t count) {
    if (members.size() < count) return false;
    members = members.first(count);
    const Neighbour& first = members[0];
    const auto size = first.scalar_size();
    for (size_t i = 1; i < count; ++i) {
      const bool is_checked_alike = members[i].in_bounds() == first.in_bounds() ||
                                    (length_of(first) && length_of(members[i]) == length_of(first));
      if (members[i].begin() != first.begin() + static_cast<int64_t>(i) * size || !is_checked_alike)
        return false;
    }
    // If the lanes are close, each access is cheap as it is.
    if (!are_lanes_apart(shapes_, *first.inst, static_cast<int64_t>(count) * size)) return false;
    const auto [earliest, latest] = std::ranges::minmax(members, {}, &Neighbour::order);
    for (const Neighbour& member : members) is_grouped_[member.inst] = true;
    groups_[(first.inst->op == Op::Read ? earliest : latest).inst].assign(members.begin(), members.end());
    return true;
  }

  Value* index_of(const Neighbour& member, Builder& builder) {
    Value* root = builder.convert(values_(member.root), member.index()->scalar());
    return builder.binary(Op::Add, root,
                          module_.constant(root->scalar(), static_cast<uint32_t>(member.addend)));
  }

  /// One access for all the members; gives what it reads.
  Values access(std::span<const Neighbour> members, Value* in_bounds, Builder& builder) {
    Inst* merged = builder.append(members[0].inst->op, {index_of(members[0], builder), in_bounds});
    merged->place = members[0].inst->place;
    merged->is_safe_when_idle =
        std::ranges::all_of(members, [](const Neighbour& member) { return member.inst->is_safe_when_idle; });
    for (const Neighbour& member : members) {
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
    const auto check = [&](const Neighbour& member, Builder& at) {
      return at.binary(Op::Lt, index_of(member, at), values_(length));
    };
    Value* starts_inside = check(group.front(), builder);
    Inst* is_whole = builder.if_(builder.binary(Op::And, starts_inside, check(group.back(), builder)));
    Builder whole = builder.in(is_whole->blocks[0]);
    const Values together = access(group, builder.boolean(true), whole);
    whole.exit(is_whole, together);

    Builder ragged = builder.in(is_whole->blocks[1]);
    Values apart;
    for (const Neighbour& member : group) {
      for (Value* result : access({&member, 1}, check(member, ragged), ragged)) apart.push_back(result);
    }
    ragged.exit(is_whole, apart);
    for (const Value* result : together) module_.add_result(is_whole, result->type);
    return is_whole->results;
  }

  Module& module_;
  Shapes shapes_;
  Substitution values_;
  SideTable<Inst, bool> is_grouped_;
  SideTable<Inst, Group> groups_;  ///< By the member in whose stead the merged access goes.
};

}  // namespace

void merge_accesses(Module& module, uint32_t lanes) {
  split_short_vectors(module, lanes);
  Merger(module, lanes).run(module.entry().body);
}

}  // namespace lanework::passes

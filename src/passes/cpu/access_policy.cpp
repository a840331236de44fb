// The CPU's policy for the load and store vectoriser.
#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"

namespace lanework::passes {
namespace {

using namespace ir;

class StridedAccesses final : public AccessPolicy {
 public:
  StridedAccesses(const Module& module, uint32_t lanes) : shapes_(Shapes::of_gang(module, lanes)) {}

  std::optional<uint32_t> kind_of(const Neighbour& access) const override {
    if (scalars_of(*access.inst).size() != 1) return std::nullopt;
    return static_cast<uint32_t>(access.type()->scalar);
  }

  bool accepts(std::span<const Neighbour> members, int64_t scalars) const override {
    const Neighbour& first = members[0];
    for (size_t i = 1; i < members.size(); ++i) {
      const bool is_checked_alike = members[i].in_bounds() == first.in_bounds() ||
                                    (first.length() && members[i].length() == first.length());
      if (members[i].begin() != members[i - 1].end() || !is_checked_alike) return false;
    }
    // If adjacent lanes access nearby addresses, each access is already a cheap vector access.
    return are_lanes_apart(shapes_, *first.inst, scalars * first.scalar_size());
  }

 private:
  Shapes shapes_;
};

}  // namespace

void split_short_vectors(Module& module, uint32_t lanes) {
  const Shapes shapes = Shapes::of_gang(module, lanes);
  Substitution values;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    const size_t count = inst.op == Op::Read || inst.op == Op::Write ? scalars_of(inst).size() : 0;
    const Type* type = count == 0 ? nullptr : scalars_of(inst)[0]->type;
    const bool splits = (count == 2 || count == 3) && inst.place.scale >= 4 * type->size &&
                        !inst.is_safe_when_masked && are_lanes_apart(shapes, inst, inst.place.scale);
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

std::unique_ptr<AccessPolicy> cpu_access_policy(const Module& module, uint32_t lanes) {
  return std::make_unique<StridedAccesses>(module, lanes);
}

}  // namespace lanework::passes

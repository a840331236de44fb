#include <algorithm>
#include <array>

#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

using Quad = std::array<const Value*, 4>;

constexpr uint32_t kDeepest = 500;

bool moves_vectors(const Inst& inst, const Shapes& shapes) {
  const Values& operands = inst.operands;
  const bool has_four =
      inst.op == Op::Read ? inst.results.size() == 4 : inst.op == Op::Write && operands.size() == 6;
  return has_four && inst.place.variable->is_buffer() && inst.place.scale % 4 == 0 &&
         !shapes.is_uniform(operands[0]) && scalars_of(inst)[0]->type->size == 4;
}

/// Matches isomorphic expression trees, as an SLP vectoriser does: traces the four components of each vector
/// write back to the vector reads that they come from.
class Matcher {
 public:
  Matcher(const Module& module, uint32_t lanes)
      : shapes_(Shapes::of_gang(module, lanes)), uses_left_(count_uses(module)) {}

  /// Returns the reads and writes to interleave. Returns none if the components are computed differently
  /// anywhere, or if any has a use outside the trees.
  std::vector<Inst*> run(const Block& body) {
    bool is_alike = true;
    walk(body, [&](Inst& inst) {
      if (inst.op != Op::Write || !moves_vectors(inst, shapes_)) return;
      accesses_.push_back(&inst);
      is_alike =
          is_alike && match({inst.operands[2], inst.operands[3], inst.operands[4], inst.operands[5]}, 0);
    });
    const auto escapes = [&](const Value* value) { return uses_left_[value] != 0; };
    return is_alike && std::ranges::none_of(members_, escapes) ? accesses_ : std::vector<Inst*>{};
  }

 private:
  bool match(const Quad& quad, uint32_t depth) {
    const auto all = [&](auto holds) { return std::ranges::all_of(quad, holds); };
    if (all([&](const Value* value) { return value == quad[0] && shapes_.is_uniform(value); })) return true;
    if (depth == kDeepest || !all([&](const Value* value) {
          return value->kind == Value::Kind::Result && shapes_.of(value).is_varying();
        }))
      return false;
    for (const Value* value : quad) --uses_left_[value];
    if (quads_[quad[0]] == quad) return true;
    for (const Value* value : quad) {
      if (std::exchange(quads_[value], quad)[0]) return false;
      members_.push_back(value);
    }

    Inst& first = *quad[0]->def;
    if (first.op == Op::Read) {
      accesses_.push_back(&first);
      return moves_vectors(first, shapes_) && std::ranges::equal(first.results, quad);
    }
    const auto is_like_first = [&](const Value* value) {
      return value->def->op == first.op && value->type == quad[0]->type &&
             value->def->operands[0]->type == first.operands[0]->type;
    };
    if (!first.is(kPrimitive) || !all(is_like_first)) return false;
    for (size_t i = 0; i < first.operands.size(); ++i) {
      Quad operands;
      std::ranges::transform(quad, operands.begin(),
                             [&](const Value* value) { return value->def->operands[i]; });
      if (!match(operands, depth + 1)) return false;
    }
    return true;
  }

  Shapes shapes_;
  SideTable<Value, uint32_t> uses_left_;
  SideTable<Value, Quad> quads_;
  std::vector<const Value*> members_;
  std::vector<Inst*> accesses_;
};

}  // namespace

void interleave_vectors(Module& module, uint32_t lanes) {
  bool writes_vectors = false;
  walk(module.entry().body,
       [&](const Inst& inst) { writes_vectors |= inst.op == Op::Write && inst.operands.size() == 6; });
  if (!writes_vectors || lanes < 4) return;
  for (Inst* access : Matcher(module, lanes).run(module.entry().body)) access->is_interleaved = true;
}

}  // namespace lanework::passes

#include "check/float_sums.h"

#include <cmath>
#include <set>

#include "passes/rewrite.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;
using ir::Value;

/// Follows integers back through variables and choices, to a float whose bits they are.
class Origins {
 public:
  explicit Origins(const ir::Module& module) {
    ir::walk(module.entry().body, [&](const Inst& inst) {
      if (inst.op == Op::Store) sources_[passes::path_of(inst.operands[0]).root].push_back(inst.operands[1]);
      if (inst.op != Op::Exit) return;
      for (size_t i = 0; i < inst.operands.size(); ++i)
        sources_[inst.target->results[i]].push_back(inst.operands[i]);
    });
  }

  std::optional<Scalar> floats_in(Value* start) const {
    std::set<Value*> seen;
    for (ir::Values open{start}; !open.empty();) {
      Value* value = open.back();
      open.pop_back();
      if (!seen.insert(value).second) continue;
      if (is_float(value->scalar())) return value->scalar();
      if (value->made_by(Op::Pack2x16Float)) return Scalar::F16;
      const Inst* load = value->made_by(Op::Load);
      const bool copies = value->made_by(Op::Bitcast) || value->made_by(Op::Select) ||
                          value->made_by(Op::Extract) || value->made_by(Op::Construct);
      const ir::Values& sources = load     ? sources_[passes::path_of(load->operands[0]).root]
                                  : copies ? value->def->operands
                                           : sources_[value];
      open.insert(open.end(), sources.begin(), sources.end());
    }
    return std::nullopt;
  }

 private:
  ir::SideTable<Value, ir::Values> sources_;  ///< Of a variable's pointer, or of a construct's result.
};

/// Calls `visit(shift)` for each float in a scalar of the type `whole`.
template <typename Visit>
void for_each_float(Scalar floats, Scalar whole, Visit visit) {
  for (uint32_t shift = 0; shift < bits_in(whole); shift += bits_in(floats)) visit(shift);
}

}  // namespace

std::map<const Inst*, Scalar> find_float_atomics(const ir::Module& module) {
  const Origins origins(module);
  std::map<const Inst*, Scalar> found;
  ir::walk(module.entry().body, [&](const Inst& inst) {
    const bool replaces =
        inst.op == Op::AtomicStore || inst.op == Op::AtomicExchange || inst.op == Op::AtomicCompareExchange;
    if (inst.op != Op::Update && !replaces) return;
    if (const std::optional<Scalar> floats =
            origins.floats_in(replaces ? inst.operands.back() : inst.result()))
      found[&inst] = *floats;
  });
  return found;
}

void FloatSums::note(Scalar floats, Scalar atomic, Bits bits) {
  if (!narrowest_ || size_of(floats) < size_of(*narrowest_)) narrowest_ = floats;
  if (!is_float(atomic)) as_integers_[bits] = floats;
  for_each_float(floats, atomic, [&](uint32_t shift) {
    const double size = std::abs(to_double(floats, bits >> shift & all_ones(floats)));
    if (std::isfinite(size)) largest_ = std::max(largest_, size);
  });
}

bool FloatSums::is_rounding(Scalar type, Bits one, Bits other) const {
  if (is_float(type)) return narrowest_ && are_close(type, one, other);
  const auto held = as_integers_.find(one);
  if (held == as_integers_.end() || !as_integers_.contains(other)) return false;
  const Scalar floats = held->second;
  bool are_all_close = true;
  for_each_float(floats, type, [&](uint32_t shift) {
    are_all_close &= are_close(floats, one >> shift & all_ones(floats), other >> shift & all_ones(floats));
  });
  return are_all_close;
}

bool FloatSums::are_close(Scalar type, Bits one, Bits other) const {
  const double share = std::min(size_of(type), size_of(*narrowest_)) < 4 ? 0x1p-3 : 0x1p-11;
  const double value = to_double(type, one);
  return one == other ||
         std::abs(value - to_double(type, other)) <= share * std::max(std::abs(value), largest_);
}

}  // namespace lanework::check

#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// Past this many, keeping the values costs more than reading them again.
constexpr size_t kMostHoisted = 64;

/// A constant index may have passed its check only because of a branch, so the type's own size decides.
bool is_always_safe(const Inst& read) {
  const Place& place = read.place;
  const auto size = static_cast<int64_t>(read.results.size() * read.result()->type->size);
  return !place.variable->writable && is_constant(read.operands[0], 0) && is_constant(read.operands[1], 1) &&
         place.displacement >= 0 &&
         place.displacement + size <= static_cast<int64_t>(place.variable->type->size);
}

}  // namespace

void hoist_constant_reads(Module& module) {
  std::vector<Inst*> hoisted;
  Block& body = module.entry().body;
  rebuild_all(module, body, [&](Inst& inst, Builder& builder) {
    const bool is_constant_read = inst.op == Op::ArrayLength || (inst.op == Op::Read && is_always_safe(inst));
    if (is_constant_read && hoisted.size() < kMostHoisted) return hoisted.push_back(&inst);
    keep(inst, builder);
  });
  body.insts.insert(body.insts.begin(), hoisted.begin(), hoisted.end());
}

}  // namespace lanework::passes

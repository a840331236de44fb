#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// Beyond this many, the register pressure costs more than reloading the values.
constexpr size_t kMostHoisted = 64;

}  // namespace

void hoist_constant_reads(Module& module) {
  std::vector<Inst*> hoisted;
  Block& body = module.entry().body;
  rebuild_all(module, body, [&](Inst& inst, Builder& builder) {
    if ((inst.op == Op::ArrayLength || is_constant_read(inst)) && hoisted.size() < kMostHoisted)
      return hoisted.push_back(&inst);
    keep(inst, builder);
  });
  body.insts.insert(body.insts.begin(), hoisted.begin(), hoisted.end());
}

}  // namespace lanework::passes

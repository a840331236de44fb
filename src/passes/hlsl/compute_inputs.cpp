#include <algorithm>

#include "passes/emitter.h"
#include "passes/hlsl/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

class InputComputer {
 public:
  explicit InputComputer(Module& module) : module_(module) {}

  /// Emits code that computes the input, or returns null if HLSL provides it.
  Value* compute(Input input, Builder& builder) {
    Emitter emit(builder);
    const auto lanes = [&] { return emit(builder.input(Input::SubgroupSize)); };
    switch (input) {
      case Input::NumWorkgroups: return builder.load(workgroup_counts());
      case Input::GlobalInvocationIndex: return global_index(builder);
      case Input::SubgroupId:
        return Emitter::value(emit(builder.input(Input::LocalInvocationIndex)) / lanes());
      case Input::NumSubgroups: return Emitter::value((module_.invocations() - 1) / lanes() + 1);
      default: return nullptr;
    }
  }

 private:
  Value* global_index(Builder& builder) {
    Emitter emit(builder);
    Value* ids = builder.input(Input::GlobalInvocationId);
    Value* counts = builder.load(workgroup_counts());
    const auto id = [&](uint32_t axis) { return emit(builder.extract(ids, builder.u32(axis))); };
    const auto extent = [&](uint32_t axis) {
      return emit(builder.extract(counts, builder.u32(axis))) * module_.workgroup_size[axis];
    };
    return Emitter::value((id(2) * extent(1) + id(1)) * extent(0) + id(0));
  }

  Value* workgroup_counts() {
    if (counts_) return counts_;
    uint32_t group = 0;
    for (const Variable* resource : module_.resources()) group = std::max(group, resource->group + 1);
    const Variable* added = module_.add_variable({.name = name_of(Input::NumWorkgroups),
                                                  .space = Space::Uniform,
                                                  .type = type_of(Input::NumWorkgroups),
                                                  .writable = false,
                                                  .group = group});
    return counts_ = added->pointer;
  }

  Module& module_;
  Value* counts_ = nullptr;
};

}  // namespace

void compute_inputs(Module& module) {
  const SideTable<Value, uint32_t> uses = count_uses(module);
  InputComputer computer(module);
  replace_all(module, [&](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (inst.op != Op::Input) return std::nullopt;
    if (uses[inst.result()] == 0) return nullptr;
    Value* computed = computer.compute(inst.input, builder);
    return computed ? std::optional(computed) : std::nullopt;
  });
}

}  // namespace lanework::passes

#include "passes/gpu/guards.h"

#include <algorithm>

#include "passes/dependence.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr Dependence::Causes kLocalId = 1;
constexpr Dependence::Causes kData = 2;

Dependence::Causes causes_of(const Inst& inst) {
  if (inst.op == Op::Input)
    return inst.input == Input::WorkgroupId || inst.input == Input::NumWorkgroups ? 0 : kLocalId;
  if (inst.op == Op::Read)
    return !inst.place.variable->is_invariant() || !inst.operands[0]->is_constant() ? kData : 0;
  return inst.is(kAtomic) || inst.is(kSubgroup) ? kData : 0;
}

class Stripper {
 public:
  explicit Stripper(Module& module) : module_(module), dependence_(module, causes_of) {
    const bool has_workgroup_memory = std::ranges::any_of(
        module.variables, [](const Variable* variable) { return variable->space == Space::Workgroup; });
    // A test of loaded data is never a guard, since adjacent workgroups seldom agree on it.
    forbidden_ = kData;
    if (has_workgroup_memory || uses(module, kBarrier) || uses(module, kSubgroup)) forbidden_ |= kLocalId;
  }

  Guards run() {
    Block& body = module_.entry().body;
    Block head;
    strip(body, head);
    body.insts.insert(body.insts.begin(), head.insts.begin(), head.insts.end());
    return std::move(guards_);
  }

 private:
  /// Moves the guards, and the harmless instructions around them, from the start of `block` to `head`. The
  /// end of the block must be the end of the kernel.
  void strip(Block& block, Block& head) {
    size_t moved = 0;
    for (; moved + 1 < block.insts.size(); ++moved) {
      Inst& inst = *block.insts[moved];
      const bool is_last = moved + 2 == block.insts.size() && ends_kernel(*block.terminator());
      ends_kernel_[&inst] = is_last && inst.is(kConstruct) && inst.results.empty();
      const std::optional<bool> outcome = outcome_to_work(inst);
      if (outcome) {
        mark(inst, *outcome, head);
        inst.blocks.erase(inst.blocks.begin() + (*outcome ? 1 : 0));
        inst.op = Op::Scope;
        inst.operands.clear();
      }
      if (inst.op == Op::Scope && ends_kernel_[&inst]) {
        strip(inst.blocks[0], head);
        break;
      }
      if (!is_harmless(inst)) break;
      head.insts.push_back(&inst);
    }
    block.insts.erase(block.insts.begin(), block.insts.begin() + static_cast<ptrdiff_t>(moved));
  }

  bool ends_kernel(const Inst& inst) const {
    return inst.op == Op::Return || (inst.op == Op::Exit && ends_kernel_[inst.target]);
  }

  /// If `inst` is a guard, returns the value of its condition for which the kernel continues.
  std::optional<bool> outcome_to_work(const Inst& inst) const {
    if (inst.op != Op::If || (dependence_.of(inst.operands[0]) & forbidden_) != 0) return std::nullopt;
    for (const size_t side : {0, 1}) {
      if (ends_kernel(*inst.blocks[1 - side].insts.front())) return side == 0;
    }
    return std::nullopt;
  }

  void mark(const Inst& guard, bool outcome, Block& head) {
    Builder builder(module_, head);
    builder.origin = guard.origin;
    Inst* marker = builder.if_(guard.operands[0]);
    for (Block& side : marker->blocks) builder.in(side).exit(marker);
    guards_[marker] = outcome;
  }

  /// Whether an instruction may precede a guard: it contains no loop, no buffer write and no exit to an
  /// enclosing construct.
  static bool is_harmless(const Inst& outer) {
    bool harmless = true;
    std::vector<const Inst*> constructs;
    const auto visit = [&](const Inst& inst) {
      if (inst.is(kConstruct)) constructs.push_back(&inst);
      harmless &= inst.op != Op::Loop &&
                  !(inst.is(kEffect) && inst.place.variable && inst.place.variable->is_buffer());
      harmless = harmless && (!inst.target || std::find(constructs.rbegin(), constructs.rend(),
                                                        inst.target) != constructs.rend());
    };
    visit(outer);
    for (const Block& block : outer.blocks) walk(block, visit);
    return harmless;
  }

  Module& module_;
  const Dependence dependence_;
  Dependence::Causes forbidden_;
  SideTable<Inst, bool> ends_kernel_;  ///< Constructs whose end is also the end of the kernel.
  Guards guards_;
};

}  // namespace

Guards strip_guards(Module& module) { return Stripper(module).run(); }

Dependence on_workgroup(const Module& module) {
  return {module, [](const Inst& inst) -> Dependence::Causes {
            if (inst.op == Op::Input && inst.input == Input::WorkgroupId && inst.axis < 2)
              return 1 << inst.axis;
            const Variable* variable = inst.place.variable;
            const bool is_written = variable && variable->is_buffer() && !variable->is_invariant();
            return is_written && inst.op != Op::ArrayLength ? kAlongX | kAlongY : 0;
          }};
}

}  // namespace lanework::passes

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/diagnostic.h"
#include "base/limits.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

struct Summary {
  uint64_t size = 0;  ///< The instruction count after inlining. It saturates just past the limit.
  bool returns_early = false;
};

/// Inlines top-down from the entry point, so that each instruction is copied only into its final position.
class Inliner {
 public:
  explicit Inliner(Module& module) : module_(module), cloner_(module) {}

  void run() {
    for (const Function* function : module_.functions) summarize(*function);
    Function& entry = module_.entry();
    check_size(module_, summaries_[&entry].size);

    Block body;
    Builder builder(module_, body);
    builder.origin.span = entry.span;
    Inst* scope = builder.scope();
    copy(entry.body, scope->blocks[0], {.scope = scope}, 1);
    builder.return_();
    entry.body = std::move(body);
    module_.functions = {&entry};
  }

 private:
  /// One inlined call. Its returns become exits from `scope`. If `scope` is null, the callee's only return is
  /// its last instruction, and that defines the result of `call`.
  struct Activation {
    Inst* scope = nullptr;
    const Inst* call = nullptr;
    const Origin* origin = nullptr;
  };

  struct Cursor {
    const Block* block;
    Activation activation;
    size_t next = 0;
  };

  void summarize(const Function& function) {
    Summary summary;
    walk(function.body, [&](const Inst& inst) {
      summary.size += inst.callee ? summaries_[inst.callee].size : 1;
      summary.size = std::min(summary.size, limits::kInstructions + 1);
      summary.returns_early |= inst.op == Op::Return && &inst != function.body.terminator();
    });
    summaries_[&function] = summary;
  }

  // Calls that need no scope use an explicit stack rather than recursion, since a call chain may be very
  // long.
  void copy(const Block& from, Block& to, Activation outermost, uint32_t depth) {
    check_nesting(from, depth);
    std::vector<Cursor> cursors{{&from, outermost}};
    while (!cursors.empty()) {
      Cursor& cursor = cursors.back();
      if (cursor.next == cursor.block->insts.size()) {
        cursors.pop_back();
        continue;
      }
      const Inst& inst = *cursor.block->insts[cursor.next++];
      const Activation activation = cursor.activation;
      if (inst.op == Op::Call) {
        const Activation inner = enter(inst, activation, to);
        if (inner.scope) {
          copy(inst.callee->body, inner.scope->blocks[0], inner, depth + 1);
        } else {
          cursors.push_back({&inst.callee->body, inner});
        }
      } else if (inst.op == Op::Return && !activation.scope) {
        if (!inst.operands.empty())
          cloner_.values.set(activation.call->result(), cloner_.values(inst.operands[0]));
      } else {
        copy_plain(inst, to, activation, depth);
      }
    }
  }

  void copy_plain(const Inst& inst, Block& to, Activation activation, uint32_t depth) {
    Inst* shell = cloner_.copy_shell(inst, to);
    shell->origin.call = activation.origin;
    if (inst.op == Op::Return) {
      shell->op = Op::Exit;
      shell->target = activation.scope;
    }
    for (size_t i = 0; i < inst.blocks.size(); ++i)
      copy(inst.blocks[i], shell->blocks[i], activation, depth + 1);
  }

  Activation enter(const Inst& call, Activation caller, Block& to) {
    const Values& parameters = call.callee->body.parameters;
    for (size_t i = 0; i < parameters.size(); ++i)
      cloner_.values.set(parameters[i], cloner_.values(call.operands[i]));
    Activation callee{.call = &call, .origin = module_.keep(Origin{call.origin.span, caller.origin})};
    if (summaries_[call.callee].returns_early) {
      Builder builder(module_, to);
      builder.origin = *callee.origin;
      callee.scope = builder.scope();
      for (const Value* result : call.results)
        cloner_.values.set(result, module_.add_result(callee.scope, result->type));
    }
    return callee;
  }

  static void check_nesting(const Block& block, uint32_t depth) {
    if (depth <= limits::kNestingAfterInlining) return;
    throw CompileError(block.insts.front()->origin.span,
                       fmt::format("statements nest past the limit of {} levels once calls are inlined",
                                   limits::kNestingAfterInlining));
  }

  Module& module_;
  Cloner cloner_;
  std::unordered_map<const Function*, Summary> summaries_;
};

}  // namespace

void inline_calls(Module& module) { Inliner(module).run(); }

}  // namespace lanework::passes

#pragma once

#include <map>
#include <utility>

#include "check/screen_plan.h"
#include "passes/emitter.h"

namespace lanework::check {

using ir::Number;

/// Emits the tests of an instrumented kernel. They make no branches: each invocation gathers its suspicions
/// in variables, and reports them at its end.
class Guards {
 public:
  Guards(ir::Module& module, ScreenPlan& plan);

  /// Where instructions go.
  ir::Builder builder;

  Number number(ir::Value* value) { return emit_(value); }
  Number u32(uint32_t value) { return number(builder.u32(value)); }
  static ir::Value* value(Number number) { return passes::Emitter::value(number); }
  uint32_t line() const { return builder.module().source->line_of(builder.origin.span.begin); }

  /// Emits `make()` at the start of the kernel, and returns its result.
  template <typename Make>
  auto at_start(Make make) {
    const ir::Builder place = std::exchange(builder, builder.in(prologue_));
    const auto made = make();
    builder = place;
    return made;
  }

  template <typename Body>
  void when(Number condition, Body body) {
    ir::Inst* choice = builder.if_(value(condition));
    builder.in(choice->blocks[1]).exit(choice);
    const ir::Builder outside = std::exchange(builder, builder.in(choice->blocks[0]));
    body();
    builder.exit(choice);
    builder = outside;
  }

  /// Declares a u32 of each invocation.
  ir::Value* variable(Number first);
  Number load(ir::Value* pointer) { return number(builder.load(pointer)); }
  void store(ir::Value* pointer, Number content) { builder.store(pointer, value(content)); }

  /// Declares an array of atomic words: a buffer if `count` is 0, and otherwise workgroup memory.
  ir::Value* array(uint32_t count);
  /// Does an atomic operation on a word of such an array, and returns the old content if it has a result.
  Number atomic(ir::Op op, ir::Value* array, Number index, std::optional<Number> operand = {});

  Number lane() const { return *lane_; }
  Number workgroup() const { return *workgroup_; }
  Number setting(uint32_t word);

  /// Returns a guard's word in the settings.
  Number enabled(ScreenPlan::Guard guard);
  /// Raises a suspicion if any of `bits` is set.
  void suspect(Suspicion why, Number bits);
  void suspect_if(Number condition, Suspicion why);
  void suspect_if(Number condition, const Findings::Key& key);

  /// Adds the code at the start and the end of the kernel.
  void finish();

 private:
  ScreenPlan& plan_;
  ir::Block prologue_;
  passes::Emitter emit_{builder};
  ir::Value* settings_;
  ir::Value* table_;
  std::optional<Number> lane_;
  std::optional<Number> workgroup_;
  std::map<Suspicion, ir::Value*> suspicions_;
  std::map<Findings::Key, Number> enabled_;
};

}  // namespace lanework::check

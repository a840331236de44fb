// What the kernel tests cannot reach through WGSL: constructs with results, and the interpreter's use of
// memory.
#include <gtest/gtest.h>

#include "base/diagnostic.h"
#include "ir/builder.h"
#include "ir/verifier.h"
#include "runtime/backend.h"
#include "runtime/interp/plan.h"

namespace lanework::interp {
namespace {

using ir::Op;
using ir::Value;
using Words = std::vector<uint32_t>;

class Interp : public testing::Test {
 protected:
  /// Ends the kernel with `out[lane] = value`, and runs it.
  Words run(Value* value, uint32_t invocations) {
    module.workgroup_size[0] = invocations;
    b.store(b.access(out, lane), value);
    b.return_();
    ir::verify(module, "the test");
    Words words(invocations);
    const runtime::BoundBuffer buffer{words.data(), words.size() * 4};
    const std::atomic<bool> cancelled = false;
    runtime::open_interp()
        ->compile(std::move(module), {}, {})
        ->run({.buffers = {&buffer, 1}, .cancelled = &cancelled});
    return words;
  }

  ir::Module module{std::make_shared<Source>("test", "")};
  const ir::Type* u32 = ir::scalar_type(Scalar::U32);
  Value* out =
      module.add_variable({.name = "out", .space = ir::Space::Storage, .type = module.types.array(u32, 0)})
          ->pointer;
  ir::Builder b{module, module.add_function("main", nullptr, {})->body};
  Value* lane = b.input(ir::Input::LocalInvocationIndex);
};

TEST_F(Interp, LoopParametersChangeAllAtOnce) {
  ir::Inst* loop = b.loop({b.u32(10), b.u32(20), b.u32(0)});
  const ir::Values state = loop->blocks[0].parameters;
  ir::Builder body = b.in(loop->blocks[0]);
  body.exit_if(body.binary(Op::Eq, state[2], lane), loop, {body.binary(Op::Add, state[0], state[2])});
  body.repeat(loop, {state[1], state[0], body.binary(Op::Add, state[2], b.u32(1))});
  EXPECT_EQ(run(module.add_result(loop, u32), 4), (Words{10, 21, 12, 23}));
}

TEST_F(Interp, AnExitCarriesItsResultPastInnerConstructs) {
  ir::Inst* scope = b.scope();
  ir::Builder inside = b.in(scope->blocks[0]);
  ir::Inst* choice = inside.switch_(lane, {{3, 0}, {1}});
  inside.in(choice->blocks[0]).exit(scope, {b.u32(7)});
  inside.in(choice->blocks[1]).exit(choice, {b.u32(100)});
  inside.in(choice->blocks[2]).exit(choice, {lane});
  inside.exit(scope, {inside.binary(Op::Mul, module.add_result(choice, u32), b.u32(2))});
  EXPECT_EQ(run(module.add_result(scope, u32), 5), (Words{7, 200, 4, 7, 8}));
}

TEST_F(Interp, ManyConstantsKeepTheirValues) {
  Value* sum = lane;
  for (uint32_t i = 1; i <= 1000; ++i) sum = b.binary(Op::Add, sum, b.u32(i));
  EXPECT_EQ(run(sum, 2), (Words{500500, 500501}));
}

TEST_F(Interp, DeadValuesGiveTheirColumnsBack) {
  Value* variable = b.declare(module.types.array(u32, 10000));
  for (int i = 0; i < 1000; ++i) b.store(variable, b.load(variable));
  b.return_();
  EXPECT_LT(make_plan(module).columns, 21000U);
}

TEST_F(Interp, AValueTooLargeToHoldIsRefused) {
  const ir::Type* huge = module.types.array(u32, 100'000'000);
  b.load(module.add_variable({.name = "huge", .space = ir::Space::Storage, .type = huge, .binding = 1})
             ->pointer);
  b.return_();
  EXPECT_THROW(make_plan(module), CompileError);
}

}  // namespace
}  // namespace lanework::interp

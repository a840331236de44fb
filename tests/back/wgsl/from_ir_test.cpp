// What the IR allows, and no front end's source says in just that way.
#include <gtest/gtest.h>

#include <cmath>

#include "back/wgsl/emit.h"
#include "ir/builder.h"
#include "ir/verifier.h"
#include "passes/wgsl/lower.h"
#include "support/export.h"

namespace lanework::ir {
namespace {

using Words = std::vector<uint32_t>;

class ExportOfIr : public testing::Test {
 protected:
  Builder function(std::string_view name, const Type* result = nullptr) {
    return {module_, module_.add_function(name, result, {})->body};
  }

  Value* load(Builder& at, uint32_t index) { return at.load(at.access(out_, at.u32(index))); }
  void store(Builder& at, uint32_t index, Value* value) {
    at.store(at.access(out_, at.u32(index)), at.convert(value, Scalar::U32));
  }

  void expect_result(const Words& before, const Words& after) {
    verify(module_, "the test");
    passes::lower_for_wgsl(module_);
    verify(module_, "lower_for_wgsl");
    const std::string source = wgsl::back::emit(module_);
    SCOPED_TRACE(source);
    for (const std::string& judge : test::present_judges()) {
      const test::Buffers buffers =
          test::run_export(judge, lanework::Module::from_wgsl(source), {{"out", test::bytes_of(before)}});
      EXPECT_EQ(test::values_of<uint32_t>(buffers.at("out")), after) << judge;
    }
  }

  const Type* u32_ = scalar_type(Scalar::U32);
  Module module_{nullptr};
  Value* out_ =
      module_.add_variable({.name = "out", .space = Space::Storage, .type = module_.types.array(u32_, 0)})
          ->pointer;
};

TEST_F(ExportOfIr, LeavesSeveralLoopsWithSwappedParameters) {
  Builder main = function("main");
  Inst* outer = main.loop({load(main, 0), load(main, 1)});
  Value* a = outer->blocks[0].parameters[0];
  Value* b = outer->blocks[0].parameters[1];
  Builder trip = main.in(outer->blocks[0]);
  Inst* inner = trip.loop({trip.u32(0)});
  Value* k = inner->blocks[0].parameters[0];
  Builder step = trip.in(inner->blocks[0]);
  step.exit_if(step.binary(Op::Eq, k, step.u32(20)), outer, {a, step.binary(Op::Add, b, k)});
  step.exit_if(step.binary(Op::Eq, k, a), inner);
  step.repeat(inner, {step.binary(Op::Add, k, step.u32(1))});
  trip.repeat(outer, {trip.binary(Op::Add, a, b), a});
  for (const uint32_t i : {0, 1}) store(main, i, module_.add_result(outer, u32_));
  main.return_();
  expect_result({1, 1}, {21, 33});
}

TEST_F(ExportOfIr, HasEndlessLoopsAndInputsInCallees) {
  module_.workgroup_size = {2, 1, 1};
  Builder lane = function("lane", u32_);
  lane.return_(lane.input(Input::LocalInvocationIndex));
  Builder hang = function("hang");
  Inst* endless = hang.loop();
  hang.in(endless->blocks[0]).repeat(endless);
  hang.return_();

  Builder main = function("main");
  Value* index = main.call(module_.functions[0], {});
  main.store(main.access(out_, index), main.binary(Op::Add, index, main.u32(7)));
  Inst* choice = main.if_(main.binary(Op::Eq, load(main, 2), main.u32(1)));
  Builder never = main.in(choice->blocks[0]);
  never.call(module_.functions[1], {});
  for (Block& block : choice->blocks) main.in(block).exit(choice);
  main.return_();
  expect_result({0, 0, 0}, {7, 8, 0});
}

TEST_F(ExportOfIr, HasAStrongCompareExchange) {
  Value* word =
      module_
          .add_variable(
              {.name = "word", .space = Space::Workgroup, .type = module_.types.atomic(Scalar::U32)})
          ->pointer;
  Builder main = function("main");
  for (const uint32_t i : {0, 1, 2})
    store(main, i, main.emit(Op::AtomicCompareExchange, u32_, {word, main.u32(0), load(main, i)}));
  main.return_();
  expect_result({5, 6, 7}, {0, 5, 5});
}

TEST_F(ExportOfIr, HasOperandsThatWgslLacksAnOverloadFor) {
  Builder main = function("main");
  const Type* column = vector_type(Scalar::F32, 2);
  const Type* matrix = matrix_type(Scalar::F32, 2, 2);
  Value* x = main.convert(load(main, 0), Scalar::F32);
  Value* lowest = module_.constant(Scalar::F32, bits_of(Scalar::F32, -INFINITY));
  Value* pair = main.emit(Op::Max, column, {main.splat(column, x), lowest});
  Value* square = main.construct(matrix, {pair, pair});
  Value* product = main.emit(Op::Add, matrix, {main.binary(Op::Mul, square, square), x});
  store(main, 0, main.extract(main.extract(product, main.u32(1)), main.u32(0)));
  store(main, 1, main.binary(Op::Xor, main.convert(x, Scalar::Bool), main.boolean(true)));
  main.return_();
  expect_result({3, 9}, {12, 0});
}

}  // namespace
}  // namespace lanework::ir

// Loop splitting (`split_off_tails`) and partial unrolling (`unroll_strided_loops`). Both insert a faster
// main loop before a counted loop, and keep the original as the remainder loop.
#include <algorithm>
#include <optional>

#include "passes/affine.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/loops.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kCopies = 4;
// In instructions.
constexpr uint32_t kLargestUnrolled = 80;
constexpr uint32_t kLargestCopied = 300;
constexpr int64_t kLargestMargin = 1 << 20;

/// A loop of the form `loop { if !(counter < limit) { exit }; ...; repeat counter + step }`, with no other
/// exit and no barrier.
struct CountedLoop {
  Inst* loop;
  Counter counter;

  const Block& body() const { return loop->blocks[0]; }
  Value* step() const { return counter.variable.step; }
};

std::optional<CountedLoop> recognise(Inst& loop, const LoopNest& nest, uint32_t largest) {
  if (loop.op != Op::Loop) return std::nullopt;
  const Inst* first_effect =
      *std::ranges::find_if(loop.blocks[0].insts, [](const Inst* inst) { return !inst->is(kPure); });
  for (const Counter& counter : counters_of(loop)) {
    if (counter.test != first_effect || !counter.is_below_limit || counter.gap != 1 ||
        counter.variable.op != Op::Add || !is_int32(counter.limit->scalar()) ||
        nest.is_inside(counter.limit, loop) || nest.is_inside(counter.variable.step, loop)) {
      continue;
    }
    const LoopSummary summary = summarize(loop);
    if (summary.size <= largest && summary.exits == 1 && !summary.has_barrier)
      return CountedLoop{&loop, counter};
  }
  return std::nullopt;
}

/// Builds the main loop, which runs while its counter is more than `margin` below the limit.
class FrontLoop {
 public:
  FrontLoop(const CountedLoop& counted, Values first, uint32_t margin, Builder& builder)
      : counted_(counted),
        loop_(builder.loop(std::move(first))),
        inside_(builder.in(loop_->blocks[0])),
        carried_(loop_->blocks[0].parameters) {
    for (const Value* parameter : carried_) builder.module().add_result(loop_, parameter->type);
    Value* left = inside_.convert(inside_.binary(Op::Sub, counted.counter.limit, counter()), Scalar::U32);
    inside_.exit_if(inside_.binary(Op::Le, counted.counter.limit, counter()), loop_, carried_);
    inside_.exit_if(inside_.binary(Op::Le, left, inside_.u32(margin)), loop_, carried_);
  }

  Builder& inside() { return inside_; }
  Value*& counter() { return carried_[counted_.counter.variable.index]; }

  /// Appends a copy of the original loop's body, without its exit test.
  void add_trip() {
    const Block& body = counted_.body();
    Cloner cloner(inside_.module());
    for (size_t i = 0; i < carried_.size(); ++i) cloner.values.set(body.parameters[i], carried_[i]);
    for (const Inst* inst : body.insts) {
      if (inst != counted_.counter.test && inst != body.terminator()) cloner.copy(*inst, inside_.block());
    }
    carried_ = body.terminator()->operands;
    cloner.values.apply(carried_);
  }

  void finish() {
    inside_.repeat(loop_, carried_);
    counted_.loop->operands = loop_->results;
  }

 private:
  const CountedLoop& counted_;
  Inst* loop_;
  Builder inside_;
  Values carried_;
};

/// Whether each invocation reads along its own row, one consecutive scalar per iteration.
bool walks_along_rows(const Inst& loop, const Shapes& shapes, Strides& strides) {
  return std::ranges::any_of(loop.blocks[0].insts, [&](const Inst* read) {
    if (read->op != Op::Read || read->results.size() != 1 || !read->operands[1]->is_constant() ||
        read->place.variable->space == Space::Function) {
      return false;
    }
    const auto size = static_cast<int64_t>(read->result()->type->size);
    const std::optional<Stride> stride = strides.per_iteration(loop, read->operands[0]);
    return stride && stride->is_known() &&
           stride->constant * read->place.scale == static_cast<double>(size) &&
           are_lanes_apart(shapes, *read, kCopies * size);
  });
}

class TailSplitter {
 public:
  explicit TailSplitter(Module& module)
      : module_(module), shapes_(Shapes::of_workgroup(module)), nest_(module), ranges_(module) {}

  bool run() {
    bool changed = false;
    Block& body = module_.entry().body;
    rebuild_all(module_, body, [&](Inst& inst, Builder& builder) {
      if (!inst.is(kConstruct)) ranges_.define(inst);
      const std::optional<CountedLoop> counted = recognise(inst, nest_, kLargestCopied);
      if (counted) changed |= split(*counted, builder, &builder.block() == &body);
      keep(inst, builder);
    });
    return changed;
  }

 private:
  /// Splits a loop whose counter starts at `shared + own`, where `shared` is uniform and `own` is a small
  /// per-invocation offset. The main loop then has a uniform exit test and needs no mask.
  bool split(const CountedLoop& counted, Builder& builder, bool is_outermost) {
    Value* own = counted.loop->operands[counted.counter.variable.index];
    if (shapes_.is_uniform(own) || !shapes_.is_uniform(counted.counter.limit) ||
        !shapes_.is_uniform(counted.step()))
      return false;
    const Scalar scalar = own->scalar();
    const auto adds_shared_term = [&](const Inst& sum) {
      return sum.op == Op::Add && shapes_.is_uniform(sum.operands[0]) != shapes_.is_uniform(sum.operands[1]);
    };
    const AffineForm form = affine_form(own, {.may_open = adds_shared_term});
    Values shared{module_.constant(scalar, form.constant)};
    for (const AffineForm::Term& term : form.terms) {
      if (shapes_.is_uniform(term.factors[0])) {
        shared.push_back(term.factors[0]);
      } else {
        own = term.factors[0];
      }
    }
    const ValueRange range = ranges_.of(own);
    if (!range.is_within(0, kLargestMargin)) return false;

    own = builder.convert(own, scalar);
    Values first = counted.loop->operands;
    Value*& start = first[counted.counter.variable.index] = builder.zero(own->type);
    for (Value* term : shared) start = builder.binary(Op::Add, start, builder.convert(term, scalar));
    FrontLoop front(counted, first, static_cast<uint32_t>(range.high), builder);
    Value* common = front.counter();
    front.counter() = front.inside().binary(Op::Add, common, own);
    front.add_trip();
    front.counter() = front.inside().binary(Op::Add, common, counted.step());
    // A grid-stride loop has a large step. The barrier makes the workgroup finish each iteration together, so
    // that it reads one contiguous block of memory at a time.
    if (is_outermost && !counted.step()->is_constant()) front.inside().append(Op::WorkgroupBarrier);
    front.finish();
    Value*& resumed = counted.loop->operands[counted.counter.variable.index];
    resumed = builder.binary(Op::Add, resumed, own);
    return true;
  }

  Module& module_;
  Shapes shapes_;
  LoopNest nest_;
  RangeAnalysis ranges_;
};

}  // namespace

bool split_off_tails(Module& module) { return TailSplitter(module).run(); }

bool unroll_strided_loops(Module& module, uint32_t lanes) {
  const Shapes shapes = Shapes::of_gang(module, lanes);
  const LoopNest nest(module);
  Strides strides = strides_of(shapes);
  bool changed = false;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    const std::optional<CountedLoop> counted = recognise(inst, nest, kLargestUnrolled);
    if (counted && shapes.is_uniform(counted->counter.test->operands[0]) && counted->step()->is_constant() &&
        counted->step()->bits() <= kLargestMargin && walks_along_rows(inst, shapes, strides)) {
      FrontLoop front(*counted, inst.operands, (kCopies - 1) * counted->step()->bits(), builder);
      for (uint32_t copy = 0; copy < kCopies; ++copy) front.add_trip();
      front.finish();
      changed = true;
    }
    keep(inst, builder);
  });
  return changed;
}

}  // namespace lanework::passes

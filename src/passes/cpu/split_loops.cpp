// Both passes put a quicker loop in front of a counted one, which is left with the last few trips.
#include <algorithm>
#include <optional>

#include "passes/cpu/intervals.h"
#include "passes/cpu/nesting.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/strides.h"
#include "passes/facts.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kCopies = 4;
// In instructions.
constexpr uint32_t kLargestUnrolled = 80;
constexpr uint32_t kLargestCopied = 300;
constexpr int64_t kLargestMargin = 1 << 20;

/// `loop { if !(counter < limit) { exit }; ...; repeat counter + step }`, with no other way out and no
/// barrier.
struct CountedLoop {
  Inst* loop;
  const Inst* test;
  size_t counter;  ///< Among the parameters.
  Value* limit;
  Value* step;

  const Block& body() const { return loop->blocks[0]; }
};

bool has_one_way_out(const Inst& loop, const Inst& test) {
  SideTable<Inst, bool> is_inside;
  bool is_plain = true;
  for (Inst* outer : loop.blocks[0].insts) {
    if (outer == &test || outer->op == Op::Repeat) continue;
    walk(Block{.insts = {outer}}, [&](const Inst& inst) {
      is_inside[&inst] = true;
      is_plain &= !inst.is(kBarrier) && (!inst.target || is_inside[inst.target]);
    });
  }
  return is_plain;
}

std::optional<CountedLoop> recognise(Inst& loop, const Nesting& nesting, uint32_t largest) {
  if (loop.op != Op::Loop) return std::nullopt;
  const Block& body = loop.blocks[0];
  const Inst* test = *std::ranges::find_if(body.insts, [](const Inst* inst) { return !inst->is(kPure); });
  const std::optional<bool> goes_on = outcome_to_go_on(*test);
  const std::optional<Order> order = goes_on ? order_of(test->operands[0], *goes_on) : std::nullopt;
  if (!order || order->gap != 1 || nesting.is_inside(order->greater, loop)) return std::nullopt;
  const size_t counter = std::ranges::find(body.parameters, order->lesser) - body.parameters.begin();
  const Inst* step = counter < body.parameters.size() ? step_of(loop, counter) : nullptr;
  if (!step || step->op != Op::Add || nesting.is_inside(step->operands[1], loop) || size_of(body) > largest ||
      !has_one_way_out(loop, *test)) {
    return std::nullopt;
  }
  return CountedLoop{&loop, test, counter, test->operands[0]->def->operands[*goes_on ? 1 : 0],
                     step->operands[1]};
}

/// The loop in front. It runs for as long as its counter is more than `margin` short of the limit.
class FrontLoop {
 public:
  FrontLoop(const CountedLoop& counted, Values first, uint32_t margin, Builder& builder)
      : counted_(counted),
        loop_(builder.loop(std::move(first))),
        inside_(builder.in(loop_->blocks[0])),
        carried_(loop_->blocks[0].parameters) {
    for (const Value* parameter : carried_) builder.module().add_result(loop_, parameter->type);
    Value* left = inside_.convert(inside_.binary(Op::Sub, counted.limit, counter()), Scalar::U32);
    inside_.exit_if(inside_.binary(Op::Le, counted.limit, counter()), loop_, carried_);
    inside_.exit_if(inside_.binary(Op::Le, left, inside_.u32(margin)), loop_, carried_);
  }

  Builder& inside() { return inside_; }
  Value*& counter() { return carried_[counted_.counter]; }

  /// Appends one of the original's trips, without its test.
  void add_trip() {
    const Block& body = counted_.body();
    Cloner cloner(inside_.module());
    for (size_t i = 0; i < carried_.size(); ++i) cloner.values.set(body.parameters[i], carried_[i]);
    for (const Inst* inst : body.insts) {
      if (inst != counted_.test && inst != body.terminator()) cloner.copy(*inst, inside_.block());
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

/// Whether each invocation reads a row of its own, a scalar a trip.
bool walks_along_rows(const Inst& loop, const Shapes& shapes, Strides& strides) {
  return std::ranges::any_of(loop.blocks[0].insts, [&](const Inst* read) {
    if (read->op != Op::Read || read->results.size() != 1 || !read->operands[1]->is_constant() ||
        read->place.variable->space == Space::Function) {
      return false;
    }
    const auto size = static_cast<int64_t>(read->result()->type->size);
    const std::optional<Stride> stride = strides.round(loop, read->operands[0]);
    return stride && stride->is_known() &&
           stride->constant * read->place.scale == static_cast<double>(size) &&
           are_lanes_apart(shapes, *read, kCopies * size);
  });
}

class TailSplitter {
 public:
  explicit TailSplitter(Module& module)
      : module_(module), shapes_(Shapes::of_workgroup(module)), nesting_(module), facts_(module) {}

  bool run() {
    bool changed = false;
    Block& body = module_.entry().body;
    rebuild_all(module_, body, [&](Inst& inst, Builder& builder) {
      if (!inst.is(kConstruct)) facts_.define(inst);
      const std::optional<CountedLoop> counted = recognise(inst, nesting_, kLargestCopied);
      if (counted) changed |= split(*counted, builder, &builder.block() == &body);
      keep(inst, builder);
    });
    return changed;
  }

 private:
  /// The counter must start at `shared + own`, where the invocation's own part is small.
  bool split(const CountedLoop& counted, Builder& builder, bool is_outermost) {
    Value* own = counted.loop->operands[counted.counter];
    if (shapes_.is_uniform(own) || !shapes_.is_uniform(counted.limit) || !shapes_.is_uniform(counted.step))
      return false;
    const Scalar scalar = own->scalar();
    Values shared;
    for (;;) {
      const Inst* cast = own->made_by(Op::Bitcast);
      const Inst* sum = own->made_by(Op::Add);
      if (cast && is_integer(cast->operands[0]->scalar())) {
        own = cast->operands[0];
      } else if (sum && (shapes_.is_uniform(sum->operands[0]) || shapes_.is_uniform(sum->operands[1]))) {
        const bool is_first_shared = shapes_.is_uniform(sum->operands[0]);
        shared.push_back(sum->operands[is_first_shared ? 0 : 1]);
        own = sum->operands[is_first_shared ? 1 : 0];
      } else {
        break;
      }
    }
    const Fact range = facts_.of(own);
    if (!range.is_within(0, kLargestMargin)) return false;

    own = builder.convert(own, scalar);
    Values first = counted.loop->operands;
    Value*& start = first[counted.counter] = builder.zero(own->type);
    for (Value* term : shared) start = builder.binary(Op::Add, start, builder.convert(term, scalar));
    FrontLoop front(counted, first, static_cast<uint32_t>(range.high), builder);
    Value* common = front.counter();
    front.counter() = front.inside().binary(Op::Add, common, own);
    front.add_trip();
    front.counter() = front.inside().binary(Op::Add, common, counted.step);
    // The step of a whole grid is far, so the workgroup takes each together, and reads one stretch of memory.
    if (is_outermost && !counted.step->is_constant()) front.inside().append(Op::WorkgroupBarrier);
    front.finish();
    Value*& resumed = counted.loop->operands[counted.counter];
    resumed = builder.binary(Op::Add, resumed, own);
    return true;
  }

  Module& module_;
  Shapes shapes_;
  Nesting nesting_;
  Facts facts_;
};

}  // namespace

bool split_off_tails(Module& module) { return TailSplitter(module).run(); }

bool unroll_strided_loops(Module& module, uint32_t lanes) {
  const Shapes shapes = Shapes::of_gang(module, lanes);
  const Nesting nesting(module);
  Strides strides(shapes);
  bool changed = false;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    const std::optional<CountedLoop> counted = recognise(inst, nesting, kLargestUnrolled);
    if (counted && shapes.is_uniform(counted->test->operands[0]) && counted->step->is_constant() &&
        counted->step->bits() <= kLargestMargin && walks_along_rows(inst, shapes, strides)) {
      FrontLoop front(*counted, inst.operands, (kCopies - 1) * counted->step->bits(), builder);
      for (uint32_t copy = 0; copy < kCopies; ++copy) front.add_trip();
      front.finish();
      changed = true;
    }
    keep(inst, builder);
  });
  return changed;
}

}  // namespace lanework::passes

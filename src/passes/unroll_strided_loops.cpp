#include <algorithm>
#include <optional>

#include "passes/facts.h"
#include "passes/intervals.h"
#include "passes/nesting.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "passes/strides.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kCopies = 4;
constexpr uint32_t kLargestBody = 80;  // instructions

/// `loop { if !(counter < limit) { exit }; ...; repeat counter + step }`, with no other way out.
struct CountedLoop {
  const Inst* test;
  bool goes_on;
  size_t counter;  ///< Among the parameters.
  Value* limit;
  uint32_t step;
};

class Unroller {
 public:
  Unroller(Module& module, uint32_t lanes)
      : module_(module), shapes_(Shapes::of_gang(module, lanes)), strides_(shapes_), nesting_(module) {}

  bool run() {
    bool changed = false;
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      const std::optional<CountedLoop> counted = inst.op == Op::Loop ? recognise(inst) : std::nullopt;
      if (counted && walks_along_rows(inst)) {
        unroll(inst, *counted, builder);
        changed = true;
      }
      keep(inst, builder);
    });
    return changed;
  }

 private:
  std::optional<CountedLoop> recognise(const Inst& loop) const {
    const Block& body = loop.blocks[0];
    const auto test = std::ranges::find_if(body.insts, [](const Inst* inst) { return !inst->is(kPure); });
    const std::optional<bool> goes_on = outcome_to_go_on(**test);
    const std::optional<Order> order = goes_on ? order_of((*test)->operands[0], *goes_on) : std::nullopt;
    if (!order || order->gap != 1 || !shapes_.is_uniform((*test)->operands[0]) ||
        nesting_.is_inside(order->greater, loop))
      return std::nullopt;
    const size_t counter = std::ranges::find(body.parameters, order->lesser) - body.parameters.begin();
    const Inst* step = counter < body.parameters.size() ? step_of(loop, counter) : nullptr;
    if (!step || step->op != Op::Add || !step->operands[1]->is_constant() ||
        step->operands[1]->bits() > UINT16_MAX || size_of(body) > kLargestBody || !is_plain(body, **test)) {
      return std::nullopt;
    }
    Value* limit = (*test)->operands[0]->def->operands[*goes_on ? 1 : 0];
    return CountedLoop{*test, *goes_on, counter, limit, static_cast<uint32_t>(step->operands[1]->bits())};
  }

  static bool is_plain(const Block& body, const Inst& test) {
    return std::ranges::none_of(body.insts, [&](const Inst* inst) {
      return inst->is(kBarrier) || (inst->is(kConstruct) && inst != &test);
    });
  }

  /// Whether each invocation reads a row of its own, a scalar a trip.
  bool walks_along_rows(const Inst& loop) {
    return std::ranges::any_of(loop.blocks[0].insts, [&](const Inst* read) {
      if (read->op != Op::Read || read->results.size() != 1 || !read->operands[1]->is_constant() ||
          read->place.variable->space == Space::Function) {
        return false;
      }
      const auto size = static_cast<int64_t>(read->result()->type->size);
      const std::optional<Stride> stride = strides_.round(loop, read->operands[0]);
      return stride && stride->is_known() &&
             stride->constant * read->place.scale == static_cast<double>(size) &&
             are_lanes_apart(shapes_, *read, kCopies * size);
    });
  }

  /// Puts a loop that makes several trips at a time in front; the original is left with the last few.
  void unroll(Inst& loop, const CountedLoop& counted, Builder& builder) {
    const Block& body = loop.blocks[0];
    Inst* ahead = builder.loop(loop.operands);
    Builder inside = builder.in(ahead->blocks[0]);
    Values incoming = ahead->blocks[0].parameters;
    for (const Value* parameter : incoming) module_.add_result(ahead, parameter->type);
    Value* counter = incoming[counted.counter];
    Value* left = inside.convert(inside.binary(Op::Sub, counted.limit, counter), Scalar::U32);
    inside.exit_if(inside.binary(Op::Le, counted.limit, counter), ahead, incoming);
    inside.exit_if(inside.binary(Op::Le, left, inside.u32((kCopies - 1) * counted.step)), ahead, incoming);

    Cloner cloner(module_);
    for (uint32_t copy = 0; copy < kCopies; ++copy) {
      for (size_t i = 0; i < incoming.size(); ++i) cloner.values.set(body.parameters[i], incoming[i]);
      for (const Inst* inst : body.insts) {
        if (inst != counted.test && inst != body.terminator()) cloner.copy(*inst, inside.block());
      }
      incoming = body.terminator()->operands;
      cloner.values.apply(incoming);
    }
    inside.repeat(ahead, incoming);
    loop.operands = ahead->results;
  }

  Module& module_;
  Shapes shapes_;
  Strides strides_;
  Nesting nesting_;
};

}  // namespace

bool unroll_strided_loops(Module& module, uint32_t lanes) { return Unroller(module, lanes).run(); }

}  // namespace lanework::passes

#include "back/llvm/gang_emitter.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "back/llvm/atomics.h"
#include "back/llvm/cross_lane.h"
#include "back/llvm/memory.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::llvm {

using ir::Inst;
using ir::Op;

// Above this many instructions, a general version that is only a fallback trades speed for compile time.
constexpr uint32_t kSaveCodeThreshold = 600;

PhiSlots::PhiSlots(Code& code, const GangValues& values, const ir::Value* value) : value(value) {
  for (const Ty type : Held::part_types(values.shapes().of(value), value->scalar(), values.lanes()))
    variables.push_back(code.variable(type));
}

void PhiSlots::store(Code& code, const Held& held) const {
  const Vals parts = held.parts();
  for (size_t i = 0; i < parts.size(); ++i) code.store(parts[i], variables[i]);
}

Held PhiSlots::take(Code& code, const GangValues& values) const {
  const passes::Shape shape = values.shapes().of(value);
  Vals parts;
  for (const Ty type : Held::part_types(shape, value->scalar(), values.lanes())) {
    parts.push_back(code.take(type, variables[parts.size()]));
  }
  return Held::from_parts(shape, parts);
}

GangEmitter::GangEmitter(Code& code, const ir::Module& module, GangValues& values, Storage& storage,
                         const Traffic& traffic, const passes::VectorUnit& unit,
                         const WorkgroupInputs& inputs)
    : code_(code),
      module_(module),
      values_(values),
      shapes_(values.shapes()),
      storage_(storage),
      inputs_(inputs),
      mask_(code, values.lanes(), module.invocations() % values.lanes() != 0, values.holds_signs()),
      gang_{code,
            values,
            mask_,
            storage,
            traffic,
            unit,
            !traffic.is_usual() && passes::size_of(module.entry().body) > kSaveCodeThreshold},
      is_short_(passes::find_short_loops(module)),
      uses_(passes::count_uses(module)) {}

void GangEmitter::begin(const Val& gang) {
  const uint32_t lanes = values_.lanes();
  storage_.set_gang(gang);
  first_invocation_ = code_.binary("mul nuw nsw", gang, lanes);
  mask_.fill();
  if (const uint32_t ragged = module_.invocations() % lanes; ragged != 0) {
    const Val is_last = code_.compare("eq", gang, module_.invocations() / lanes);
    mask_.set(
        code_.select(is_last, code_.binary("lshr", ones(mask_.type()), lanes - ragged), ones(mask_.type())));
  }
}

void GangEmitter::poll() {
  const Val flag = code_.value(kI8, "load volatile i8, {}", inputs_.cancelled.typed());
  code_.require(code_.compare("eq", flag, 0), inputs_.abort, Code::Odds::Likely);
}

void GangEmitter::emit(const ir::Block& block) {
  const GangValues::ValueCacheScope scope(values_);
  for (const Inst* inst : block.insts) emit(*inst);
}

void GangEmitter::emit(const Inst& inst) {
  if (inst.is(ir::kPrimitive)) return values_.compute(inst);
  if (inst.is(ir::kConstruct)) return emit_construct(inst);
  if (inst.op == Op::StorageFence) return code_.line("fence acq_rel");
  if (inst.is(ir::kBarrier) || inst.is(ir::kFence)) return;
  if (inst.is(ir::kSubgroup)) return emit_subgroup_operation(code_, values_, mask_, inst);
  switch (inst.op) {
    case Op::Exit: return emit_exit(inst);
    case Op::Repeat: return emit_repeat(inst);
    case Op::Input: return values_.define(inst.result(), input(inst));
    case Op::ArrayLength: return values_.define(inst.result(), array_length(inst.place));
    // This clears inactive lanes too, which is harmless: the variable is out of scope for them.
    case Op::Clear: return storage_.clear(inst.place.variable);
    case Op::Read: return emit_read(gang_, inst);
    case Op::Write: return emit_write(gang_, inst);
    default: return emit_atomic(gang_, inst, !inst.results.empty() && uses_[inst.result()] != 0);
  }
}

Val GangEmitter::input(const Inst& inst) {
  if (inst.input == ir::Input::LocalInvocationIndex) return first_invocation_;
  return (inst.input == ir::Input::WorkgroupId ? inputs_.id : inputs_.count)[inst.axis];
}

Val GangEmitter::array_length(const ir::Place& place) {
  const Val bytes = code_.binary("sub", storage_.size(place.variable), place.displacement);
  return code_.cast("trunc", code_.binary("udiv", bytes, place.scale), kI32);
}

void GangEmitter::emit_construct(const Inst& construct) {
  const bool stays_full = mask_.is_full() && !shapes_.leaks(construct);
  Frame entered{.construct = &construct, .end = code_.label(), .loop_depth = loop_depth_};
  for (const ir::Value* result : construct.results) entered.results.emplace_back(code_, values_, result);
  if (shapes_.diverges(construct)) {
    entered.resume = entered.end;
    entered.parked = code_.variable(mask_.type());
    code_.store(zero(mask_.type()), entered.parked);
    for (const PhiSlots& home : entered.results)
      code_.store(zero(Ty::of(home.value->scalar()).times(values_.lanes())), home.variables[0]);
  }
  frames_.push_back(std::move(entered));

  if (construct.op == Op::If) {
    emit_if(construct);
  } else if (construct.op == Op::Loop) {
    emit_loop(construct);
  } else {
    emit(construct.blocks[0]);
  }

  const Frame frame = std::move(frames_.back());
  frames_.pop_back();
  code_.start(frame.end);
  if (frame.parked) {
    const Val parked = code_.take(mask_.type(), frame.parked);
    if (shapes_.leaks(construct)) code_.require(code_.compare("ne", parked, 0), resume_label());
    mask_.set(parked);
  }
  stays_full ? mask_.fill() : mask_.rejoin(false);
  for (const PhiSlots& home : frame.results) values_.define(home.value, home.take(code_, values_));
}

void GangEmitter::emit_if(const Inst& inst) {
  const Code::Label otherwise = code_.label();
  if (!shapes_.diverges(inst) || shapes_.is_uniform(inst.operands[0])) {
    const bool was_full = mask_.is_full();
    code_.require(values_.scalar(inst.operands[0]), otherwise);
    emit(inst.blocks[0]);
    code_.start(otherwise);
    mask_.rejoin(was_full);
    return emit(inst.blocks[1]);
  }
  const Val holds = values_.bits(inst.operands[0]);
  const Val active = mask_.bits();
  const Val taken = code_.binary("and", active, holds);
  const Code::Label end = frames_.back().end;
  const passes::LaneSet possible = mask_.possible();
  const bool has_vector = mask_.is_full() && shapes_.of(inst.operands[0]).is_varying();
  const Val vector = has_vector ? values_.mask(inst.operands[0]) : Val{};
  const auto run = [&](bool outcome, const Val& lanes, const Code::Label& after) {
    frames_.back().resume = after;
    code_.require(code_.compare("ne", lanes, 0), after);
    mask_.set(lanes, outcome ? vector : Val{});
    // A side that no lane can take is still emitted, with the enclosing set of possible lanes.
    const passes::LaneSet here =
        possible & passes::lanes_that_may(shapes_, inst.operands[0], outcome, values_.lanes());
    mask_.set_possible(here.any() ? here : possible);
    emit(inst.blocks[outcome ? 0 : 1]);
    mask_.set_possible(possible);
  };
  run(true, taken, otherwise);
  code_.start(otherwise);
  run(false, code_.binary("xor", active, taken), end);
}

void GangEmitter::emit_loop(const Inst& loop) {
  Frame& frame = frames_.back();
  for (const ir::Value* parameter : loop.blocks[0].parameters)
    frame.parameters.emplace_back(code_, values_, parameter);
  assign(frame.parameters, loop.operands);
  frame.top = code_.label();
  code_.jump(frame.top);
  code_.start(frame.top);
  if (shapes_.diverges(loop) || shapes_.leaks(loop)) mask_.rejoin(false);

  const GangValues::ValueCacheScope scope(values_);
  for (const PhiSlots& home : frame.parameters) values_.define(home.value, home.take(code_, values_));
  ++loop_depth_;
  emit(loop.blocks[0]);
  --loop_depth_;
}

void GangEmitter::assign(const std::vector<PhiSlots>& homes, const ir::Values& values) {
  std::vector<Held> held;
  for (size_t i = 0; i < homes.size(); ++i)
    held.push_back(values_.held_as(values[i], shapes_.of(homes[i].value)));
  for (size_t i = 0; i < homes.size(); ++i) homes[i].store(code_, held[i]);
}

// Lanes that have left the loop need no blend here: their results were stored when they exited.
void GangEmitter::emit_repeat(const Inst& repeat) {
  assign(frames_.back().parameters, repeat.operands);
  if (!is_short_[repeat.target]) poll();
  code_.jump(frames_.back().top);
}

void GangEmitter::emit_exit(const Inst& exit) {
  Frame& target = *std::ranges::find(frames_, exit.target, &Frame::construct);
  if (!target.parked) {
    assign(target.results, exit.operands);
    return code_.jump(target.end);
  }
  const bool is_first = !std::exchange(target.has_arrivals, true) && loop_depth_ == target.loop_depth;
  for (size_t i = 0; i < target.results.size(); ++i) {
    const Val& variable = target.results[i].variables[0];
    const Val given = values_.vector(exit.operands[i]);
    code_.store(is_first ? given : mask_.blend(given, code_.load(given.type, variable)), variable);
  }
  const Val parked = code_.load(mask_.type(), target.parked);
  code_.store(code_.binary("or", parked, mask_.bits()), target.parked);
  code_.jump(resume_label());
}

Code::Label GangEmitter::resume_label() const {
  return std::ranges::find_if(frames_ | std::views::reverse,
                              [](const Frame& frame) { return bool(frame.parked); })
      ->resume;
}

}  // namespace lanework::llvm

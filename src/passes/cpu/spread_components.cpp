// Each invocation becomes four, which all run its code. Only where it writes four adjacent scalars does each
// write its own, and compute just that one, as far back as the four are computed alike. The four always share
// a gang, so they run in lockstep, and agree on everything else.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "passes/cpu/passes.h"
#include "passes/emitter.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

using Quad = std::array<Value*, kComponents>;

uint32_t scalar_size(const Inst& access) { return scalars_of(access)[0]->type->size; }

/// Whether `other` is like `first`, a single scalar's access, but `bytes` further on.
bool is_shifted(const Inst& first, const Inst& other, int64_t bytes) {
  const Place place{first.place.variable, first.place.scale, first.place.displacement + bytes};
  return other.op == first.op && other.place == place && scalars_of(other).size() == 1 &&
         scalars_of(other)[0]->type == scalars_of(first)[0]->type && other.operands[0] == first.operands[0] &&
         other.operands[1] == first.operands[1];
}

/// Whether the instructions start with four writes that are `spacing` bytes apart.
bool starts_with_quad(std::span<Inst* const> insts, int64_t spacing) {
  for (uint32_t i = 0; i < kComponents; ++i) {
    if (i == insts.size() || !is_shifted(*insts[0], *insts[i], i * spacing)) return false;
  }
  return true;
}

/// The workgroup arrays that hold four planes, and are accessed by scalars of one size.
std::set<const Variable*> arrays_of_vectors(const Module& module) {
  std::set<const Variable*> arrays;
  std::map<const Variable*, std::set<uint32_t>> sizes;
  const auto survey = [&](const Block& block) {
    for (size_t i = 0; i < block.insts.size(); ++i) {
      const Inst& inst = *block.insts[i];
      const Variable* variable = inst.place.variable;
      if (!is_access(inst) || variable->space != Space::Workgroup) continue;
      const bool is_plain = scalars_of(inst).size() == 1 && inst.place.scale == scalar_size(inst);
      sizes[variable].insert(is_plain ? inst.place.scale : 0);
      if (inst.op == Op::Write && is_plain && variable->type->size % (kComponents * inst.place.scale) == 0 &&
          starts_with_quad(std::span(block.insts).subspan(i), variable->type->size / kComponents))
        arrays.insert(variable);
    }
  };
  walk(module.entry().body, [&](const Inst& inst) { std::ranges::for_each(inst.blocks, survey); });
  survey(module.entry().body);
  std::erase_if(arrays, [&](const Variable* array) { return sizes[array].size() != 1; });
  return arrays;
}

/// Puts the components of each vector side by side again.
void merge_planes(Module& module) {
  const std::set<const Variable*> arrays = arrays_of_vectors(module);
  RangeAnalysis ranges(module);
  ranges.learn(module.entry().body);
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    if (is_access(inst) && arrays.contains(inst.place.variable)) {
      Place& place = inst.place;
      const uint32_t size = place.scale;
      const auto length = static_cast<int64_t>(place.variable->type->size / size / kComponents);
      const int64_t constant = place.displacement / size;
      if (constant >= 0 && ranges.of(inst.operands[0]).is_within(0, length - 1 - constant % length)) {
        place = {place.variable, kComponents * size,
                 (constant % length * kComponents + constant / length) * size};
      } else {
        Emitter emit(builder);
        const Number at = emit(inst.operands[0]) + static_cast<double>(constant);
        const Number plane = at / static_cast<double>(length);
        inst.operands[0] = Emitter::value((at - plane * static_cast<double>(length)) * kComponents + plane);
        place.displacement = 0;
      }
    }
    keep(inst, builder);
  });
}

class Spreader {
 public:
  explicit Spreader(Module& module) : module_(module) {
    Builder builder(module, prologue_);
    builder.origin.span = module.entry().span;
    component_ = builder.binary(Op::And, input_axis(builder, Input::LocalInvocationIndex, 0),
                                builder.u32(kComponents - 1));
    survey(module.entry().body);
  }

  void run() {
    for (const std::span<Inst* const> writes : writes_) spread_writes(writes);
    // The operands of exits come last, since they may close a cycle.
    while (!unfinished_.empty()) {
      const Merge merge = unfinished_.back();
      unfinished_.pop_back();
      for (Inst* jump : *merge.jumps) {
        Value* packed = pack(quad_of([&](uint32_t i) { return jump->operands[merge.sources[i]]; }));
        jump->operands[merge.position] = packed;
      }
    }
    insert(module_.entry().body, prologue_.insts);
    module_.workgroup_size[0] *= kComponents;
  }

 private:
  /// A new result of a construct, or parameter of a loop, that stands for four others.
  struct Merge {
    const std::vector<Inst*>* jumps;
    std::array<size_t, kComponents> sources;
    size_t position;
  };

  static Quad quad_of(const auto& part) { return {part(0), part(1), part(2), part(3)}; }

  void survey(const Block& block) {
    ++stretch_;
    for (const Value* parameter : block.parameters) order_[parameter] = ++clock_;
    for (size_t i = 0; i < block.insts.size(); ++i) {
      Inst* inst = block.insts[i];
      for (const Block& inner : inst->blocks) survey(inner);
      for (const Value* result : inst->results) order_[result] = ++clock_;
      if (!inst->is(kPure) && inst->op != Op::Read) ++stretch_;
      stretches_[inst] = stretch_;
      if (inst->target) (inst->op == Op::Exit ? exits_ : repeats_)[inst->target].push_back(inst);
      if (inst->op != Op::Write || inst->place.scale % scalar_size(*inst) != 0) continue;
      const std::span rest = std::span(block.insts).subspan(i);
      if (scalars_of(*inst).size() == kComponents) {
        writes_.push_back(rest.first(1));
      } else if (starts_with_quad(rest, scalar_size(*inst))) {
        writes_.push_back(rest.first(kComponents));
        i += kComponents - 1;
      }
    }
  }

  /// A builder whose instructions will follow the last of the values to be defined.
  Builder after(const Quad& quad) {
    const Value* last = std::ranges::max(quad, {}, [&](const Value* value) { return order_[value]; });
    if (last->is_constant()) return builder_for(prologue_, {.span = module_.entry().span});
    return builder_for((last->kind == Value::Kind::Parameter ? at_start_ : after_)[last->def],
                       last->def->origin);
  }

  Builder builder_for(Block& block, const Origin& origin) {
    Builder builder(module_, block);
    builder.origin = origin;
    return builder;
  }

  Inst* own_access(const Inst& first, Builder builder) {
    const uint32_t size = scalar_size(first);
    const uint32_t stride = first.place.scale / size;
    Emitter emit(builder);
    const Number index = emit(first.operands[0]) * stride + emit(component_);
    Inst* access = builder.append(first.op, {Emitter::value(index), first.operands[1]});
    access->place = {first.place.variable, size, first.place.displacement};
    return access;
  }

  void spread_writes(std::span<Inst* const> writes) {
    Value* packed = pack(quad_of([&](uint32_t i) {
      return writes.size() == 1 ? scalars_of(*writes[0])[i] : scalars_of(*writes[i])[0];
    }));
    own_access(*writes[0], builder_for(after_[writes[0]], writes[0]->origin))->operands.push_back(packed);
    for (const Inst* write : writes) is_replaced_[write] = true;
  }

  /// Returns a value that is `quad[i]` in the invocation for component `i`.
  Value* pack(const Quad& quad) {
    if (std::ranges::count(quad, quad[0]) == kComponents) return quad[0];
    if (const auto found = packed_.find(quad); found != packed_.end()) return found->second;
    const auto all = [&](auto holds) { return std::ranges::all_of(quad, holds); };
    const Inst* first = quad[0]->def;
    const bool is_alike = first && all([&](const Value* value) {
                            return value->kind == quad[0]->kind && value->def->op == first->op;
                          });
    Value* packed = nullptr;
    if (is_alike && first->is(kConstruct) && all([&](const Value* value) { return value->def == first; }))
      packed = pack_merges(quad);
    if (is_alike && first->op == Op::Read) packed = pack_reads(quad);
    if (is_alike && first->is(kPrimitive) && first->op != Op::AssumeRange) packed = pack_primitives(quad);
    return packed_[quad] = packed ? packed : choose_among(quad);
  }

  Value* pack_merges(const Quad& quad) {
    Inst& construct = *quad[0]->def;
    const bool is_parameter = quad[0]->kind == Value::Kind::Parameter;
    const Values& merged = is_parameter ? construct.blocks[0].parameters : construct.results;
    Merge merge{&(is_parameter ? repeats_ : exits_)[&construct], {}, 0};
    for (uint32_t i = 0; i < kComponents; ++i)
      merge.sources[i] = std::ranges::find(merged, quad[i]) - merged.begin();
    if (is_parameter) {
      Value* initial = pack(quad_of([&](uint32_t i) { return construct.operands[merge.sources[i]]; }));
      construct.operands.push_back(initial);
    }
    merge.position = merged.size();
    for (Inst* jump : *merge.jumps) jump->operands.push_back(nullptr);
    unfinished_.push_back(merge);
    return is_parameter ? module_.add_parameter(construct.blocks[0], quad[0]->type, &construct)
                        : module_.add_result(&construct, quad[0]->type);
  }

  Value* pack_reads(const Quad& quad) {
    const Inst& first = *quad[0]->def;
    const uint32_t size = scalar_size(first);
    bool are_adjacent = true;
    for (uint32_t i = 0; i < kComponents; ++i) {
      are_adjacent &= is_shifted(first, *quad[i]->def, int64_t{i} * size) &&
                      stretches_[quad[i]->def] == stretches_[&first];
    }
    if (first.place.scale % size != 0 || !(are_adjacent || std::ranges::equal(first.results, quad)))
      return nullptr;
    return module_.add_result(own_access(first, after(quad)), quad[0]->type);
  }

  Value* pack_primitives(const Quad& quad) {
    const Inst& first = *quad[0]->def;
    for (const Value* value : quad) {
      if (!std::ranges::equal(value->def->operands, first.operands, {}, &Value::type, &Value::type))
        return nullptr;
    }
    Values operands;
    for (size_t k = 0; k < first.operands.size(); ++k)
      operands.push_back(pack(quad_of([&](uint32_t i) { return quad[i]->def->operands[k]; })));
    return after(quad).emit(first.op, quad[0]->type, std::move(operands));
  }

  Value* choose_among(const Quad& quad) {
    Builder builder = after(quad);
    Value* chosen = quad[0];
    for (uint32_t i = 1; i < kComponents; ++i)
      chosen = builder.select(chosen, quad[i], builder.binary(Op::Eq, component_, builder.u32(i)));
    return chosen;
  }

  void insert(Block& block, const std::vector<Inst*>& first) {
    const std::vector<Inst*> old = std::exchange(block.insts, first);
    for (Inst* inst : old) {
      for (Block& inner : inst->blocks) insert(inner, at_start_[inst].insts);
      if (is_local_x(*inst)) {  // It becomes the quotient of the new one.
        Builder builder = builder_for(block, inst->origin);
        inst->operands = {input_axis(builder, inst->input, 0), builder.u32(kComponents)};
        inst->op = Op::Div;
      }
      if (!is_replaced_[inst]) block.insts.push_back(inst);
      std::ranges::copy(after_[inst].insts, std::back_inserter(block.insts));
    }
  }

  static bool is_local_x(const Inst& inst) {
    return inst.op == Op::Input && inst.axis == 0 &&
           (inst.input == Input::LocalInvocationId || inst.input == Input::LocalInvocationIndex);
  }

  Module& module_;
  Value* component_ = nullptr;
  uint32_t clock_ = 0;
  SideTable<Value, uint32_t> order_;
  uint32_t stretch_ = 0;
  SideTable<Inst, uint32_t> stretches_;  ///< Reads in the same stretch have no effect between them.
  std::map<const Inst*, std::vector<Inst*>> exits_;
  std::map<const Inst*, std::vector<Inst*>> repeats_;
  std::vector<std::span<Inst* const>> writes_;

  std::map<Quad, Value*> packed_;
  std::vector<Merge> unfinished_;
  Block prologue_;
  std::map<const Inst*, Block> at_start_;
  std::map<const Inst*, Block> after_;
  SideTable<Inst, bool> is_replaced_;
};

}  // namespace

bool can_spread_components(const Module& module) {
  constexpr uint32_t kMostInvocations = 256;
  if (module.invocations() > kMostInvocations || uses(module, kAtomic) || uses(module, kSubgroup))
    return false;
  // Later passes would not know that one of the four may read what another has written.
  bool is_safe = true;
  walk(module.entry().body, [&](const Inst& inst) {
    if (inst.op != Op::Read) return;
    const Variable* variable = inst.place.variable;
    is_safe &= variable->space == Space::Workgroup || variable->is_invariant();
  });
  return is_safe && !arrays_of_vectors(module).empty();
}

void spread_components(Module& module) {
  merge_planes(module);
  Spreader(module).run();
}

}  // namespace lanework::passes

// Operations that write memory or exchange elements are *statements*: each becomes a loop over an
// invocation's slots, in program order. The element-wise operations and rearrangements that feed a statement
// are evaluated inside its loop. The tiles that control flow carries are variables.
#include <algorithm>
#include <ranges>

#include "passes/tile/distributor.h"
#include "passes/tile/fusion.h"
#include "passes/tile/loaded_view.h"
#include "passes/tile/workgroup_shape.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The parameter of a loop that every exit gives as one of its results, if there is one.
const Value* parameter_that_leaves(const Inst& loop, size_t result) {
  std::set<const Value*> given;
  walk(loop.blocks[0], [&](const Inst& inst) {
    if (inst.op == Op::Exit && inst.target == &loop) given.insert(inst.operands[result]);
  });
  const Value* only = given.size() == 1 ? *given.begin() : nullptr;
  return only && only->kind == Value::Kind::Parameter && only->def == &loop ? only : nullptr;
}

bool is_empty_scope(const Inst& inst) {
  return inst.op == Op::Scope && inst.results.empty() && inst.blocks[0].insts[0]->target == &inst;
}

/// Drops the scalar code that only assumptions needed, or that computed offsets in 64 bits. An export would
/// otherwise print it.
void drop_unused(Block& block, SideTable<Value, uint32_t>& uses) {
  for (Inst*& inst : block.insts | std::views::reverse) {
    for (Block& inner : inst->blocks) drop_unused(inner, uses);
    if (!is_empty_scope(*inst) && !((inst->is(kPure) || inst->op == Op::Load) && uses[inst->result()] == 0))
      continue;
    for (const Value* operand : inst->operands) --uses[operand];
    inst = nullptr;
  }
  std::erase(block.insts, nullptr);
}

}  // namespace

void distribute_tiles(Module& module, const TileTarget& target) {
  const Contiguity contiguity(module);
  const WorkgroupShape shape = choose_workgroup_shape(module, target, contiguity);
  module.workgroup_size = {shape.invocations, 1, 1};
  Block body;
  Distributor(module, body, target, contiguity, shape.has_runs).run(module.entry().body);
  module.entry().body = std::move(body);
  module.form &= ~form::kTiles;
  SideTable<Value, uint32_t> uses = count_uses(module);
  drop_unused(module.entry().body, uses);
}

Distributor::Distributor(Module& module, Block& body, const TileTarget& target, const Contiguity& contiguity,
                         bool has_runs)
    : module_(module),
      target_(target),
      contiguity_(contiguity),
      builder_(module, body),
      space_(builder_, target, has_runs),
      storage_(space_),
      is_kept_(choose_kept_tiles(module, target)),
      uses_(count_uses(module)),
      layouts_(module, space_, contiguity, is_kept_),
      order_(module, space_, layouts_),
      cloner_(module) {}

void Distributor::run(const Block& tile_code) {
  visit(tile_code);
  storage_.finish(builder_.block());
}

void Distributor::visit(const Block& block) {
  for (const Inst* inst : block.insts) {
    builder_.origin = inst->origin;
    visit(*inst);
  }
}

void Distributor::visit(const Inst& inst) {
  if (inst.op == Op::Assume || inst.op == Op::Join) return;
  if (is_fusible(inst)) {
    if (is_kept_[inst.result()]) define(inst.result(), compute(inst.result(), inst.result()->scalar()));
    return;
  }
  if (inst.is(kTerminator)) return terminator(inst);
  if (TileAccess::is_one(inst)) return access(inst);
  if (inst.op == Op::Reduce) return reduce(inst);
  if (const Multiplier unit = unit_for(inst, target_); unit > Multiplier::Lanes)
    return multiply_on_tensor_cores(inst, unit);
  if (inst.op == Op::Mma) return multiply(inst);
  if (inst.op == Op::StageTile) return stage(inst);
  if (is_on_ring(inst.op)) return operate_ring(inst);
  if (inst.op == Op::AwaitEarlier)
    return static_cast<void>(builder_.append(Op::AwaitProducts, {builder_.u32(in_flight_)}));
  if (inst.op == Op::AwaitTile) return await_tile(inst);
  if ((inst.op == Op::CommitCopies || inst.op == Op::AwaitCopies) && !target_.has_async_copies) return;
  if (inst.op == Op::StagingFence && !layouts_.products().has_warpgroups) return;
  if (inst.is(kConstruct)) return inst.is(kTile) ? scan(inst) : construct(inst);
  if (inst.is(kTile) || inst.is(kComponentWise)) return cloner_.values.set(inst.result(), evaluate(inst, {}));
  cloner_.copy(inst, builder_.block());
}

// Statements.

void Distributor::for_each_element(const Index& layout, const std::function<void(const Index&)>& body) {
  statement([&] {
    space_.for_each_slot(layout, body);
    return Values();
  });
}

/// If a CPU's lanes would load from different rows, returns the positions in the layout that run along a row.
/// The layout lacks the bits `in_word` of the tile's index.
Positions Distributor::bits_along_rows(const Value* tile, const Index& layout, BitRange in_word) const {
  const std::optional<LoadedView> view =
      target_.is_one_thread && !kept_[tile] ? LoadedView::of(tile) : std::nullopt;
  Positions dense;
  for (const uint32_t bit : view ? view->dense_bits() : Positions()) {
    if (!in_word.contains(bit)) dense.push_back(bit < in_word.low ? bit : bit - in_word.count());
  }
  return dense.empty() || layout[dense[0]].source ? Positions() : dense;
}

/// Returns the order of the slots, and how many to unroll. Lanes in different rows each take several
/// neighbours at once, which merge into a vector.
std::pair<Positions, uint32_t> Distributor::order_for_loading(const Index& layout,
                                                              const Positions& along_rows) const {
  return {moved_to_front(space_.slots_of(layout), along_rows),
          along_rows.empty() ? target_.unrolled_slots : kRun};
}

KeptTile& Distributor::compute(Value* tile, Scalar scalar, bool is_factor) {
  KeptTile* kept = &storage_.allocate(scalar, layouts_.of(tile), /*must_share=*/is_factor);
  const std::pair order = order_for_loading(kept->layout, bits_along_rows(tile, kept->layout, {}));
  const auto copy = [&] {
    space_.for_each(kept->layout, order.first, order.second, [&](const Index& index) {
      Value* value = kept_[tile] || is_single(tile) ? element(tile, index) : evaluate(*tile->def, index);
      storage_.write(*kept, index, builder_.convert(value, scalar));
    });
    return Values();
  };
  storage_.fill({&kept, 1}, [&] { statement(copy, is_factor); });
  return *kept;
}

void Distributor::define(const Value* tile, KeptTile& kept) {
  storage_.publish(kept);
  if (is_single(tile)) return cloner_.values.set(tile, storage_.read(kept, {}));
  kept_[tile] = &kept;
}

// Control flow.

Values Distributor::singles(const Values& values) {
  Values scalars;
  for (Value* value : values) {
    if (is_single(value) && !is_token(value)) scalars.push_back(cloner_.values(value));
  }
  return scalars;
}

void Distributor::allocate_variables(const Values& values) {
  for (const Value* value : values) {
    if (!is_single(value) && !kept_[value])
      kept_[value] = &storage_.allocate(value->scalar(), layouts_.of(value));
  }
}

/// Makes a construct's parameters or results available, given the scalars of those that have one element.
void Distributor::receive(const Values& values, const Values& scalars) {
  auto next = scalars.begin();
  for (const Value* value : values) {
    if (!is_single(value)) storage_.publish(*kept_[value]);
    if (is_single(value) && !is_token(value)) cloner_.values.set(value, *next++);
  }
}

void Distributor::construct(const Inst& inst) {
  const Values& parameters = inst.blocks[0].parameters;
  allocate_variables(parameters);
  for (size_t i = 0; i < inst.results.size(); ++i) {
    const Value* parameter = is_single(inst.results[i]) ? nullptr : parameter_that_leaves(inst, i);
    if (parameter) kept_[inst.results[i]] = &storage_.reuse(*kept_[parameter]);
  }
  allocate_variables(inst.results);
  if (inst.op == Op::Loop) {
    assign(parameters, inst.operands);
    order_.note(inst.blocks[0]);
  }
  const Values operands = singles(inst.operands);
  Inst* made = constructs_[&inst] = inst.op == Op::Loop ? builder_.loop(operands)
                                    : inst.op == Op::If ? builder_.if_(operands[0])
                                                        : builder_.scope();
  made->unrolling = inst.unrolling;
  const AccessOrder::Pending pending_before = order_.pending;
  const bool was_in_loop = std::exchange(storage_.is_in_loop, storage_.is_in_loop || inst.op == Op::Loop);
  for (size_t i = 0; i < inst.blocks.size(); ++i) {
    order_.pending = pending_before;
    space_.inside(made->blocks[i], [&] {
      receive(inst.blocks[i].parameters, made->blocks[i].parameters);
      visit(inst.blocks[i]);
    });
  }
  storage_.is_in_loop = was_in_loop;
  order_.pending = pending_before;
  for (const Block& block : inst.blocks) order_.note(block);
  for (const Value* result : singles(inst.results)) module_.add_result(made, scalar_type(result->scalar()));
  receive(inst.results, made->results);
}

void Distributor::terminator(const Inst& inst) {
  if (inst.op == Op::Return) return builder_.return_();
  assign(inst.op == Op::Exit ? inst.target->results : inst.target->blocks[0].parameters, inst.operands);
  builder_.append(inst.op, singles(inst.operands))->target = constructs_[inst.target];
}

/// Whether computing an element of the tile may read another element of one of the variables, other than by
/// broadcasting.
bool Distributor::reads_out_of_place(const Value* tile, const Values& variables, bool is_moved,
                                     std::set<std::pair<const Value*, bool>>& seen) {
  if (is_single(tile) || !seen.emplace(tile, is_moved).second) return false;
  if (kept_[tile]) return is_moved && std::ranges::count(variables, tile) != 0;
  const Inst& inst = *tile->def;
  is_moved |= inst.op == Op::Permute || inst.op == Op::Slice || inst.op == Op::Concat || repacks(inst);
  return std::ranges::any_of(inst.operands, [&](const Value* operand) {
    return reads_out_of_place(operand, variables, is_moved, seen);
  });
}

/// Assigns all the tiles at once. Those of one layout share a loop, which reads before it writes. Larger ones
/// go first, since they may read smaller ones through a broadcast.
void Distributor::assign(const Values& variables, const Values& sources) {
  struct Assignment {
    KeptTile* to;
    Value* from;
    KeptTile* copy;
  };
  std::vector<std::vector<Assignment>> groups;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (is_single(variables[i]) ||
        (kept_[sources[i]] && kept_[sources[i]]->home() == kept_[variables[i]]->home()))
      continue;
    std::set<std::pair<const Value*, bool>> seen;
    KeptTile* copy = reads_out_of_place(sources[i], variables, false, seen)
                         ? &compute(sources[i], sources[i]->scalar())
                         : nullptr;
    KeptTile* to = kept_[variables[i]];
    const auto alike =
        std::ranges::find(groups, to->layout, [](const auto& group) { return group[0].to->layout; });
    (alike == groups.end() ? groups.emplace_back() : *alike).push_back({to, sources[i], copy});
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const auto& group) { return group[0].to->layout.size(); });
  for (const std::vector<Assignment>& group : groups) {
    std::vector<KeptTile*> targets;
    for (const Assignment& one : group) targets.push_back(one.to);
    storage_.fill(targets, [&] {
      for_each_element(targets[0]->layout, [&](const Index& index) {
        Values next;
        for (const Assignment& one : group)
          next.push_back(one.copy ? storage_.read(*one.copy, index) : element(one.from, index));
        for (size_t i = 0; i < group.size(); ++i) storage_.write(*targets[i], index, next[i]);
      });
    });
  }
}

}  // namespace lanework::passes

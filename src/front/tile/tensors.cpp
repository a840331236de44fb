#include "front/tile/tensors.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <set>
#include <utility>

namespace lanework::tile {
namespace {

using ir::Builder;
using ir::Op;
using ir::Value;

bool writes(const Step& step) {
  return step.operation == Operation::Store || step.operation == Operation::Scatter;
}

bool is_by_partition(const Step& step) {
  return step.operation == Operation::Load || step.operation == Operation::Store;
}

bool is_true(const Value* condition) { return condition->is_constant() && condition->bits() != 0; }

Value* both(Builder& builder, Value* a, Value* b) {
  return is_true(a) ? b : is_true(b) ? a : builder.binary(Op::And, a, b);
}

}  // namespace

std::vector<ir::Variable> buffers_of(const Graph& graph, ir::TypeTable& types) {
  std::vector<ir::Variable> buffers;
  std::vector<ir::Member> members;
  const auto add = [&](std::string_view name, ir::Space space, const ir::Type* type, bool is_writable) {
    buffers.push_back({.name = name,
                       .space = space,
                       .type = type,
                       .writable = is_writable,
                       .binding = static_cast<uint32_t>(buffers.size())});
  };
  for (const Input& input : graph.inputs) {
    members.push_back({input.name, input.rank == 0   ? ir::scalar_type(input.type)
                                   : input.rank == 1 ? ir::scalar_type(Scalar::U32)
                                                     : ir::vector_type(Scalar::U32, input.rank)});
    if (input.rank != 0)
      add(input.name, ir::Space::Storage, types.array(ir::scalar_type(input.storage), 0), input.is_writable);
  }
  if (!members.empty())
    add(kSizesName, ir::Space::Uniform, types.structure("Sizes", std::move(members)), false);
  return buffers;
}

Tensors::Tensors(const Graph& graph, Builder& builder, const Exchange& exchange, bool is_for_cpu)
    : graph_(graph),
      builder_(builder),
      exchange_(exchange),
      is_for_cpu_(is_for_cpu),
      is_revisited_(graph.inputs.size()),
      is_reshuffled_(graph.inputs.size()) {
  ir::Module& module = builder.module();
  for (ir::Variable buffer : buffers_of(graph, module.types)) {
    buffer.name = module.keep(std::string(buffer.name));
    module.add_variable(buffer);
  }
  auto buffer = module.buffers().begin();
  for (const Input& input : graph.inputs) {
    buffers_.push_back(input.rank == 0 ? nullptr : (*buffer++)->pointer);
    members_.push_back(
        builder.load(builder.access(module.buffers().back()->pointer, builder.u32(members_.size()))));
  }
  // Find the tensors in which different invocations may access the same element. Loads and stores of the same
  // shape always assign an element to the same invocation. A scatter in a loop may conflict with its own
  // earlier iterations.
  std::vector<const Step*> latest(graph.inputs.size());
  uint32_t loops = 0;
  for (const Step& step : graph.steps) {
    loops += step.operation == Operation::Loop ? 1 : step.operation == Operation::EndLoop ? -1 : 0;
    if (step.operation < Operation::Load || step.operation > Operation::Scatter) continue;
    const Step* last = std::exchange(latest[step.index()], &step);
    const bool is_alike =
        last && last->shape == step.shape && is_by_partition(*last) && is_by_partition(step);
    if ((last && !is_alike) || (step.operation == Operation::Scatter && loops != 0))
      is_reshuffled_[step.index()] = true;
    if (last) is_revisited_[step.index()] = true;
  }
}

Value* Tensors::extent(uint32_t input, uint32_t axis) const {
  return members_[input]->type->is_scalar() ? members_[input]
                                            : builder_.extract(members_[input], builder_.u32(axis));
}

Value* Tensors::are_in_runs(uint32_t run) const {
  std::set<uint32_t> tensors;
  for (const Step& step : graph_.steps) {
    if (is_by_partition(step) && step.shape.from_end(0) >= run) tensors.insert(step.index());
  }
  Value* lengths = nullptr;
  for (const uint32_t tensor : tensors) {
    // If the buffer's length is a multiple of `run` too, one bounds check covers a whole run.
    Value* length = builder_.emit(Op::ArrayLength, ir::scalar_type(Scalar::U32), {buffers_[tensor]});
    length = builder_.binary(Op::Or, length, extent(tensor, graph_.inputs[tensor].rank - 1));
    lengths = lengths ? builder_.binary(Op::Or, lengths, length) : length;
  }
  return lengths ? builder_.binary(Op::Eq, builder_.binary(Op::And, lengths, builder_.u32(run - 1)),
                                   builder_.u32(0))
                 : nullptr;
}

ir::Values Tensors::access(const Step& step, Builder& builder, Value* offset, const ir::Values& values,
                           Value* mask) const {
  const Input& tensor = graph_.inputs[step.index()];
  const auto plainly = [&](Builder& at) {
    ir::Values read;
    for (uint32_t i = 0; i < values.size(); ++i) {
      Value* place =
          at.access(buffers_[step.index()], i == 0 ? offset : at.binary(Op::Add, offset, at.u32(i)));
      writes(step) ? at.store(place, at.convert(values[i], tensor.storage))
                   : read.push_back(at.convert(at.load(place), tensor.type));
    }
    return read;
  };
  if (is_true(mask)) return plainly(builder);
  ir::Inst* choice = builder.if_(mask);
  Builder inside = builder.in(choice->blocks[0]);
  const ir::Values read = plainly(inside);
  inside.exit(choice, read);
  builder.in(choice->blocks[1]).exit(choice, writes(step) ? ir::Values() : values);
  for (const Value* value : read) builder.module().add_result(choice, value->type);
  return choice->results;
}

/// Emits the access of each run of a tile. A null `may_access` omits all masks: the tile must then be wholly
/// in bounds, and a stored tile must not be replicated across invocations.
ir::Values Tensors::each_run(const Step& step, Builder& builder, const Held& values,
                             const Partition& partition, Value* may_access) const {
  ir::Values results;
  for (auto slot = values.begin(); slot != values.end();) {
    Value* offset = builder.u32(0);
    Value* mask = may_access ? may_access : builder.boolean(true);
    for (uint32_t axis = 0; axis < step.shape.rank; ++axis) {
      Value* start = builder.binary(Op::Mul, partition.index[axis], builder.u32(step.shape.extents[axis]));
      Value* position = builder.binary(
          Op::Add, start, slot->first.number(bits_of_axis(step.shape, axis), exchange_.lane(), builder));
      offset = builder.binary(Op::Add, builder.binary(Op::Mul, offset, partition.extents[axis]), position);
      if (may_access) mask = both(builder, mask, builder.binary(Op::Lt, position, partition.extents[axis]));
    }
    ir::Values run;
    while (run.size() < partition.run) run.push_back(slot++->second);
    std::ranges::copy(access(step, builder, offset, run, mask), std::back_inserter(results));
  }
  return results;
}

Value* Tensors::may_touch(const Step& step, const Held& values) const {
  return writes(step) ? exchange_.is_first_holder(values.begin()->first.lane_mask({0, bits_in(step.shape)}))
                      : builder_.boolean(true);
}

Held Tensors::by_partition(const Step& step, const Held& values, std::span<Value* const> index,
                           uint32_t run) const {
  const bool holds_runs =
      step.shape.from_end(0) >= run &&
      values.begin()->first.lane_mask({0, static_cast<uint32_t>(std::countr_zero(run))}) == 0;
  Partition partition{.run = holds_runs ? run : 1};
  Value* may_access = may_touch(step, values);
  Value* is_whole = builder_.boolean(is_true(may_access));
  for (uint32_t axis = 0; axis < step.shape.rank; ++axis) {
    Value* position = partition.index.emplace_back(builder_.convert(index[axis], Scalar::U32));
    Value* size = partition.extents.emplace_back(extent(step.index(), axis));
    Value* whole_tiles = builder_.binary(Op::Div, size, builder_.u32(step.shape.extents[axis]));
    is_whole = both(builder_, is_whole, builder_.binary(Op::Lt, position, whole_tiles));
    // Without this test, a large index could overflow and wrap around into the tensor.
    may_access = both(builder_, may_access, builder_.binary(Op::Le, position, whole_tiles));
  }
  // Masking is almost free on a GPU, so only a CPU gets an unmasked path for tiles that are wholly in bounds.
  ir::Values results = is_for_cpu_ ? ir::Values() : each_run(step, builder_, values, partition, may_access);
  if (is_for_cpu_) {
    ir::Inst* choice = builder_.if_(is_whole);
    for (const size_t side : {0, 1}) {
      Builder inside = builder_.in(choice->blocks[side]);
      results = each_run(step, inside, values, partition, side == 0 ? nullptr : may_access);
      inside.exit(choice, results);
    }
    for (Value*& result : results) result = builder_.module().add_result(choice, result->type);
  }
  Held loaded = writes(step) ? Held() : values;
  auto result = results.begin();
  for (auto& [slot, value] : loaded) value = *result++;
  keep_order(step, values);
  return loaded;
}

Held Tensors::by_offsets(const Step& step, const Held& values, const Held& offsets, const Held& mask) const {
  Value* is_holder = may_touch(step, values);
  Held loaded;
  for (const auto& [slot, value] : values) {
    for (Value* read :
         access(step, builder_, offsets.at(slot), {value}, both(builder_, is_holder, mask.at(slot))))
      loaded[slot] = read;
  }
  keep_order(step, values);
  return loaded;
}

/// Emits a storage barrier after an access if another invocation may access the same elements. A block's
/// steps must take effect in program order, whichever invocations perform them.
void Tensors::keep_order(const Step& step, const Held& values) const {
  const bool has_one_holder =
      values.begin()->first.lane_mask({0, bits_in(step.shape)}) + 1 == builder_.module().invocations();
  const bool crosses_invocations =
      is_reshuffled_[step.index()] || (is_revisited_[step.index()] && !has_one_holder);
  if (graph_.inputs[step.index()].is_writable && crosses_invocations) builder_.append(Op::StorageBarrier);
}

}  // namespace lanework::tile

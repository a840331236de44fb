// The machine's set-up, and the steps that compute values.
#include "runtime/interp/machine.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "runtime/interp/float_environment.h"

namespace lanework::interp {

Machine::Machine(const ir::Module& module, const Plan& plan, uint32_t subgroup_size,
                 const runtime::Dispatch& dispatch, Observer* observer)
    : module_(module),
      plan_(plan),
      dispatch_(dispatch),
      observer_(observer),
      invocations_(module.invocations()),
      subgroup_size_(subgroup_size),
      everyone_(Mask::first(invocations_)),
      cells_(size_t{plan.columns} * invocations_),
      regions_(module.variable_count()),
      constructs_(plan.constructs) {
  for (Column column = 0; column < plan.constants.size(); ++column) {
    std::fill_n(cells(column), invocations_, plan.constants[column]);
  }

  size_t workgroup_bytes = 0;
  for (const ir::Variable* variable : module.variables) {
    if (variable->space == ir::Space::Workgroup) workgroup_bytes += variable->type->size;
  }
  workgroup_memory_.resize(workgroup_bytes);
  std::span<std::byte> unused = workgroup_memory_;
  for (const ir::Variable* variable : module.variables) {
    if (variable->is_buffer()) {
      const runtime::BoundBuffer& buffer = dispatch.buffers[variable->slot];
      regions_[variable->id] = {static_cast<std::byte*>(buffer.address), buffer.size};
    } else if (variable->space == ir::Space::Workgroup) {
      regions_[variable->id] = unused.first(variable->type->size);
      unused = unused.subspan(variable->type->size);
    }
  }
}

runtime::Outcome Machine::run() {
  const DefaultFloatEnvironment environment;
  for (uint64_t number = 0, count = count_workgroups(dispatch_); number < count; ++number) {
    if (observer_ && observer_->skips(number)) continue;
    begin_workgroup(runtime::id_of(number, dispatch_.workgroups));
    if (observer_ && !observer_->begin_workgroup(workgroup_, regions_)) return {};
    if (dispatch_.cancelled->load(std::memory_order_relaxed)) return {.finished = false};
    activate(everyone_);
    Pause pause = Pause::AfterBarrier;
    for (uint32_t position = plan_.start; pause == Pause::AfterBarrier;)
      pause = run_steps(position, UINT64_MAX);
    if (pause == Pause::Cancelled) return {.finished = false};
  }
  return {};
}

void Machine::begin_workgroup(std::array<uint32_t, 3> id) {
  workgroup_ = id;
  std::ranges::fill(workgroup_memory_, std::byte{0});
}

Machine::Strand Machine::strand(uint32_t first, uint32_t end) const {
  Mask mask;
  for (uint32_t lane = first; lane < end; ++lane) mask.insert(lane);
  return {plan_.start, {mask, invocations_}, std::vector<ConstructMasks>(plan_.constructs)};
}

Machine::Pause Machine::resume(Strand& strand, uint64_t atomics) {
  const auto exchange = [&] {
    std::swap(active_, strand.active);
    constructs_.swap(strand.constructs);
    return_addresses_.swap(strand.return_addresses);
  };
  exchange();
  const Pause pause = run_steps(strand.position, atomics);
  exchange();
  return pause;
}

void Machine::execute(const Step& step) {
  using enum Step::Kind;
  switch (step.kind) {
    case Compute:
      return step.function(active_cells(step.out), active_cells(step.a), active_cells(step.b),
                           active_cells(step.c), active_.extent(), invocations_);
    case Fill:
      for (uint32_t i = 0; i < step.count; ++i) fill(step.out + i, step.number);
      return;
    case Spread:
      for (uint32_t i = 0; i < step.count; ++i) fill(step.out + i, step.table[i]);
      return;
    case Copy: return copy(step.out, step.a, step.count);
    case Assign: return assign(step.out, step.a, step.count);
    case Pick: return pick(step);
    case LookUp: return look_up(step);
    case Input:
      for (uint32_t axis = 0; axis < step.count; ++axis) {
        Cell* out = cells(step.out + axis);
        active_.for_each([&](uint32_t lane) { out[lane] = input(step.inst->input, axis, lane); });
      }
      return;
    case Subgroup: return subgroup(step);
    case Member: return member(step);
    case Element: return element(step);
    case Length: return fill(step.out, runtime_length(step));
    case LoadColumns: return load_columns(step);
    case StoreColumns: return store_columns(step);
    case Load: return load(step);
    case Store: return store(step);
    case Before: return observer_->before({step, active_, {cells(0), invocations_}, invocations_});
    case After: return observer_->after({step, active_, {cells(0), invocations_}, invocations_});
    default: internal_error("a control step among the others");
  }
}

bool Machine::is_uniform(Column column) {
  const Cell* values = active_cells(column);
  Cell differences = 0;
  for (uint32_t i = 0, extent = active_.extent(); i < extent; ++i) differences |= values[i] ^ values[0];
  return differences == 0;
}

void Machine::fill(Column out, Cell value) { std::fill_n(active_cells(out), active_.extent(), value); }

void Machine::copy(Column out, Column from, uint32_t count) {
  const size_t bytes = active_.extent() * sizeof(Cell);
  if (active_.extent() == invocations_) {
    std::memmove(cells(out), cells(from), count * bytes);
    return;
  }
  for (uint32_t i = 0; i < count; ++i) std::memmove(active_cells(out + i), active_cells(from + i), bytes);
}

void Machine::assign(Column out, Column from, uint32_t count) {
  if (active_.is_dense()) return copy(out, from, count);
  for (uint32_t i = 0; i < count; ++i) {
    Cell* destination = cells(out + i);
    const Cell* source = cells(from + i);
    active_.for_each([=](uint32_t lane) { destination[lane] = source[lane]; });
  }
}

void Machine::pick(const Step& step) {
  const Cell* index = cells(step.b);
  for (uint32_t i = 0; i < step.count; ++i) {
    Cell* out = cells(step.out + i);
    active_.for_each([&](uint32_t lane) {
      out[lane] = index[lane] < step.bound ? cells(step.a + index[lane] * step.count + i)[lane] : 0;
    });
  }
}

void Machine::look_up(const Step& step) {
  const Cell* index = cells(step.b);
  for (uint32_t i = 0; i < step.count; ++i) {
    Cell* out = cells(step.out + i);
    active_.for_each([&](uint32_t lane) {
      out[lane] = index[lane] < step.bound ? step.table[index[lane] * step.count + i] : 0;
    });
  }
}

Cell Machine::input(ir::Input which, uint32_t axis, uint32_t lane) const {
  const std::array<uint32_t, 3>& size = module_.workgroup_size;
  const std::array<uint32_t, 3>& count = dispatch_.workgroups;
  const auto local = [&](uint32_t a) {
    return lane / (a == 0 ? 1 : a == 1 ? size[0] : size[0] * size[1]) % size[a];
  };
  const auto global = [&](uint32_t a) { return workgroup_[a] * size[a] + local(a); };
  switch (which) {
    using enum ir::Input;
    case LocalInvocationId: return local(axis);
    case GlobalInvocationId: return global(axis);
    case WorkgroupId: return workgroup_[axis];
    case NumWorkgroups: return count[axis];
    case LocalInvocationIndex: return lane;
    case GlobalInvocationIndex:
      return global(0) + size[0] * count[0] * (global(1) + size[1] * count[1] * global(2));
    case WorkgroupIndex: return workgroup_[0] + count[0] * (workgroup_[1] + count[1] * workgroup_[2]);
    case SubgroupInvocationId: return lane % subgroup_size_;
    case SubgroupSize: return subgroup_size_;
    case SubgroupId: return lane / subgroup_size_;
    case NumSubgroups: return (invocations_ + subgroup_size_ - 1) / subgroup_size_;
  }
  internal_error("an unknown input");
}

}  // namespace lanework::interp

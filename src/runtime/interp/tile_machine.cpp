#include "runtime/interp/tile_machine.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "ir/tiles.h"
#include "runtime/interp/float_environment.h"
#include "runtime/interp/observer.h"
#include "runtime/interp/tile_operations.h"

namespace lanework::interp {
namespace {

using ir::Inst;
using ir::Op;
using Tiles = std::vector<TileValue>;

struct Cancelled {};

/// Each size has its own copy, which is one instruction.
void copy_scalar(void* to, const void* from, uint32_t size) {
  size == 4 ? std::memcpy(to, from, 4) : size == 2 ? std::memcpy(to, from, 2) : std::memcpy(to, from, size);
}

class TileMachine {
 public:
  TileMachine(const ir::Module& module, const runtime::Dispatch& dispatch, TileObserver& observer)
      : module_(module), dispatch_(dispatch), observer_(observer) {}

  void run_block(std::array<uint32_t, 3> id) {
    id_ = id;
    tokens_ = 0;
    for (const ir::Variable* variable : module_.variables) {
      if (!variable->is_buffer()) own_memory_[variable].assign(variable->type->size, std::byte());
    }
    run(module_.entry().body);
  }

 private:
  /// Returns the terminator that leaves the block. Its operands are then in `leaving_`.
  const Inst* run(const ir::Block& block) {
    if (*dispatch_.cancelled) throw Cancelled();
    for (const Inst* inst : block.insts) {
      Tiles operands;
      for (const ir::Value* operand : inst->operands) operands.push_back(value_of(operand));
      if (inst->is(ir::kTerminator)) {
        leaving_ = std::move(operands);
        return inst;
      }
      if (!inst->is(ir::kConstruct)) {
        step(*inst, operands);
      } else if (inst->is(ir::kTile)) {
        const Tiles results = inst->op == Op::Reduce ? reduce(*inst, operands) : scan(*inst, operands);
        set(inst->results, results);
        observer_.after(*inst, operands, results, {});
      } else if (const Inst* terminator = enter(*inst, operands); terminator->target == inst) {
        set(inst->results, leaving_);
      } else {
        return terminator;
      }
    }
    internal_error("a block has no terminator");
  }

  const Inst* enter(const Inst& construct, const Tiles& operands) {
    const ir::Block& block = construct.blocks[construct.op == Op::If && operands[0][0] == 0 ? 1 : 0];
    set(block.parameters, operands);
    const Inst* terminator = run(block);
    for (; terminator->op == Op::Repeat; terminator = run(block)) set(block.parameters, leaving_);
    return terminator;
  }

  TileValue value_of(const ir::Value* value) {
    TileValue& known = values_[value];
    if (!value->is_constant() || known.count() != 0) return known;
    known = TileValue(value->type);
    for (uint32_t i = 0; i < known.count(); ++i)
      known.set(i, value->type->is_scalar() ? value->bits() : value->constant.part(i).bits());
    return known;
  }

  void set(const ir::Values& values, const Tiles& contents) {
    for (size_t i = 0; i < values.size(); ++i) values_[values[i]] = contents[i];
  }

  runtime::BoundBuffer memory_of(const ir::Variable& variable) {
    if (variable.is_buffer()) return dispatch_.buffers[variable.slot];
    return {own_memory_[&variable].data(), variable.type->size};
  }

  void step(const Inst& inst, const Tiles& operands) {
    Tiles results;
    elements_.clear();
    if (ir::TileAccess::is_one(inst)) {
      results = access(inst, operands);
    } else if (inst.op == Op::Join) {
      results = {TileValue::of(Scalar::U32, tokens_++)};
    } else if (inst.op == Op::Address) {
      results = {TileValue::of(Scalar::I64, address_of(*inst.operands[0]->variable, dispatch_))};
    } else if (const std::optional<ir::ParameterPlace> place = parameter_read_by(inst)) {
      Bits bits = 0;
      std::memcpy(&bits, static_cast<std::byte*>(memory_of(*place->buffer).address) + place->offset,
                  inst.result()->type->size);
      results = {TileValue::of(inst.result()->scalar(), bits)};
    } else if (inst.op == Op::Input) {
      results = {TileValue(inst.result()->type)};
      for (uint32_t axis = 0; axis < 3; ++axis)
        results[0].set(axis, (inst.input == ir::Input::WorkgroupId ? id_ : dispatch_.workgroups)[axis]);
    } else if (inst.op == Op::Access) {
      return;
    } else if (inst.op != Op::Assume) {
      results = {evaluate(inst, operands)};
    }
    set(inst.results, results);
    observer_.after(inst, operands, results, elements_);
  }

  // Reductions and scans. A combiner without branches is run on whole tiles at a time.

  Tiles combine(const Inst& inst, Tiles earlier, const Tiles& later) {
    const ir::Block& block = inst.blocks[0];
    const uint32_t count = earlier[0].count();
    earlier.insert(earlier.end(), later.begin(), later.end());
    const auto is_construct = [](const Inst* step) { return step->is(ir::kConstruct); };
    if (std::ranges::any_of(block.insts, is_construct)) return combine_one_by_one(inst, earlier);
    set(block.parameters, earlier);
    Tiles operands;
    for (const Inst* step : block.insts) {
      operands.clear();
      for (const ir::Value* operand : step->operands) operands.push_back(value_of(operand));
      if (step->op != Op::Exit) set(step->results, {compute(step->op, step->result()->scalar(), operands)});
    }
    for (TileValue& result : operands) result = result.gather(count, std::identity());
    return operands;
  }

  Tiles combine_one_by_one(const Inst& inst, const Tiles& arguments) {
    Tiles results;
    for (const ir::Value* result : inst.results) results.emplace_back(result->scalar(), arguments[0].count());
    for (uint32_t i = 0; i < arguments[0].count(); ++i) {
      set(inst.blocks[0].parameters, gather(arguments, 1, [&](uint32_t) { return i; }));
      run(inst.blocks[0]);
      for (size_t k = 0; k < results.size(); ++k) results[k].set(i, leaving_[k][0]);
    }
    return results;
  }

  template <typename Source>
  static Tiles gather(const Tiles& tiles, uint32_t count, Source source) {
    Tiles made;
    for (const TileValue& tile : tiles) made.push_back(tile.gather(count, source));
    return made;
  }

  /// Combines neighbours along the axis, until one is left.
  Tiles reduce(const Inst& inst, Tiles tiles) {
    const uint32_t stride = strides_of(inst.operands[0]->type->shape)[inst.axis];
    tiles.resize(inst.results.size());
    for (uint32_t half = tiles[0].count() / 2; half >= inst.result()->type->scalars; half /= 2) {
      const auto side = [&](uint32_t odd) {
        return gather(tiles, half, [&](uint32_t i) { return (i / stride * 2 + odd) * stride + i % stride; });
      };
      tiles = combine(inst, side(0), side(1));
    }
    return tiles;
  }

  /// Hillis and Steele's scan.
  Tiles scan(const Inst& inst, Tiles tiles) {
    const std::vector<uint32_t>& shape = inst.operands[0]->type->shape;
    const uint32_t stride = strides_of(shape)[inst.axis];
    const uint32_t length = shape[inst.axis];
    const bool is_reversed = inst.op == Op::ReverseScan;
    tiles.resize(inst.results.size());
    for (uint32_t distance = 1; distance < length; distance *= 2) {
      const auto earlier = [&](uint32_t i) {
        const uint32_t position = i / stride % length;
        if ((is_reversed ? length - 1 - position : position) < distance) return i;
        return is_reversed ? i + distance * stride : i - distance * stride;
      };
      Tiles next = combine(inst, gather(tiles, tiles[0].count(), earlier), tiles);
      for (size_t k = 0; k < tiles.size(); ++k) {
        for (uint32_t i = 0; i < next[k].count(); ++i) {
          if (earlier(i) == i) next[k].set(i, tiles[k][i]);
        }
      }
      tiles = std::move(next);
    }
    return tiles;
  }

  // Memory.

  void find_elements(const ir::TileAccess& access) {
    const ir::Type* type = access.type();
    const TileValue offsets = value_of(access.offsets());
    if (!access.is_view()) {
      const TileValue mask = value_of(access.mask());
      for (uint32_t i = 0; i < type->scalars; ++i) {
        if (mask[i] != 0) elements_.push_back({i, static_cast<int64_t>(offsets[i])});
      }
      return;
    }
    std::vector<uint32_t> counts;
    std::vector<uint64_t> strides;
    for (size_t axis = 0; axis < type->shape.size(); ++axis) {
      counts.push_back(std::min<Bits>(value_of(access.count(axis))[0], type->shape[axis]));
      strides.push_back(value_of(access.stride(axis))[0]);
      if (counts.back() == 0) return;
    }
    elements_.resize(std::accumulate(counts.begin(), counts.end(), size_t{1}, std::multiplies()));
    for_each_strided(counts, strides, [&, first = offsets[0]](uint32_t i, uint64_t offset) {
      elements_[i].offset = static_cast<int64_t>(first + offset);
    });
    for_each_strided(counts, strides_of(type->shape),
                     [&](uint32_t i, uint64_t number) { elements_[i].number = number; });
  }

  Tiles access(const Inst& inst, const Tiles& operands) {
    const ir::TileAccess access(inst);
    find_elements(access);
    const Scalar scalar = access.type()->scalar;
    const uint32_t size = size_of(scalar);
    const runtime::BoundBuffer memory = memory_of(access.buffer());
    const TileValue& data = operands[2];
    const TileValue replacement = value_of(access.replacement());
    TileValue found = data.gather(access.gives_values() ? access.type()->scalars : 1, std::identity());
    const uint64_t length = memory.size / size;
    const bool gives_values = access.gives_values();
    const bool writes = access.writes();
    for (ElementAccess& element : elements_) {
      const bool is_inside = static_cast<uint64_t>(element.offset) < length;
      std::byte* address = static_cast<std::byte*>(memory.address) + (is_inside ? element.offset * size : 0);
      Bits old = 0;
      if (is_inside) copy_scalar(&old, address, size);
      if (gives_values) found.set(element.number, old);
      if (!writes) continue;
      const Bits given = data[element.number];
      element.writes = inst.atomic != Op::AtomicCompareExchange || old == given;
      if (!element.writes || !is_inside) continue;
      const Bits next = !access.is_atomic() ? given
                        : is_float(scalar) && inst.atomic == Op::AtomicAdd
                            ? compute(Op::Add, scalar,
                                      std::array{TileValue::of(scalar, old), TileValue::of(scalar, given)})[0]
                            : updated(inst.atomic, scalar, old, given, replacement[element.number]);
      element.changes = next != old;
      copy_scalar(address, &next, size);
    }
    const TileValue token = TileValue::of(Scalar::U32, tokens_++);
    return access.gives_values() ? Tiles{found, token} : Tiles{token};
  }

  const ir::Module& module_;
  const runtime::Dispatch& dispatch_;
  TileObserver& observer_;
  std::array<uint32_t, 3> id_{};
  uint32_t tokens_ = 0;
  ir::SideTable<ir::Value, TileValue> values_;
  ir::SideTable<ir::Variable, std::vector<std::byte>> own_memory_;
  Tiles leaving_;
  std::vector<ElementAccess> elements_;
};

}  // namespace

uintptr_t address_of(const ir::Variable& variable, const runtime::Dispatch& dispatch) {
  if (variable.is_buffer() && !variable.is_provided())
    return reinterpret_cast<uintptr_t>(dispatch.buffers[variable.slot].address);
  return uintptr_t{1} << 62 | uintptr_t{variable.id} << 32;
}

runtime::Outcome run_tiles(const ir::Module& module, const runtime::Dispatch& dispatch,
                           TileObserver& observer) try {
  const DefaultFloatEnvironment environment;
  TileMachine machine(module, dispatch, observer);
  for (uint64_t turn = 0, count = count_workgroups(dispatch); turn < count; ++turn) {
    const std::array id = runtime::id_of(observer.block_at(turn), dispatch.workgroups);
    if (!observer.begin_block(id)) return {};
    machine.run_block(id);
  }
  return {};
} catch (const Cancelled&) {
  return {.finished = false};
}

}  // namespace lanework::interp

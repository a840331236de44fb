// The steps that compute and dereference pointers. Any pointer but kNowhere is within its variable's bounds.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/error.h"
#include "runtime/interp/machine.h"

namespace lanework::interp {
namespace {

template <typename Stored>
Stored read(const std::byte* address) {
  Stored value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename Stored>
void write(std::byte* address, Bits bits) {
  const auto value = static_cast<Stored>(bits);
  std::memcpy(address, &value, sizeof value);
}

template <typename Stored>
void gather(const Lanes& lanes, Cell* out, const std::byte* base, const Cell* pointer) {
  lanes.for_each(
      [=](uint32_t lane) { out[lane] = pointer[lane] == kNowhere ? 0 : read<Stored>(base + pointer[lane]); });
}

template <typename Stored>
void scatter(const Lanes& lanes, const Cell* values, std::byte* base, const Cell* pointer) {
  lanes.for_each([=](uint32_t lane) {
    if (pointer[lane] != kNowhere) write<Stored>(base + pointer[lane], values[lane]);
  });
}

/// Loads four consecutive words per lane in one pass. This is the commonest wide load.
void gather_fours(const Lanes& lanes, Cell* out, size_t invocations, const std::byte* base,
                  const Cell* pointer) {
  lanes.for_each([=](uint32_t lane) {
    std::array<Cell, 4> words{};
    if (pointer[lane] != kNowhere) std::memcpy(words.data(), base + pointer[lane], sizeof words);
    for (size_t i = 0; i < words.size(); ++i) out[i * invocations + lane] = words[i];
  });
}

/// Applies `update` to an integer in memory and returns the old value. This is atomic if `is_shared`, since
/// another thread's dispatch may use the same buffer.
template <typename Stored, typename Update>
Bits update_in_place(std::byte* address, bool is_shared, Update update) {
  if (!is_shared) {
    const auto old = read<Stored>(address);
    write<Stored>(address, update(old));
    return old;
  }
  const std::atomic_ref<Stored> word(*reinterpret_cast<Stored*>(address));
  Stored old = word.load(std::memory_order_relaxed);
  while (!word.compare_exchange_weak(old, static_cast<Stored>(update(old)), std::memory_order_relaxed)) {
  }
  return old;
}

}  // namespace

Bits updated(ir::Op op, Scalar type, Bits old, Bits operand, Bits replacement) {
  if (const std::optional<ir::Op> combiner = combiner_of(op))
    return ir::evaluate(*combiner, type, type, std::array{old, operand});
  if (op == ir::Op::AtomicCompareExchange) return old == operand ? replacement : old;
  return op == ir::Op::AtomicLoad ? old : operand;
}

// No operation chooses between pointers, so the active invocations agree on the variable.
std::span<std::byte> Machine::region_of(Column pointer) { return regions_[*active_cells(pointer + 1)]; }

uint32_t Machine::runtime_length(const Step& step) {
  return static_cast<uint32_t>((region_of(step.a).size() - *active_cells(step.a)) / step.number);
}

void Machine::member(const Step& step) {
  Cell* out = active_cells(step.out);
  const Cell* base = active_cells(step.a);
  const uint32_t offset = step.number;
  for (uint32_t i = 0, extent = active_.extent(); i < extent; ++i) {
    out[i] = base[i] == kNowhere ? kNowhere : base[i] + offset;
  }
  copy(step.out + 1, step.a + 1, step.count - 1);
}

void Machine::element(const Step& step) {
  Cell* out = active_cells(step.out);
  const Cell* base = active_cells(step.a);
  const Cell* index = active_cells(step.b);
  const uint32_t stride = step.number;
  const uint32_t bound = step.bound != 0 ? step.bound : runtime_length(step);
  for (uint32_t i = 0, extent = active_.extent(); i < extent; ++i) {
    const Cell start = base[i];
    const Cell chosen = index[i];
    out[i] = start != kNowhere && chosen < bound ? start + chosen * stride : kNowhere;
  }
  copy(step.out + 1, step.a + 1, step.count - 1);
}

void Machine::load_columns(const Step& step) {
  const Cell* pointer = cells(step.a);
  const Cell first = pointer[active_.first()];
  if (first != kNowhere && is_uniform(step.a)) return copy(step.out, first, step.count);
  for (uint32_t i = 0; i < step.count; ++i) {
    Cell* out = cells(step.out + i);
    active_.for_each(
        [&](uint32_t lane) { out[lane] = pointer[lane] == kNowhere ? 0 : cells(pointer[lane] + i)[lane]; });
  }
}

void Machine::store_columns(const Step& step) {
  const Cell* pointer = cells(step.a);
  const Cell first = pointer[active_.first()];
  if (first != kNowhere && is_uniform(step.a)) return assign(first, step.b, step.count);
  for (uint32_t i = 0; i < step.count; ++i) {
    const Cell* value = cells(step.b + i);
    active_.for_each([&](uint32_t lane) {
      if (pointer[lane] != kNowhere) cells(pointer[lane] + i)[lane] = value[lane];
    });
  }
}

void Machine::load(const Step& step) {
  const std::byte* base = region_of(step.a).data();
  if (step.count == 4 && step.fields[3].offset == 12 &&
      std::all_of(step.fields, step.fields + 4, [](Field field) { return field.size == 4; }))
    return gather_fours(active_, cells(step.out), invocations_, base, cells(step.a));
  for (uint32_t i = 0; i < step.count; ++i) {
    const Field field = step.fields[i];
    const auto gather_field = field.size == 4   ? gather<uint32_t>
                              : field.size == 2 ? gather<uint16_t>
                                                : gather<uint8_t>;
    gather_field(active_, cells(step.out + i), base + field.offset, cells(step.a));
  }
}

void Machine::store(const Step& step) {
  std::byte* base = region_of(step.a).data();
  for (uint32_t i = 0; i < step.count; ++i) {
    const Field field = step.fields[i];
    const auto scatter_field = field.size == 4   ? scatter<uint32_t>
                               : field.size == 2 ? scatter<uint16_t>
                                                 : scatter<uint8_t>;
    scatter_field(active_, cells(step.b + i), base + field.offset, cells(step.a));
  }
}

void Machine::atomic(const Step& step) {
  const ir::Inst& inst = *step.inst;
  const Scalar type = type_of_atomic(inst)->scalar;
  const bool is_shared = inst.operands[0]->type->space == ir::Space::Storage;
  std::byte* base = region_of(step.a).data();
  const Cell* pointer = cells(step.a);
  active_.for_each([&](uint32_t lane) {
    const auto update = [&](Bits old) {
      return updated(inst.op, type, old, scalar(type, step.b, lane), scalar(type, step.c, lane));
    };
    Bits old = 0;
    if (pointer[lane] != kNowhere) {
      std::byte* address = base + pointer[lane] - bytes_before_pointer(inst);
      old = size_of(type) == 8 ? update_in_place<uint64_t>(address, is_shared, update)
                               : update_in_place<uint32_t>(address, is_shared, update);
    }
    if (step.count != 0) set_scalar(type, step.out, lane, old);
  });
}

}  // namespace lanework::interp

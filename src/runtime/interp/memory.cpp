// The steps that make and follow pointers. A pointer that is not kNowhere lies inside its variable.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/error.h"
#include "runtime/interp/machine.h"

namespace lanework::interp {
namespace {

template <typename Stored>
Cell read(const std::byte* address) {
  Stored value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename Stored>
void write(std::byte* address, Cell cell) {
  const auto value = static_cast<Stored>(cell);
  std::memcpy(address, &value, sizeof value);
}

template <typename Stored>
void gather(const Lanes& lanes, Cell* out, const std::byte* base, const Cell* pointer) {
  lanes.for_each(
      [=](uint32_t lane) { out[lane] = pointer[lane] == kNowhere ? 0 : read<Stored>(base + pointer[lane]); });
}

/// The commonest wide load, in one pass.
void gather_fours(const Lanes& lanes, Cell* out, size_t invocations, const std::byte* base,
                  const Cell* pointer) {
  lanes.for_each([=](uint32_t lane) {
    std::array<Cell, 4> words{};
    if (pointer[lane] != kNowhere) std::memcpy(words.data(), base + pointer[lane], sizeof words);
    for (size_t i = 0; i < words.size(); ++i) out[i * invocations + lane] = words[i];
  });
}

/// Replaces a word by a function of it, and gives the old one. Another thread's dispatch may share a buffer.
template <typename Update>
Cell update_shared(std::byte* address, Update update) {
  const std::atomic_ref<Cell> word(*reinterpret_cast<Cell*>(address));
  Cell old = word.load(std::memory_order_relaxed);
  while (!word.compare_exchange_weak(old, update(old), std::memory_order_relaxed)) {
  }
  return old;
}

template <typename Update>
Cell update_owned(std::byte* address, Update update) {
  const Cell old = read<Cell>(address);
  write<Cell>(address, update(old));
  return old;
}

}  // namespace

Cell updated(ir::Op op, bool is_signed, Cell old, Cell operand, Cell replacement) {
  const bool is_lower = is_signed ? static_cast<int32_t>(operand) < static_cast<int32_t>(old) : operand < old;
  switch (op) {
    using enum ir::Op;
    case AtomicLoad: return old;
    case AtomicStore:
    case AtomicExchange: return operand;
    case AtomicAdd: return old + operand;
    case AtomicSub: return old - operand;
    case AtomicMin: return is_lower ? operand : old;
    case AtomicMax: return is_lower ? old : operand;
    case AtomicAnd: return old & operand;
    case AtomicOr: return old | operand;
    case AtomicXor: return old ^ operand;
    case AtomicCompareExchange: return old == operand ? replacement : old;
    default: internal_error("an unknown atomic");
  }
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
      std::none_of(step.fields, step.fields + 4, [](Field field) { return field.is_half; }))
    return gather_fours(active_, cells(step.out), invocations_, base, cells(step.a));
  for (uint32_t i = 0; i < step.count; ++i) {
    const Field field = step.fields[i];
    const auto gather_field = field.is_half ? gather<uint16_t> : gather<uint32_t>;
    gather_field(active_, cells(step.out + i), base + field.offset, cells(step.a));
  }
}

void Machine::store(const Step& step) {
  std::byte* base = region_of(step.a).data();
  const Cell* pointer = cells(step.a);
  for (uint32_t i = 0; i < step.count; ++i) {
    const Field field = step.fields[i];
    const Cell* value = cells(step.b + i);
    active_.for_each([=](uint32_t lane) {
      if (pointer[lane] == kNowhere) return;
      std::byte* address = base + pointer[lane] + field.offset;
      field.is_half ? write<uint16_t>(address, value[lane]) : write<uint32_t>(address, value[lane]);
    });
  }
}

void Machine::atomic(const Step& step) {
  const ir::Type* type = step.inst->operands[0]->type;
  const bool is_signed = type->element->scalar == ir::Scalar::I32;
  std::byte* base = region_of(step.a).data();
  const Cell* pointer = cells(step.a);
  active_.for_each([&](uint32_t lane) {
    const auto update = [&](Cell old) {
      return updated(step.inst->op, is_signed, old, cells(step.b)[lane], cells(step.c)[lane]);
    };
    Cell old = 0;
    if (pointer[lane] != kNowhere) {
      std::byte* address = base + pointer[lane];
      old =
          type->space == ir::Space::Storage ? update_shared(address, update) : update_owned(address, update);
    }
    if (step.count != 0) cells(step.out)[lane] = old;
  });
}

}  // namespace lanework::interp

#include "runtime/interp/layout.h"

#include <algorithm>

namespace lanework::interp {
namespace {

using Kind = ir::Type::Kind;

void append_fields(const ir::Type* type, uint64_t offset, std::vector<Field>& fields) {
  if (type->is_scalar() || type->is(Kind::Atomic)) {
    for (uint32_t word = 0; word < type->words; ++word)
      fields.push_back({static_cast<uint32_t>(offset) + 4 * word, std::min(size_of(type->scalar), 4U)});
    return;
  }
  for (uint32_t i = 0; i < type->count; ++i)
    append_fields(type->part(i), offset + type->offset_of(i), fields);
}

void append_cells(const ir::Constant& constant, std::vector<Cell>& cells) {
  const ir::Type* type = constant.type();
  if (type->is_scalar() || constant.is_zero()) {
    for (uint64_t word = 0; word < type->words; ++word)
      cells.push_back(static_cast<Cell>(constant.bits() >> word % 2 * 32));
    return;
  }
  for (uint32_t i = 0; i < type->count; ++i) append_cells(constant.part(i), cells);
}

}  // namespace

uint64_t width_of(const ir::Type* type) {
  if (type->is(Kind::Pointer)) return lives_in_columns(type->space) ? 1 : 2;
  return type->words;
}

uint64_t columns_before(const ir::Type* composite, uint32_t index) {
  if (!composite->is(Kind::Struct)) return index * composite->element->words;
  uint64_t columns = 0;
  for (uint32_t i = 0; i < index; ++i) columns += composite->part(i)->words;
  return columns;
}

std::vector<Field> fields_of(const ir::Type* type) {
  std::vector<Field> fields;
  append_fields(type, 0, fields);
  return fields;
}

std::vector<Cell> cells_of(const ir::Constant& constant) {
  std::vector<Cell> cells;
  append_cells(constant, cells);
  return cells;
}

}  // namespace lanework::interp

#include "host/npy_header.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanework::host {
namespace {

std::string spell_dtype(const ArrayType& array) {
  if (array.fields.empty())
    return fmt::format("'{}{}{}'", array.big_endian ? '>' : '<', array.dtype.kind, array.dtype.bytes);
  std::string text;
  for (const ArrayType& field : array.fields) {
    text += fmt::format("{}('{}', {}{})", text.empty() ? "" : ", ", field.name, spell_dtype(field),
                        field.shape.empty() ? "" : ", " + spell_shape(field.shape));
  }
  return "[" + text + "]";
}

}  // namespace

std::string npy_header(const ArrayType& array) {
  constexpr size_t kAlignment = 64;
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", spell_dtype(array),
                                 spell_shape(array.shape));
  // Version 1 is read most widely, but has only 16 bits for the length and is not UTF-8.
  const bool plain = text.size() + kAlignment <= UINT16_MAX &&
                     std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
  std::string header = std::string(kNpyMagic) + (plain ? '\1' : '\3') + '\0';
  const size_t length_bytes = plain ? 2 : 4;
  text.append(kAlignment - 1 - (header.size() + length_bytes + text.size()) % kAlignment, ' ') += '\n';
  for (size_t i = 0; i < length_bytes; ++i) header += static_cast<char>(text.size() >> (8 * i));
  return header + text;
}

}  // namespace lanework::host

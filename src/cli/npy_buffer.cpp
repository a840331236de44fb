#include "cli/npy_buffer.h"

#include <algorithm>
#include <array>

#include "base/plain_array.h"
#include "base/wording.h"
#include "cli/buffer_stream.h"
#include "cli/layout.h"
#include "cli/report.h"

namespace lanework::cli {
namespace {

npy::Array dtype_of(ScalarType scalar) {
  return {.kind = is_float(scalar) ? 'f' : is_signed(scalar) ? 'i' : 'u', .item_size = size_of(scalar)};
}

bool holds(const npy::Array& array, ScalarType scalar) {
  const npy::Array expected = dtype_of(scalar);
  return array.kind == expected.kind && array.item_size == expected.item_size;
}

bool is_padding(const npy::Array& field) { return field.name.empty() && field.fields.empty(); }

bool is_bytes(const npy::Array& array) { return array.kind == 'u' && array.item_size == 1; }

/// Raw words must be of a type that the binding holds. WGSL has no narrow integers, so kernels take those
/// packed. Gives a note if they are.
std::string check_raw_dtype(const npy::Array& array, const Type& type, const PlainArrayRules& rules) {
  if ((type.is_untyped && array.item_size <= type.stride) || rules.mixes_scalars()) return {};
  const ScalarType scalar = rules.scalars().begin()->first;
  if (holds(array, scalar)) return {};
  if (scalar == ScalarType::U32 && (array.kind == 'u' || array.kind == 'i') && array.item_size <= 2)
    return fmt::format("its {} values are packed {} to a u32", array.dtype_name(), 4 / array.item_size);
  refuse("it holds {} values, but {} needs {}", array.dtype_name(), type.name, dtype_of(scalar).dtype_name());
}

/// Rows that are not whole elements most likely lack the layout's padding, and would be misread.
void check_raw_rows(const npy::Array& array, const Type& type, const PlainArrayRules& rules) {
  const PlainArrayRules::Fit fit = rules.fit_of(array.shape, array.item_size);
  if (type.is_untyped || fit == PlainArrayRules::Fit::Fits) return;
  if (fit == PlainArrayRules::Fit::TooLarge)
    refuse("it has {} bytes, but {} takes {}", array.bytes(), type.name, rules.outer().size);
  refuse(
      "its last axes do not make up the {} bytes of one {}; give a structured array, or a flat one in that "
      "layout",
      rules.row_bytes(), rules.row().name);
}

Contents load_raw(npy::Reader& reader, const Type& type, const Device& device) {
  npy::Array array = reader.array();
  const PlainArrayRules rules(type);
  if (rules.mixes_scalars() && !is_bytes(array)) {
    refuse(
        "it holds only {} values, but {} mixes types; give a structured array, JSON, or its bytes as uint8",
        array.dtype_name(), type.name);
  }
  std::string note = check_raw_dtype(array, type, rules);
  check_raw_rows(array, type, rules);
  BufferWriter writer(device, size_for_bytes(type, array.bytes()));
  writer.put_all(array.bytes(), [&](std::span<std::byte> piece) {
    reader.read(piece);
    if (!array.big_endian) return;
    for (size_t i = 0; i < piece.size(); i += array.item_size)
      std::ranges::reverse(piece.subspan(i, array.item_size));
  });
  array.big_endian = false;
  Contents contents{writer.finish(), std::nullopt, std::move(note)};
  if (array.bytes() == contents.buffer.size()) contents.raw_array = std::move(array);
  return contents;
}

/// Checks that an array has a type's values, and finds the length of the run-time sized array on the way.
void match(const npy::Array& array, const Type& type, const std::string& subject, uint64_t& length) {
  if (type.kind == Type::Kind::Array && type.count == 0)
    length = array.items() / grid_of(*type.element, 0).cells;
  const Grid grid = grid_of(type, length);
  if (is_struct(*grid.cell) ? array.fields.empty() : !holds(array, grid.cell->scalar)) {
    refuse("{} holds {} values, but {} needs {}", subject, array.dtype_name(), type.name,
           is_struct(*grid.cell) ? "structured ones" : dtype_of(grid.cell->scalar).dtype_name());
  }
  if (array.items() != grid.cells) {
    const bool open = type.element && type.count == 0;
    refuse("{} holds {}, but {} needs {}{}", subject, counted(array.items(), "value"), type.name,
           open ? "a multiple of " : "", open ? grid_of(*type.element, 0).cells : grid.cells);
  }
  if (!is_struct(*grid.cell)) return;

  std::vector<npy::Array> fields = array.fields;
  std::erase_if(fields, is_padding);
  const std::vector<Type::Member>& members = grid.cell->members;
  if (names_of(fields) != names_of(members)) {
    refuse("{} has the fields {}, but {} has {}", subject, quoted_list(names_of(fields)), grid.cell->name,
           quoted_list(names_of(members)));
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    match(fields[i], *members[i].type, fmt::format("its field '{}'", fields[i].name), length);
  }
}

/// Copies an array that matches a type.
struct ValueCopier {
  npy::Reader& reader;
  BufferWriter& writer;
  uint64_t length;

  void copy(const npy::Array& array, const Type& type, uint64_t offset) {
    if (type.element) {
      for (uint64_t i = 0; i < count_of(type, length); ++i)
        copy(array, *type.element, offset + i * type.stride);
    } else if (is_struct(type)) {
      auto member = type.members.begin();
      for (const npy::Array& field : array.fields) {
        if (is_padding(field)) {
          skip(field.bytes());
        } else {
          copy(field, *member->type, offset + member->offset);
          ++member;
        }
      }
    } else {
      const std::span scalar(writer.at(offset, size_of(type.scalar)), size_of(type.scalar));
      reader.read(scalar);
      if (array.big_endian) std::ranges::reverse(scalar);
    }
  }

  void skip(uint64_t bytes) {
    std::array<std::byte, 256> ignored;
    while (bytes != 0) {
      const size_t count = std::min<uint64_t>(bytes, ignored.size());
      reader.read({ignored.data(), count});
      bytes -= count;
    }
  }
};

Contents load_by_value(npy::Reader& reader, const Type& type, const Device& device) {
  const npy::Array& array = reader.array();
  const bool names_wrapper =
      array.fields.size() == 1 && is_struct(type) && array.fields[0].name == type.members[0].name;
  const Type& inner = names_wrapper ? type : unwrap(type);
  uint64_t length = 0;
  match(array, inner, "it", length);
  BufferWriter writer(device, size_for_length(type, length));
  ValueCopier{reader, writer, length}.copy(array, inner, 0);
  return {writer.finish()};
}

/// Whether the array's rows lack padding that a buffer has, as after each vec3.
bool has_unpadded_rows(const npy::Array& array, const Type& type) {
  const Grid grid = grid_of(unwrap(type), 1);
  return !grid.dense && !is_struct(*grid.cell) &&
         array.shape.size() >= std::min<size_t>(grid.shape.size(), 2) &&
         array.shape.back() == grid.shape.back();
}

/// The array that holds a type's values with no padding.
npy::Array describe(const Type& type, uint64_t length, uint32_t& fields_left) {
  Grid grid = grid_of(type, length);
  npy::Array array = is_struct(*grid.cell) ? npy::Array{} : dtype_of(grid.cell->scalar);
  for (const Type::Member& member : grid.cell->members) {
    if (fields_left-- == 0)
      refuse("{} has too many members for a .npy file; save it as .bin", grid.cell->name);
    npy::Array& field = array.fields.emplace_back(describe(*member.type, length, fields_left));
    field.name = member.name;
    array.item_size += field.bytes();
  }
  array.shape = std::move(grid.shape);
  return array;
}

}  // namespace

Contents load_npy(std::istream& file, const Type& type, const Device& device) {
  npy::Reader reader(file);
  const bool by_value = !reader.array().fields.empty() || has_unpadded_rows(reader.array(), type);
  return by_value ? load_by_value(reader, type, device) : load_raw(reader, type, device);
}

void save_npy(const Contents& contents, const Type& type, AtomicFile& file) {
  constexpr uint32_t kMostFields = 10'000;
  constexpr size_t kPieceBytes = 1 << 20;
  const Type& inner = unwrap(type);
  const uint64_t length = length_in(type, contents.buffer.size());
  uint32_t fields_left = kMostFields;
  const npy::Array array = contents.raw_array ? *contents.raw_array : describe(inner, length, fields_left);
  file.write(npy::header_of(array));

  BufferReader reader(contents.buffer);
  if (contents.raw_array || grid_of(inner, length).dense) {
    return reader.get_all(array.bytes(), [&](std::span<const std::byte> piece) { file.write(piece); });
  }
  std::vector<std::byte> piece;
  for_each_scalar(inner, length, [&](uint64_t offset, ScalarType scalar) {
    const std::span<const std::byte> bytes = reader.at(offset, size_of(scalar));
    piece.insert(piece.end(), bytes.begin(), bytes.end());
    if (piece.size() < kPieceBytes) return;
    file.write(piece);
    piece.clear();
  });
  file.write(piece);
}

}  // namespace lanework::cli

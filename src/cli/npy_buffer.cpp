#include "cli/npy_buffer.h"

#include <algorithm>
#include <array>

#include "cli/buffer_stream.h"
#include "cli/report.h"
#include "host/npy_header.h"
#include "host/plain_array.h"
#include "host/structured_array.h"
#include "host/texture_array.h"
#include "runtime/textures.h"

namespace lanework::cli {
namespace {

Buffer read_raw(npy::Reader& reader, const Device& device, uint64_t size) {
  BufferWriter writer(device, size);
  writer.put_all(reader.array().bytes(), [&](std::span<std::byte> piece) {
    reader.read(piece);
    to_little_endian(reader.array(), piece);
  });
  return writer.finish();
}

Contents load_raw(npy::Reader& reader, const Type& type, const host::PlainArrayRules& rules,
                  const Device& device) {
  npy::Array array = reader.array();
  // WGSL has no 8-bit or 16-bit integers, so such arrays are packed into u32 words.
  const bool is_packed =
      !type.is_untyped && rules.holds_only(Scalar::U32) && array.dtype.is_integer() && array.dtype.bytes <= 2;
  if (!array.fields.empty()) {
    rules.check_raw_records(array);
  } else if (!is_packed) {
    rules.check_dtype(array.dtype, "JSON");
  }
  rules.check_shape(array.shape, array.dtype);
  Contents contents{read_raw(reader, device, host::size_for_bytes(type, array.bytes()))};
  array.big_endian = false;
  if (is_packed)
    contents.note =
        fmt::format("its {} values are packed {} to a u32", array.dtype.name(), 4 / array.dtype.bytes);
  if (array.bytes() == contents.buffer.size()) contents.raw_array = std::move(array);
  return contents;
}

Contents load_by_value(npy::Reader& reader, const Type& type, const Device& device) {
  const host::Repacker repacker(reader.array(), type);
  BufferWriter writer(device, repacker.size());
  uint64_t position = 0;
  repacker.run([&](uint64_t from, uint64_t to, uint32_t bytes) {
    for (std::array<std::byte, 256> padding; position < from;) {
      const size_t count = std::min<uint64_t>(from - position, padding.size());
      reader.read({padding.data(), count});
      position += count;
    }
    std::byte* room = writer.at(to, bytes);
    reader.read({room, bytes});
    position += bytes;
    return room;
  });
  return {writer.finish()};
}

}  // namespace

Contents load_npy(std::istream& file, const Type& type, const Device& device) {
  npy::Reader reader(file);
  const host::PlainArrayRules rules(type);
  const bool by_value =
      reader.array().fields.empty() ? rules.lacks_padding(reader.array().shape) : !type.is_untyped;
  return by_value ? load_by_value(reader, type, device) : load_raw(reader, type, rules, device);
}

Contents load_npy_texture(std::istream& file, const Binding& binding, std::string_view format,
                          const Device& device) {
  npy::Reader reader(file);
  const TextureShape shape = host::texture_shape_of(reader.array(), binding, format);
  Contents contents = Contents::of({read_raw(reader, device, runtime::TextureLayout(shape).bytes), shape});
  contents.raw_array.emplace(reader.array()).big_endian = false;
  return contents;
}

void save_npy(const Contents& contents, const Type& type, AtomicFile& file) {
  constexpr size_t kPieceBytes = 1 << 20;
  const Type& inner = host::unwrap(type);
  const uint64_t length = host::length_in(type, contents.buffer.size());
  const npy::Array array = contents.raw_array ? *contents.raw_array : host::array_type_of(inner, length);
  file.write(host::npy_header(array));

  BufferReader reader(contents.buffer);
  if (contents.raw_array || host::grid_of(inner, length).dense) {
    return reader.get_all(array.bytes(), [&](std::span<const std::byte> piece) { file.write(piece); });
  }
  std::vector<std::byte> piece;
  host::for_each_scalar(inner, length, [&](uint64_t offset, ScalarType scalar) {
    const std::span<const std::byte> bytes = reader.at(offset, size_of(scalar));
    piece.insert(piece.end(), bytes.begin(), bytes.end());
    if (piece.size() < kPieceBytes) return;
    file.write(piece);
    piece.clear();
  });
  file.write(piece);
}

}  // namespace lanework::cli

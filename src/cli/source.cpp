#include "cli/source.h"

#include <cmath>
#include <random>

#include "base/file.h"
#include "base/parse_number.h"
#include "base/wording.h"
#include "cli/buffer_stream.h"
#include "cli/json_buffer.h"
#include "cli/report.h"
#include "host/layout.h"

namespace lanework::cli {
namespace {

constexpr uint64_t kLargestJson = 256 << 20;

/// The size that "zeros:N" or "random:N" asks for. A type of fixed size needs no N.
uint64_t size_asked(std::string_view source, const Type& type) {
  const size_t colon = source.find(':');
  const bool open = host::tail_of(type).has_value();
  if (colon == std::string_view::npos) {
    if (open) refuse("{} needs a number of elements, as in {}:1024", type.name, source);
    return host::size_for_length(type, 0);
  }
  const auto count = parse_number<uint64_t>(source.substr(colon + 1));
  if (!count) refuse("expected a number of elements after '{}'", source.substr(0, colon + 1));
  const Type& inner = host::unwrap(type);
  if (const uint64_t least = inner.kind == Type::Kind::Array ? inner.count : 1; !open && *count < least) {
    refuse("too small: {} given, but {} needs {}", counted(*count, "element"), type.name, least);
  }
  return host::size_for_length(type, *count);
}

/// Returns a random scalar. Floats come from an even grid on [-1, 1) whose points are exactly representable,
/// so none rounds up to 1.
Bits random_scalar(Scalar scalar, std::mt19937& next) {
  const uint32_t width = std::max(bits_in(scalar), 32U);
  Bits bits = next();
  if (width == 64) bits = bits << 32 | next();
  if (!is_float(scalar)) return bits & all_ones(scalar);
  const uint32_t fraction = fraction_bits(scalar);
  return bits_of(
      scalar,
      static_cast<double>(bits >> (width - fraction - 1)) / static_cast<double>(Bits{1} << fraction) - 1);
}

Buffer make_random(uint64_t size, const Binding& binding, const Device& device, uint64_t seed) {
  // The C++ standard fully specifies seed_seq and mt19937, so the data is the same on every machine.
  std::seed_seq seeds{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32), binding.group,
                      binding.binding};
  std::mt19937 next(seeds);
  BufferWriter writer(device, size);
  host::for_each_scalar(
      *binding.type, host::length_in(*binding.type, size),
      [&](uint64_t offset, ScalarType scalar) { writer.put(offset, scalar, random_scalar(scalar, next)); });
  return writer.finish();
}

Buffer load_bin(std::istream& file, const Type& type, const Device& device) {
  const std::streamoff size = file.seekg(0, std::ios::end).tellg();
  if (size < 0) refuse("it is not a regular file");
  file.seekg(0);
  BufferWriter writer(device, host::size_for_bytes(type, size));
  writer.put_all(size, [&](std::span<std::byte> piece) {
    if (!file.read(reinterpret_cast<char*>(piece.data()), std::ssize(piece))) refuse("reading it failed");
  });
  return writer.finish();
}

Contents load_file(const std::string& path, const Type& type, const Device& device) {
  const std::string subject = "'" + path + "'";
  const std::string extension = extension_of(path);
  if (extension == ".json") {
    const std::optional<std::string> text = read_text_file(path, kLargestJson);
    if (!text)
      refuse("{} is over the limit of {} MiB for JSON; use a .npy file", subject, kLargestJson >> 20);
    return {concerning(subject, [&] { return load_json(*text, type, device); })};
  }
  std::ifstream file = open_for_reading(path);
  return concerning(subject, [&] {
    return extension == ".npy" ? load_npy(file, type, device) : Contents{load_bin(file, type, device)};
  });
}

bool looks_like_json(std::string_view source) {
  const size_t first = source.find_first_not_of(" \t\r\n");
  return (first != std::string_view::npos && source.find_first_of("{[\"-0123456789", first) == first) ||
         source == "NaN" || source == "Infinity";
}

}  // namespace

bool names_file(const std::string& source) {
  const std::string extension = extension_of(source);
  return extension == ".npy" || extension == ".bin" || extension == ".json";
}

Contents load_source(const std::string& source, const Binding& binding, const Device& device, uint64_t seed) {
  if (binding.kind == Binding::Kind::Handle) refuse("{} is not a buffer", binding.type->name);
  const Type& type = *binding.type;
  if (names_file(source)) return load_file(source, type, device);
  const std::string_view word = std::string_view(source).substr(0, source.find(':'));
  if (word == "zeros") return {Buffer(device, size_asked(source, type))};
  if (word == "random") return {make_random(size_asked(source, type), binding, device, seed)};
  if (looks_like_json(source)) return {load_json(source, type, device)};
  refuse("expected a .npy, .bin or .json file, zeros:N, random:N, same:TARGET or JSON, not '{}'", source);
}

}  // namespace lanework::cli

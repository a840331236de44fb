#include "cli/source.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <random>

#include "base/file.h"
#include "base/parse_number.h"
#include "base/wording.h"
#include "cli/buffer_stream.h"
#include "cli/json_buffer.h"
#include "cli/png_texture.h"
#include "cli/report.h"
#include "cli/texel_array.h"
#include "host/layout.h"
#include "host/sampler.h"
#include "host/texture_array.h"
#include "runtime/textures.h"

namespace lanework::cli {
namespace {

constexpr uint64_t kLargestJson = 256 << 20;

/// The size that "zeros:N" or "random:N" asks for. A type of fixed size needs no N.
uint64_t size_asked(std::string_view source, const Type& type) {
  const size_t colon = source.find(':');
  const bool open = tail_of(type).has_value();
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

Buffer make_random(uint64_t size, const Type& type, const Binding& binding, const Device& device,
                   uint64_t seed) {
  // The C++ standard fully specifies seed_seq and mt19937, so the data is the same on every machine.
  std::seed_seq seeds{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32), binding.group,
                      binding.binding};
  std::mt19937 next(seeds);
  BufferWriter writer(device, size);
  host::for_each_scalar(type, host::length_in(type, size), [&](uint64_t offset, ScalarType scalar) {
    writer.put(offset, scalar, random_scalar(scalar, next));
  });
  return writer.finish();
}

/// `size_for` gives the buffer's size for that of the file.
Buffer load_bin(std::istream& file, const Device& device, const std::function<uint64_t(uint64_t)>& size_for) {
  const std::streamoff size = file.seekg(0, std::ios::end).tellg();
  if (size < 0) refuse("it is not a regular file");
  file.seekg(0);
  BufferWriter writer(device, size_for(size));
  writer.put_all(size, [&](std::span<std::byte> piece) {
    if (!file.read(reinterpret_cast<char*>(piece.data()), std::ssize(piece))) refuse("reading it failed");
  });
  return writer.finish();
}

template <typename Use>
auto with_file(const std::string& path, const Use& use) {
  std::ifstream file = open_for_reading(path);
  return concerning("'" + path + "'", [&] { return use(file); });
}

/// Passes JSON, or that of the file that `source` names, to `use`.
template <typename Use>
auto with_json(const std::string& source, const Use& use) {
  if (!names_file(source)) return use(parse_json(source));
  const std::optional<std::string> text = read_text_file(source, kLargestJson);
  if (!text) refuse("'{}' is over the limit of {} MiB for JSON; use a .npy file", source, kLargestJson >> 20);
  return concerning("'" + source + "'", [&] { return use(parse_json(*text)); });
}

bool looks_like_json(std::string_view source) {
  const size_t first = source.find_first_not_of(" \t\r\n");
  return (first != std::string_view::npos && source.find_first_of("{[\"-0123456789", first) == first) ||
         source == "NaN" || source == "Infinity";
}

/// Returns a file's extension, ".json" for JSON itself, or else the word before any colon.
std::string kind_of(const std::string& source) {
  if (names_file(source)) return extension_of(source);
  if (looks_like_json(source)) return ".json";
  return source.starts_with('.') ? "" : source.substr(0, source.find(':'));
}

/// The shape that "zeros:WxH" or "random:WxH" asks for.
TextureShape shape_asked(const std::string& source, const Binding& binding, const TextureType& type,
                         std::string_view format) {
  constexpr uint64_t kFaces = 6;
  std::vector<uint64_t> extents;
  for (size_t mark = source.find(':'); mark != std::string::npos;) {
    const size_t begin = mark + 1;
    mark = source.find_first_of("xX", begin);
    const auto extent = parse_number<uint64_t>(source.substr(begin, mark - begin));
    if (!extent) {
      extents.clear();
      break;
    }
    extents.insert(extents.begin(), *extent);
  }
  if (type.dimension == TextureType::Dimension::Cube && extents.size() == 2)
    extents.insert(extents.begin(), kFaces);
  if (extents.size() != host::axes_of(type.dimension))
    refuse("{} needs {}:{}, not '{}'", binding.type->name, kind_of(source), size_form_of(type), source);
  return host::texture_shape_of(extents, type.dimension, format.empty() ? type.format : format);
}

Contents load_texture(const std::string& source, const Binding& binding, const TextureType& type,
                      const std::string& format, const Device& device, uint64_t seed) {
  const std::string kind = kind_of(source);
  if (kind == ".npy")
    return with_file(source, [&](auto& file) { return load_npy_texture(file, binding, format, device); });
  if (kind == ".png")
    return Contents::of(with_file(source, [&](auto& file) { return load_png(file, type, format, device); }));
  if (kind == ".json") {
    return Contents::of(with_json(
        source, [&](const auto& json) { return load_json_texture(json, binding, format, device); }));
  }
  if (kind == ".bin" && binding.kind != Binding::Kind::Handle) {
    const auto size_for = [&](uint64_t bytes) { return runtime::TextureLayout(row_of(bytes, format)).bytes; };
    const Buffer texels = with_file(source, [&](auto& file) { return load_bin(file, device, size_for); });
    return Contents::of({texels, row_of(texels.size(), format)});
  }
  if (kind != "zeros" && kind != "random") {
    refuse("expected a .png, .npy or .json file, zeros:{0}, random:{0}, same:TARGET or JSON, not '{1}'",
           size_form_of(type), source);
  }
  const TextureShape shape = shape_asked(source, binding, type, format);
  const uint64_t size = runtime::TextureLayout(shape).bytes;
  return Contents::of(
      {kind == "zeros" ? Buffer(device, size)
                       : make_random(size, texel_array_type(shape, type.dimension), binding, device, seed),
       shape});
}

Contents load_buffer(const std::string& source, const Binding& binding, const Device& device, uint64_t seed) {
  const Type& type = *binding.type;
  const std::string kind = kind_of(source);
  if (kind == ".npy") return with_file(source, [&](auto& file) { return load_npy(file, type, device); });
  if (kind == ".json")
    return {with_json(source, [&](const auto& json) { return load_json(json, type, device); })};
  if (kind == ".bin") {
    const auto size_for = [&](uint64_t bytes) { return host::size_for_bytes(type, bytes); };
    return {with_file(source, [&](auto& file) { return load_bin(file, device, size_for); })};
  }
  if (kind == ".png") refuse("'{}' is a picture, but {} is not a texture", source, type.name);
  if (kind == "zeros") return {Buffer(device, size_asked(source, type))};
  if (kind == "random") return {make_random(size_asked(source, type), type, binding, device, seed)};
  refuse("expected a .npy, .bin or .json file, zeros:N, random:N, same:TARGET or JSON, not '{}'", source);
}

}  // namespace

bool names_file(const std::string& source) {
  const std::string extension = extension_of(source);
  return extension == ".npy" || extension == ".bin" || extension == ".json" || extension == ".png";
}

std::string_view size_form_of(const TextureType& type) {
  switch (type.dimension) {
    case TextureType::Dimension::Buffer: return "N";
    case TextureType::Dimension::D1: return "W";
    case TextureType::Dimension::D1Array: return "WxLAYERS";
    case TextureType::Dimension::D2:
    case TextureType::Dimension::Cube: return "WxH";
    case TextureType::Dimension::D3: return "WxHxD";
    default: return "WxHxLAYERS";
  }
}

Contents load_source(const std::string& source, const Binding& binding, const std::string& format,
                     const Device& device, uint64_t seed) {
  if (binding.is_sampler()) return {load_sampler(source)};
  if (binding.texture && takes_texture(binding, format))
    return load_texture(source, binding, *binding.texture, format, device, seed);
  return load_buffer(source, binding, device, seed);
}

Sampler load_sampler(const std::string& source) {
  if (kind_of(source) != ".json")
    refuse(R"(expected a sampler such as {{"filter": "linear"}}, or a .json file, not '{}')", source);
  return with_json(source, host::sampler_from_json);
}

}  // namespace lanework::cli

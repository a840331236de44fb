#include "base/texel_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/fault.h"
#include "lanework/error.h"

namespace lanework {
namespace {

using enum TexelFormat::Encoding;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ONE_TO_FOUR(bits, suffix, encoding)                                          \
  {"r" #bits suffix, encoding, {bits}}, {"rg" #bits suffix, encoding, {bits, bits}}, \
      {"rgb" #bits suffix, encoding, {bits, bits, bits}}, {                          \
    "rgba" #bits suffix, encoding, { bits, bits, bits, bits }                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

constexpr TexelFormat kFormats[] = {
    ONE_TO_FOUR(8, "unorm", Unorm),
    ONE_TO_FOUR(8, "snorm", Snorm),
    ONE_TO_FOUR(8, "uint", Uint),
    ONE_TO_FOUR(8, "sint", Sint),
    ONE_TO_FOUR(8, "unorm-srgb", Srgb),
    ONE_TO_FOUR(16, "unorm", Unorm),
    ONE_TO_FOUR(16, "snorm", Snorm),
    ONE_TO_FOUR(16, "uint", Uint),
    ONE_TO_FOUR(16, "sint", Sint),
    ONE_TO_FOUR(16, "float", Float),
    ONE_TO_FOUR(32, "uint", Uint),
    ONE_TO_FOUR(32, "sint", Sint),
    ONE_TO_FOUR(32, "float", Float),
    {"bgra8unorm", Unorm, {8, 8, 8, 8}},
    {"bgra8unorm-srgb", Srgb, {8, 8, 8, 8}},
    {"rgb10a2unorm", Unorm, {10, 10, 10, 2}},
    {"rgb10a2uint", Uint, {10, 10, 10, 2}},
    {"rg11b10ufloat", Ufloat, {11, 11, 10}},
    {"rgb9e5ufloat", SharedExponent, {9, 9, 9}},
    {"depth16unorm", Unorm, {16}},
    {"depth24plus", Float, {32}},
    {"depth32float", Float, {32}},
    {"stencil8", Uint, {8}},
};
#undef ONE_TO_FOUR

template <typename Test>
const TexelFormat* find_first(Test test) {
  const auto* found = std::ranges::find_if(kFormats, test);
  return found == std::end(kFormats) ? nullptr : found;
}

}  // namespace

std::span<const TexelFormat> texel_formats() { return kFormats; }

const TexelFormat* find_texel_format(std::string_view name) {
  return find_first([&](const TexelFormat& format) { return format.name == name; });
}

const TexelFormat* find_texel_format(TexelFormat::Encoding encoding, uint32_t bits, uint32_t channels) {
  return find_first([&](const TexelFormat& format) {
    return format.encoding == encoding && format.bits[0] == bits && format.channels() == channels;
  });
}

const TexelFormat& texel_format(std::string_view name) {
  constexpr size_t kMostColumns = 60;
  if (const TexelFormat* found = find_texel_format(name)) return *found;
  Names known;
  for (const TexelFormat& format : kFormats) known.push_back(format.name);
  const std::string_view meant = nearest_name(name, known);
  const bool is_compressed = std::ranges::any_of(
      split("bc etc2 eac astc"), [&](std::string_view family) { return name.starts_with(family); });
  throw Error(Error::Kind::InvalidCall,
              fmt::format("'{}' is not a supported texel format; {}", printable(name, kMostColumns),
                          is_compressed   ? "compressed formats are not"
                          : meant.empty() ? "expected one such as 'rgba8unorm' or 'r32float'"
                                          : fmt::format("did you mean '{}'?", meant)));
}

const TexelFormat& plain_format(Scalar scalar, uint32_t channels) {
  return *find_texel_format(is_float(scalar) ? Float : is_signed(scalar) ? Sint : Uint, 32, channels);
}

}  // namespace lanework

#include "ir/constant.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/half.h"

namespace lanework::ir {
namespace {

constexpr uint32_t kPartsShown = 16;
constexpr size_t kLongestSpelling = 400;

std::string spell_scalar(Scalar scalar, Bits bits) {
  switch (scalar) {
    case Scalar::Bool: return bits ? "true" : "false";
    case Scalar::I32: return fmt::format("{}i", to_integer(scalar, bits));
    case Scalar::U32: return fmt::format("{}u", bits);
    case Scalar::F32: return fmt::format("{}f", static_cast<float>(to_double(scalar, bits)));
    case Scalar::F16: return fmt::format("{}h", half_to_float(bits));
    case Scalar::AbstractInt: return fmt::format("{}", to_integer(scalar, bits));
    case Scalar::AbstractFloat: break;
  }
  const std::string digits = fmt::format("{}", to_double(scalar, bits));
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

void spell(const Constant& constant, std::string& text) {
  const Type* type = constant.type();
  if (type->is_scalar()) {
    text += spell_scalar(type->scalar, constant.bits());
    return;
  }
  text += to_string(type) + "(";
  for (uint32_t i = 0; i < type->count && !constant.is_zero(); ++i) {
    if (i > 0) text += ", ";
    if (i == kPartsShown || text.size() > kLongestSpelling) {
      text += "...";
      break;
    }
    spell(constant.part(i), text);
  }
  text += ")";
}

}  // namespace

Bits bits_of(Scalar scalar, double number) {
  switch (scalar) {
    case Scalar::Bool: return number != 0;
    case Scalar::I32:
    case Scalar::U32: return static_cast<uint32_t>(static_cast<int64_t>(number));
    case Scalar::F32: return std::bit_cast<uint32_t>(static_cast<float>(number));
    case Scalar::F16: return to_half(number);
    case Scalar::AbstractInt: return static_cast<int64_t>(number);
    case Scalar::AbstractFloat: break;
  }
  return std::bit_cast<Bits>(number);
}

double to_double(Scalar scalar, Bits bits) {
  switch (scalar) {
    case Scalar::F32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case Scalar::F16: return half_to_float(bits);
    case Scalar::AbstractFloat: return std::bit_cast<double>(bits);
    default: return static_cast<double>(to_integer(scalar, bits));
  }
}

int64_t to_integer(Scalar scalar, Bits bits) {
  return scalar == Scalar::I32 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
}

Constant::Constant(const Type* type, std::vector<Constant> parts) : type_(type) {
  if (!std::ranges::all_of(parts, &Constant::is_zero)) {
    parts_ = std::make_shared<const std::vector<Constant>>(std::move(parts));
  }
}

Constant Constant::zero(const Type* type) { return {type, {}}; }

Constant Constant::part(uint32_t index) const { return parts_ ? (*parts_)[index] : zero(type_->part(index)); }

void Constant::store(std::byte* destination) const {
  static_assert(std::endian::native == std::endian::little);
  if (type_->is_scalar()) std::memcpy(destination, &bits_, type_->size);
  if (!parts_) return;
  for (uint32_t i = 0; i < type_->count; ++i) (*parts_)[i].store(destination + type_->offset_of(i));
}

std::string to_string(const Constant& constant) {
  std::string text;
  spell(constant, text);
  return text;
}

}  // namespace lanework::ir

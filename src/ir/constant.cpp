#include "ir/constant.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace lanework::ir {
namespace {

constexpr uint32_t kPartsShown = 16;
constexpr size_t kLongestSpelling = 400;

std::string spell_scalar(Scalar scalar, Bits bits) {
  std::string digits = digits_of(scalar, bits);
  switch (scalar) {
    case Scalar::Bool: return bits ? "true" : "false";
    case Scalar::I32: return digits + "i";
    case Scalar::U32: return digits + "u";
    case Scalar::F32: return digits + "f";
    case Scalar::F16: return digits + "h";
    case Scalar::AbstractInt: return digits;
    case Scalar::AbstractFloat:
      return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
    default: return fmt::format("{}({})", name_of(scalar), digits);
  }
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

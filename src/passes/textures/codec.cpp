#include "passes/textures/codec.h"

#include <cmath>

namespace lanework::passes {
namespace {

using namespace ir;
using Encoding = TexelFormat::Encoding;

constexpr uint32_t kAlpha = 3;

double largest_of(uint32_t bits) { return std::ldexp(1, static_cast<int>(bits)) - 1; }

/// Converts a field of a word without moving it. It stays in the mantissa of a float whose exponent gives its
/// lowest bit the value one, and the power of two that this adds, its **bias**, is subtracted.
Number convert_in_place(Number word, uint32_t shift, uint32_t bits) {
  if (shift + bits > 23) return convert_in_place(word >> 16, shift - 16, bits);
  const uint32_t exponent = 23 - shift;
  const Number biased = (word & (((1U << bits) - 1) << shift)) | ((127 + exponent) << 23);
  return biased.as(Scalar::F32) - (1U << exponent);
}

/// Returns the subtraction that `convert_in_place` ended with, if it made this number.
const Inst* unbiasing_of(Number x) {
  const Inst* last = Emitter::value(x)->made_by(Op::Sub);
  return last && last->operands[1]->is_constant() ? last : nullptr;
}

const Constant& srgb_table() {
  static const Constant& table = *[] {
    static TypeTable& types = *new TypeTable;
    std::vector<Constant> entries;
    for (int byte = 0; byte < 256; ++byte) {
      const double x = byte / 255.0;
      const double linear = x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4);
      entries.emplace_back(Scalar::F32, bits_of(Scalar::F32, linear));
    }
    return new Constant(types.array(scalar_type(Scalar::F32), 256), std::move(entries));
  }();
  return table;
}

Number to_srgb(Number x) {
  constexpr double kKnee = 0.0031308;
  return choose(x <= kKnee, x * 12.92, max(x, x.like(kKnee))(Op::Pow, {x.like(1 / 2.4)}) * 1.055 - 0.055);
}

Number to_whole(Number x, double largest) { return (x * largest)(Op::Round).to(Scalar::I32); }

/// Rounds to the nearest float that has five bits of exponent and no sign. A finite number stays finite.
Number to_ufloat(Number x, uint32_t bits) {
  const uint32_t mantissa = bits - 5;
  const uint32_t dropped = 23 - mantissa;
  const double infinity = 31U << mantissa;
  const double least_normal = 0x1p-14;
  const Number finite = clamp(x, 0, 65536 - (32768U >> mantissa));
  const Number word = abs(finite).as(Scalar::U32) - (112U << 23);
  const Number normal = (word + ((1U << (dropped - 1)) - 1) + (word >> dropped & 1)) >> dropped;
  const Number subnormal = to_whole(min(finite, x.like(least_normal)), (1U << mantissa) / least_normal);
  const Number rounded = choose(finite < least_normal, subnormal.as(Scalar::U32), normal);
  return choose(x != x, rounded.like(infinity + 1), choose(x == INFINITY, rounded.like(infinity), rounded));
}

}  // namespace

Numbers TexelEmitter::split(Value* value) {
  if (value->type->is_scalar()) return {(*this)(value)};
  Numbers parts;
  for (uint32_t i = 0; i < value->type->count; ++i) {
    parts.push_back((*this)(value->is_constant() ? builder_.module().constant(value->constant.part(i))
                                                 : builder_.extract(value, builder_.u32(i))));
  }
  return parts;
}

Value* TexelEmitter::join(const Numbers& parts, const Type* type) {
  if (!type) type = numbers_type(parts[0].scalar(), parts.size());
  if (type->is_scalar()) return value(parts[0]);
  Values values;
  for (uint32_t i = 0; i < type->count; ++i) values.push_back(value(parts[i]));
  return builder_.construct(type, std::move(values));
}

const Type* stored_type(const TexelFormat& format, TypeTable& types) {
  const uint32_t piece = std::min(format.alignment(), 4U);
  const Scalar scalar = format.bits[0] == 32 ? format.scalar()
                        : piece == 4         ? Scalar::U32
                        : piece == 2         ? Scalar::U16
                                             : Scalar::U8;
  const uint32_t count = format.bytes() / piece;
  return count == 3 ? types.array(scalar_type(scalar), 3) : numbers_type(scalar, count);
}

bool Codec::is_unorm(uint32_t channel) const {
  return format_.encoding == Encoding::Unorm || (format_.encoding == Encoding::Srgb && channel == kAlpha);
}

Numbers Codec::unpack(Value* stored) const {
  Numbers pieces = emit_.split(stored);
  if (format_.bits[0] == 32) return pieces;
  const uint32_t piece_bits = bits_in(pieces[0].scalar());
  for (Number& piece : pieces) piece = piece.to(Scalar::U32);
  const bool has_sign = format_.encoding == Encoding::Snorm || format_.encoding == Encoding::Sint;
  Numbers channels;
  for (uint32_t i = 0, first = 0; i < format_.channels(); first += format_.bits[i++]) {
    const Number word = pieces[first / piece_bits];
    const uint32_t shift = first % piece_bits;
    const uint32_t bits = format_.bits[i];
    if (is_unorm(i)) {
      channels.push_back(convert_in_place(word, shift, bits));
      continue;
    }
    const Number field = has_sign ? (word << (32 - shift - bits)).as(Scalar::I32) >> (32 - bits)
                                  : word >> shift & largest_of(bits);
    channels.push_back(unpack(field, i, word));
  }
  if (format_.is_bgra()) std::swap(channels[0], channels[2]);
  return channels;
}

Number Codec::unpack(Number field, uint32_t channel, Number word) const {
  const uint32_t bits = format_.bits[channel];
  switch (format_.encoding) {
    case Encoding::Uint:
    case Encoding::Sint: return field;
    case Encoding::Snorm: return max(field, field.like(-largest_of(bits - 1))).to(Scalar::F32);
    case Encoding::Float: return field.as(Scalar::F16).to(Scalar::F32);
    case Encoding::Ufloat: return (field << (15 - bits)).as(Scalar::F16).to(Scalar::F32);
    case Encoding::SharedExponent:
      return field.as(Scalar::I32).to(Scalar::F32) * (((word >> 27) + (127 - 24)) << 23).as(Scalar::F32);
    default: break;
  }
  Builder& builder = emit_.builder();
  return emit_(builder.extract(builder.module().constant(srgb_table()), Emitter::value(field)));
}

Number Codec::difference(Number a, Number b) const {
  const Inst* left = unbiasing_of(a);
  const Inst* right = unbiasing_of(b);
  if (!left || !right || left->operands[1]->bits() != right->operands[1]->bits()) return a - b;
  return emit_(left->operands[0]) - emit_(right->operands[0]);
}

/// `x / (2^bits - 1)`, correctly rounded without a division. The scaling is exact, and the last product only
/// corrects it, so fusing changes nothing.
Number Codec::over_largest(Number x, uint32_t bits) const {
  const double largest = largest_of(bits);
  if (bits < 8) return x / largest;
  const double scale = 1 / (largest + 1);
  const Inst* last = unbiasing_of(x);
  const Number scaled =
      last ? emit_(last->operands[0]) * scale - to_double(Scalar::F32, last->operands[1]->bits()) * scale
           : x * scale;
  return scaled + scaled * (1 / largest);
}

Numbers Codec::normalize(Numbers unpacked) const {
  for (uint32_t i = 0; i < unpacked.size(); ++i) {
    if (format_.encoding == Encoding::Snorm) unpacked[i] = over_largest(unpacked[i], format_.bits[i] - 1);
    if (is_unorm(i)) unpacked[i] = over_largest(unpacked[i], format_.bits[i]);
  }
  return unpacked;
}

Numbers Codec::complete(Numbers channels) const {
  while (channels.size() < 4) channels.push_back(channels[0].like(channels.size() == kAlpha ? 1 : 0));
  return channels;
}

Value* Codec::encode(Numbers channels) const {
  const Type* type = stored_type(format_, emit_.builder().module().types);
  if (format_.bits[0] == 32) return emit_.join(channels, type);
  if (format_.is_bgra()) std::swap(channels[0], channels[2]);
  const uint32_t piece_bits = bits_in(type->scalar);
  Numbers pieces;
  for (uint32_t i = 0, first = 0; i < format_.channels(); first += format_.bits[i++]) {
    const Number field = pack(channels[i], i);
    if (first % piece_bits == 0) {
      pieces.push_back(field);
    } else {
      pieces.back() = pieces.back() | field << first % piece_bits;
    }
  }
  for (Number& piece : pieces) piece = piece.to(type->scalar);
  return emit_.join(pieces, type);
}

/// Returns a u32 with no bits above the channel's. NaN becomes zero in a normalised format.
Number Codec::pack(Number x, uint32_t channel) const {
  const uint32_t bits = format_.bits[channel];
  const double largest = largest_of(bits);
  const double positive = largest_of(bits - 1);
  switch (format_.encoding) {
    case Encoding::Uint: return min(x, x.like(largest));
    case Encoding::Sint: return clamp(x, -positive - 1, positive).as(Scalar::U32) & largest;
    case Encoding::Snorm:
      return to_whole(choose(x != x, x.like(0), clamp(x, -1, 1)), positive).as(Scalar::U32) & largest;
    case Encoding::Float: return x.to(Scalar::F16).as(Scalar::U32);
    case Encoding::Ufloat: return to_ufloat(x, bits);
    default:
      x = clamp(x, 0, 1);
      if (format_.encoding == Encoding::Srgb && channel != kAlpha) x = to_srgb(x);
      // Adding 2^23 rounds to a whole number, and leaves that in the lowest bits.
      return (x * largest + 0x1p23).as(Scalar::U32) & largest;
  }
}

}  // namespace lanework::passes

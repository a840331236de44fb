#include "ir/expand.h"

#include <numbers>

#include "base/error.h"
#include "ir/formula.h"

namespace lanework::ir {
namespace {

using Numbers = std::vector<Number>;

template <typename Make>
Numbers generate(size_t count, Make make) {
  Numbers numbers;
  numbers.reserve(count);
  for (uint32_t i = 0; i < count; ++i) numbers.push_back(make(i));
  return numbers;
}

Number fold(Op op, const Numbers& numbers) {
  Number total = numbers[0];
  for (size_t i = 1; i < numbers.size(); ++i) total = total(op, {numbers[i]});
  return total;
}

// Bit fields. No shift here is by the full width or shifts out a set bit, so constant evaluation reports no
// overflow.

struct Field {
  Number offset;
  Number mask;  ///< One set bit for each bit of the field, starting at bit 0.
};

Field clamp_field(Scalar scalar, Number offset, Number count) {
  const uint32_t width = bits_in(scalar);
  const Number start = min(offset, offset.like(width));
  count = min(count, width - start);
  const Number ones = count.with_bits(unsigned_of(scalar), all_ones(scalar));
  return {start & (width - 1),
          choose(count == 0, ones.like(0), ones >> ((width - max(count, count.like(1))) & (width - 1)))};
}

Number extract_bits(Number value, Field field) {
  const Number bits = (value.as(field.mask.scalar()) >> field.offset) & field.mask;
  if (is_unsigned(value.scalar())) return bits;
  return choose(bits > field.mask >> 1, bits | ~field.mask, bits).as(value.scalar());
}

Number insert_bits(Number value, Number inserted, Field field) {
  const Number kept = value.as(field.mask.scalar()) & ~(field.mask << field.offset);
  return (kept | (inserted.as(field.mask.scalar()) & field.mask) << field.offset).as(value.scalar());
}

Number first_leading_bit(Number value) {
  const uint32_t last = bits_in(value.scalar()) - 1;
  const Number magnitude = is_signed(value.scalar()) ? value ^ (value >> last) : value;
  return (last - magnitude(Op::CountLeadingZeros).as(integer_of(last + 1, true))).as(value.scalar());
}

Number smoothstep(Number low, Number high, Number x) {
  const Number t = clamp((x - low) / (high - low), 0, 1);
  return t * t * (3 - 2 * t);
}

Number remainder(Number a, Number b) {
  return is_float(a.scalar()) ? sub_unfused(a, b * (a / b)(Op::Trunc)) : a(Op::Rem, {b});
}

Number component(Op op, Scalar result, const Numbers& x) {
  switch (op) {
    case Op::Gt: return x[0] > x[1];
    case Op::Ge: return x[0] >= x[1];
    case Op::Rem: return remainder(x[0], x[1]);
    case Op::Clamp: return min(max(x[0], x[1]), x[2]);
    case Op::Saturate: return clamp(x[0], 0, 1);
    case Op::Sign: return choose(x[0] > 0, x[0].like(1), choose(x[0] < 0, x[0].like(-1), x[0]));
    case Op::Fract: return sub_unfused(x[0], x[0](Op::Floor));
    case Op::Step: return (x[0] <= x[1]).to(result);
    case Op::Smoothstep: return smoothstep(x[0], x[1], x[2]);
    case Op::Mix: return x[0] * (1 - x[2]) + x[1] * x[2];
    case Op::Degrees: return x[0] * (180 / std::numbers::pi);
    case Op::Radians: return x[0] * (std::numbers::pi / 180);
    case Op::QuantizeToF16: return x[0].to(Scalar::F16).to(result);
    case Op::FirstLeadingBit: return first_leading_bit(x[0]);
    case Op::FirstTrailingBit: return choose(x[0] == 0, ~x[0], x[0](Op::CountTrailingZeros));
    case Op::ExtractBits: return extract_bits(x[0], clamp_field(result, x[1], x[2]));
    case Op::InsertBits: return insert_bits(x[0], x[1], clamp_field(result, x[2], x[3]));
    default:
      if (x.size() == 1) return x[0].apply(op, result);
      return x.size() == 2 ? x[0].apply(op, result, {x[1]}) : x[0].apply(op, result, {x[1], x[2]});
  }
}

// Geometry.

Number dot(const Numbers& a, const Numbers& b) {
  return fold(Op::Add, generate(a.size(), [&](size_t i) { return a[i] * b[i]; }));
}

Number length(const Numbers& v) { return v.size() == 1 ? abs(v[0]) : sqrt(dot(v, v)); }

Numbers refract(const Numbers& incident, const Numbers& normal, Number ratio) {
  const Number cosine = dot(normal, incident);
  const Number k = 1 - ratio * ratio * (1 - cosine * cosine);
  const Number reflects = k < 0;
  const Number zero = k.like(0);
  const Number along_normal = ratio * cosine + sqrt(choose(reflects, zero, k));
  return generate(normal.size(), [&](size_t i) {
    return choose(reflects, zero, ratio * incident[i] - along_normal * normal[i]);
  });
}

/// Multiplies two column-major matrices. `inner` is the dimension that they share.
Numbers multiply(const Numbers& left, const Numbers& right, size_t inner) {
  const size_t rows = left.size() / inner;
  return generate(rows * (right.size() / inner), [&](size_t i) {
    return fold(Op::Add, generate(inner, [&](size_t k) {
                  return left[k * rows + i % rows] * right[i / rows * inner + k];
                }));
  });
}

/// Uses cofactor expansion along the first column.
Number determinant(const Numbers& matrix, size_t n) {
  if (n == 1) return matrix[0];
  const auto cofactor = [&](size_t row) {
    const Numbers minor = generate((n - 1) * (n - 1), [&](size_t i) {
      const size_t minor_row = i % (n - 1);
      return matrix[(i / (n - 1) + 1) * n + minor_row + (minor_row >= row ? 1 : 0)];
    });
    return matrix[row] * determinant(minor, n - 1);
  };
  Number sum = cofactor(0);
  for (size_t row = 1; row < n; ++row) sum = row % 2 == 1 ? sum - cofactor(row) : sum + cofactor(row);
  return sum;
}

// Packing: the first field takes the lowest bits.

template <typename Encode>
Number pack(const Numbers& fields, Encode encode) {
  const auto width = static_cast<uint32_t>(32 / fields.size());
  return fold(Op::Or, generate(fields.size(), [&](uint32_t i) {
                return (encode(fields[i]).as(Scalar::U32) & ((1U << width) - 1)) << (i * width);
              }));
}

Number pack_normalized(const Numbers& fields, double low, double scale) {
  return pack(fields, [&](Number x) { return (0.5 + scale * clamp(x, low, 1))(Op::Floor).to(Scalar::I32); });
}

Numbers unpack(Number word, uint32_t count, Scalar kind) {
  const uint32_t width = 32 / count;
  return generate(count, [&](uint32_t i) {
    const Number field = ((word >> (i * width)) & ((1U << width) - 1)).as(kind);
    const double sign = 1U << (width - 1);
    return kind == Scalar::I32 ? (field ^ sign) - sign : field;
  });
}

Numbers unpack_normalized(Number word, uint32_t count, Scalar kind, double scale) {
  Numbers fields = unpack(word, count, kind);
  for (Number& field : fields) {
    field = field.to(Scalar::F32) / scale;
    if (kind == Scalar::I32) field = max(field, field.like(-1));
  }
  return fields;
}

Numbers bitcast(const Numbers& from, const Type* to) {
  if (to->scalars == from.size())
    return generate(from.size(), [&](size_t i) { return from[i].as(to->scalar); });
  if (to->scalars > from.size()) {
    const auto pieces = static_cast<uint32_t>(to->scalars / from.size());
    return generate(to->scalars, [&](uint32_t i) {
      const Number whole = from[i / pieces];
      return (whole.as(widened(unsigned_of(whole.scalar()))) >> (i % pieces * bits_in(to->scalar)))
          .as(to->scalar);
    });
  }
  const auto pieces = static_cast<uint32_t>(from.size() / to->scalars);
  return generate(to->scalars, [&](size_t i) {
    return fold(Op::Or, generate(pieces,
                                 [&](uint32_t k) {
                                   const Number piece =
                                       from[i * pieces + k].as(widened(unsigned_of(to->scalar)));
                                   return k == 0 ? piece : piece << (k * bits_in(from[0].scalar()));
                                 }))
        .as(to->scalar);
  });
}

Numbers packing(Op op, const Numbers& x) {
  switch (op) {
    case Op::Pack4x8Snorm: return {pack_normalized(x, -1, 127)};
    case Op::Pack4x8Unorm: return {pack_normalized(x, 0, 255)};
    case Op::Pack2x16Snorm: return {pack_normalized(x, -1, 32767)};
    case Op::Pack2x16Unorm: return {pack_normalized(x, 0, 65535)};
    case Op::Pack2x16Float: return {pack(x, [](Number field) { return field.to(Scalar::F16); })};
    case Op::Pack4xI8:
    case Op::Pack4xU8: return {pack(x, [](Number field) { return field; })};
    case Op::Pack4xI8Clamp: return {pack(x, [](Number field) { return clamp(field, -128, 127); })};
    case Op::Pack4xU8Clamp: return {pack(x, [](Number field) { return min(field, field.like(255)); })};
    case Op::Unpack4x8Snorm: return unpack_normalized(x[0], 4, Scalar::I32, 127);
    case Op::Unpack4x8Unorm: return unpack_normalized(x[0], 4, Scalar::U32, 255);
    case Op::Unpack2x16Snorm: return unpack_normalized(x[0], 2, Scalar::I32, 32767);
    case Op::Unpack2x16Unorm: return unpack_normalized(x[0], 2, Scalar::U32, 65535);
    case Op::Unpack2x16Float:
      return generate(2, [&](uint32_t i) { return (x[0] >> (16 * i)).as(Scalar::F16).to(Scalar::F32); });
    case Op::Unpack4xI8: return unpack(x[0], 4, Scalar::I32);
    case Op::Unpack4xU8: return unpack(x[0], 4, Scalar::U32);
    default: internal_error("an operation with no expansion");
  }
}

Numbers composite(Op op, const Type* result, const Type* first, const std::vector<Numbers>& operands) {
  const Numbers& a = operands[0];
  const Numbers& b = operands[operands.size() > 1 ? 1 : 0];
  const size_t n = a.size();
  switch (op) {
    case Op::Bitcast: return bitcast(a, result);
    case Op::All: return {fold(Op::And, a)};
    case Op::Any: return {fold(Op::Or, a)};
    case Op::Modf:
      return generate(
          2 * n, [&](size_t i) { return i < n ? sub_unfused(a[i], a[i](Op::Trunc)) : a[i - n](Op::Trunc); });
    case Op::Frexp:
      return generate(2 * n, [&](size_t i) {
        return i < n ? a[i](Op::FrexpFraction) : a[i - n].apply(Op::FrexpExponent, result->part(1)->scalar);
      });
    case Op::MatMul: return multiply(a, b, first->count);
    case Op::Transpose:
      return generate(n, [&](size_t i) { return a[i % first->count * first->rows() + i / first->count]; });
    case Op::Determinant: return {determinant(a, first->count)};
    case Op::Dot: return {dot(a, b)};
    case Op::Cross:
      return generate(
          3, [&](size_t i) { return a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]; });
    case Op::Length: return {length(a)};
    case Op::Distance: return {length(generate(n, [&](size_t i) { return a[i] - b[i]; }))};
    case Op::Normalize: return generate(n, [&, norm = length(a)](size_t i) { return a[i] / norm; });
    case Op::FaceForward:
      return generate(n,
                      [&, faces = dot(b, operands[2]) < 0](size_t i) { return choose(faces, a[i], -a[i]); });
    case Op::Reflect:
      return generate(n, [&, twice = 2 * dot(b, a)](size_t i) { return a[i] - twice * b[i]; });
    case Op::Refract: return refract(a, b, operands[2][0]);
    default: return packing(op, a);
  }
}

}  // namespace

std::vector<Term> expand(Arithmetic& arithmetic, Op op, const Type* result,
                         std::span<const Operand> operands) {
  std::vector<Numbers> inputs;
  for (const Operand& operand : operands) {
    inputs.push_back(
        generate(operand.terms.size(), [&](size_t i) { return Number(arithmetic, operand.terms[i]); }));
  }
  const auto one_component = [&](size_t i) {
    const Numbers scalars =
        generate(inputs.size(), [&](size_t k) { return inputs[k][inputs[k].size() == 1 ? 0 : i]; });
    return component(op, result->scalar, scalars);
  };
  const Numbers outputs = is(op, kComponentWise) && op != Op::Bitcast
                              ? generate(result->scalars, one_component)
                              : composite(op, result, operands[0].type, inputs);
  std::vector<Term> terms;
  terms.reserve(outputs.size());
  for (const Number output : outputs) terms.push_back(output.term());
  return terms;
}

}  // namespace lanework::ir

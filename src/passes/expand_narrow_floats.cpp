#include <cmath>

#include "passes/emitter.h"
#include "passes/narrow_floats.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// How many of an f32's fraction bits a narrow float lacks.
uint32_t bits_dropped(Scalar narrow) { return fraction_bits(Scalar::F32) - fraction_bits(narrow); }

/// The bias to add to an f32's bits so that truncating them rounds to nearest, ties to even.
Number rounding_increment(Scalar narrow, Number bits) {
  return ((bits >> bits_dropped(narrow)) & 1) + ((1 << (bits_dropped(narrow) - 1)) - 1);
}

}  // namespace

Number decode_float(Scalar narrow, Number bits) {
  if (narrow == Scalar::BF16) return (bits << bits_dropped(narrow)).as(Scalar::F32);
  // The arithmetic below avoids subnormal f32 values, which are slow on some processors and flushed to zero
  // on others.
  const Number magnitude = bits & 0x7F;
  const Number moved = magnitude << bits_dropped(narrow);
  const Number normal = moved + ((127 - exponent_bias(narrow)) << 23);
  const double least = to_double(narrow, 1);
  const Number subnormal = (magnitude.to(Scalar::F32) * least).as(Scalar::U32);
  const Number finite = choose(magnitude < (1 << fraction_bits(narrow)), subnormal, normal);
  const Number is_special = magnitude > static_cast<double>(largest_finite_bits(narrow));
  return (choose(is_special, moved | 0x7F800000, finite) | (bits & 0x80) << 24).as(Scalar::F32);
}

Number encode_float(Scalar narrow, Number x) {
  const auto nan = static_cast<double>(quiet_nan_bits(narrow));
  const Number bits = x.as(Scalar::U32);
  if (narrow == Scalar::BF16) {
    const Number rounded = bits + rounding_increment(narrow, bits);
    return choose(x != x, bits.like(nan * 0x10000), rounded) >>
           bits_dropped(narrow);  // NOLINT(misc-redundant-expression)
  }
  const Number size = min(abs(x), x.like(largest_float(narrow)));
  const Number rebiased = size.as(Scalar::U32) - ((127 - exponent_bias(narrow)) << 23);
  const Number normal = (rebiased + rounding_increment(narrow, rebiased)) >> bits_dropped(narrow);
  // After scaling so that the smallest subnormal is 1, rounding to an integer gives the subnormal's encoding.
  const Number subnormal = (size * (1 / to_double(narrow, 1)))(Op::Round).to(Scalar::I32).as(Scalar::U32);
  const Number magnitude = choose(size < std::ldexp(1, 1 - exponent_bias(narrow)), subnormal, normal);
  return choose(x != x, bits.like(nan), magnitude) | (bits >> 31) << 7;  // NOLINT(misc-redundant-expression)
}

void expand_narrow_floats(Module& module) {
  replace_all(module, [](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (inst.op != Op::Convert) return std::nullopt;
    Emitter emit(builder);
    const Number x = emit(inst.operands[0]);
    const Scalar to = inst.result()->scalar();
    if (contains(kSoftFloats, to)) return Emitter::value(encode_float(to, x).as(to));
    if (contains(kSoftFloats, x.scalar())) return Emitter::value(decode_float(x.scalar(), x.as(Scalar::U32)));
    return std::nullopt;
  });
}

}  // namespace lanework::passes

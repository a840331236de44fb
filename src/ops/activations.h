// Activation functions on tiles.
#pragma once

#include "lanework/ops.h"
#include "lanework/tile.h"

namespace lanework::ops {

template <typename Floats>
Floats times_sigmoid(const Floats& x, const Floats& of_what) {
  const Floats small = exp(-abs(of_what));
  return x * where(of_what < 0, small, 1) / (1 + small);
}

/// The normal distribution's tail is by formula 7.1.26 of Abramowitz and Stegun, to within 1e-7.
template <typename Floats>
Floats gelu(const Floats& x) {
  const Floats t = 1 / (1 + 0.2316419F * abs(x));
  const Floats series =
      t *
      (0.127414796F + t * (-0.142248368F + t * (0.7107068705F + t * (-0.7265760135F + t * 0.5307027145F))));
  const Floats tail = series * exp(-0.5F * x * x);
  return x * where(x < 0, tail, 1 - tail);
}

template <typename Floats>
Floats activate(const Floats& given, Activation activation) {
  // GELU and SiLU multiply x by a factor that tends to 0, which for -inf would give NaN.
  const Floats x = activation > Activation::Relu ? where(given < -3e38F, -3e38F, given) : given;
  switch (activation) {
    case Activation::Relu: return where(x < 0, 0, x);
    case Activation::Gelu: return gelu(x);
    case Activation::GeluTanh: return times_sigmoid<Floats>(x, x * (1.5957691216F + 0.0713548163F * x * x));
    case Activation::Silu: return times_sigmoid(x, x);
    default: return x;
  }
}

}  // namespace lanework::ops

// The bindings and the epilogue (bias and activation) that all the matmul shaders share.
// Parameters: the types A, B, C and Bias; HAS_BIAS; ACTIVATION; IS_DEEP, which turns on blocked summation.

// As in product.h.
struct Strides { first: u32, batch: u32, outer: u32, inner: u32 }
struct Sizes { a: Strides, b: Strides, c: Strides, m: u32, n: u32, k: u32, first_column: u32 }

@group(0) @binding(0) var<storage> a: array<A>;
@group(0) @binding(1) var<storage> b: array<B>;
@group(0) @binding(2) var<storage> bias: array<Bias>;
@group(0) @binding(3) var<storage, read_write> c: array<C>;
@group(0) @binding(4) var<uniform> sizes: Sizes;

fn start_of(matrices: Strides, batch: u32) -> u32 {
  return matrices.first + batch * matrices.batch;
}

// Blocked summation: one long chain of additions would lose its last terms to rounding, so with IS_DEEP the
// accumulators are flushed into `aside` every 8192 terms.
fn starts_stretch(term: u32) -> bool {
  return IS_DEEP && term % 8192 == 0;
}

fn with_aside(sum: f32, aside: f32) -> f32 {
  return select(sum, sum + aside, IS_DEEP);
}

fn times_sigmoid(x: f32, of_what: f32) -> f32 {
  let small = exp(-abs(of_what));
  return x * select(1.0, small, of_what < 0.0) / (1.0 + small);
}

// Computes the normal distribution's tail by formula 7.1.26 of Abramowitz and Stegun, to within 1e-7.
fn gelu(x: f32) -> f32 {
  let t = 1.0 / (1.0 + 0.2316419 * abs(x));
  let series = t * (0.127414796 + t * (-0.142248368 + t * (0.7107068705 + t * (-0.7265760135 + t * 0.5307027145))));
  let tail = series * exp(-0.5 * x * x);
  return x * select(1.0 - tail, tail, x < 0.0);
}

fn finish(sum: f32, column: u32) -> C {
  var x = sum;
  if HAS_BIAS { x += f32(bias[sizes.first_column + column]); }
  // Clamp -inf: GELU and SiLU multiply x by a factor that tends to 0, which would give NaN.
  if ACTIVATION > 1 { x = select(x, -3e38, x < -3e38); }
  switch ACTIVATION {
    case 1u: { return C(select(x, 0.0, x < 0.0)); }
    case 2u: { return C(gelu(x)); }
    case 3u: { return C(times_sigmoid(x, x * (1.5957691216 + 0.0713548163 * x * x))); }
    case 4u: { return C(times_sigmoid(x, x)); }
    default: { return C(x); }
  }
}

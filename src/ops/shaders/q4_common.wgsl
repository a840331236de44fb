// Code shared by the Q4_0 matmul shaders.
// Parameters: the type Y; TOKENS per workgroup; MATRICES, which is 2 for SwiGLU and otherwise 1; IS_INT8;
// HEADROOM, by which the activations are divided to avoid overflow and which `put` multiplies back.

struct Sizes { n: u32, blocks: u32, tokens: u32, first_token: u32 }

const GROUP_ROWS = 16u;

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage, read_write> y: array<Y>;
@group(0) @binding(2) var<storage> gate_scales: array<f16>;
@group(0) @binding(3) var<storage> up_scales: array<f16>;

// Returns a workgroup's t-th token. Past the end it repeats the last token, and `put` drops those results.
fn token_of(group: u32, t: u32) -> u32 {
  return select(min(group * TOKENS + t, sizes.tokens - 1), group, TOKENS == 1);
}

fn put(token: u32, row: u32, gate: f32, up: f32) {
  if token >= sizes.tokens || row >= sizes.n { return; }
  var result = gate * f32(HEADROOM);
  if MATRICES == 2 {
    let x = select(result, -3e38, result < -3e38);  // SiLU of -inf would be NaN.
    let small = exp(-abs(x));
    let opened = select(x * select(1.0, small, x < 0.0) / (1.0 + small), gate, x > 3e38);
    result = opened * up * select(f32(HEADROOM), f32(HEADROOM * HEADROOM), x > 3e38);
  }
  y[(sizes.first_token + token) * sizes.n + row] = Y(result);
}

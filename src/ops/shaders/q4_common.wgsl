// What the Q4_0 products share.
// Given: the type Y; TOKENS, that a workgroup takes together; MATRICES, which is 2 for SwiGLU; IS_INT8; the
// HEADROOM by which the activations are divided until `put`.

struct Sizes { n: u32, blocks: u32, tokens: u32, first_token: u32 }

const GROUP_ROWS = 16u;

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage, read_write> y: array<Y>;
@group(0) @binding(2) var<storage> gate_scales: array<f16>;
@group(0) @binding(3) var<storage> up_scales: array<f16>;

// A workgroup's last tokens may be repeats, whose results are dropped.
fn token_of(group: u32, t: u32) -> u32 {
  return select(min(group * TOKENS + t, sizes.tokens - 1), group, TOKENS == 1);
}

fn put(token: u32, row: u32, gate: f32, up: f32) {
  if token >= sizes.tokens || row >= sizes.n { return; }
  var result = gate * f32(HEADROOM);
  if MATRICES == 2 {
    let x = select(result, -3e38, result < -3e38);  // With -inf it would be NaN.
    let small = exp(-abs(x));
    let opened = select(x * select(1.0, small, x < 0.0) / (1.0 + small), gate, x > 3e38);
    result = opened * up * select(f32(HEADROOM), f32(HEADROOM * HEADROOM), x > 3e38);
  }
  y[(sizes.first_token + token) * sizes.n + row] = Y(result);
}

// The CPU kernel. Each invocation handles one row, so weights are SIMD vectors and activations are uniform.

@group(0) @binding(4) var<storage> gate_nibbles: array<u32>;
@group(0) @binding(5) var<storage> up_nibbles: array<u32>;
@group(0) @binding(6) var<storage> x: array<vec4u>;  // From q4_prepare.wgsl.

fn word_at(matrix: u32, index: u32) -> u32 {
  if matrix == 0 { return gate_nibbles[index]; }
  return up_nibbles[index];
}

fn scale_at(matrix: u32, index: u32) -> f32 {
  if matrix == 0 { return f32(gate_scales[index]); }
  return f32(up_scales[index]);
}

alias PerToken = array<f32, TOKENS>;

fn exact_block(matrix: u32, first_word: u32, starts: array<u32, TOKENS>) -> PerToken {
  // With a single token, use two accumulators to hide the latency of the additions.
  const CHAINS = select(1u, 2u, TOKENS == 1);
  var sums: array<PerToken, CHAINS>;
  for (var w = 0u; w < 4; w++) {
    let nibbles = bitcast<i32>(word_at(matrix, first_word + w * GROUP_ROWS) ^ 0x88888888);
    for (var half = 0u; half < 2; half++) {
      let weights = vec4f((vec4(nibbles) << (vec4(28u, 20, 12, 4) - 4 * half)) >> vec4(28));
      for (var t = 0u; t < TOKENS; t++) {
        let terms = weights * bitcast<vec4f>(x[starts[t] * 8 + half * 4 + w]);
        sums[half % CHAINS][t] = sums[half % CHAINS][t] + terms.x + terms.y + terms.z + terms.w;
      }
    }
  }
  if CHAINS == 2 { sums[0][0] += sums[CHAINS - 1][0]; }
  return sums[0];
}

fn int8_block(matrix: u32, first_word: u32, starts: array<u32, TOKENS>) -> PerToken {
  var sums: array<i32, TOKENS>;
  for (var w = 0u; w < 4; w++) {
    let nibbles = word_at(matrix, first_word + w * GROUP_ROWS);
    for (var t = 0u; t < TOKENS; t++) {
      sums[t] += dot4I8Packed(nibbles & 0x0F0F0F0F, x[starts[t] * 3][w]);
      sums[t] += dot4I8Packed((nibbles >> 4) & 0x0F0F0F0F, x[starts[t] * 3 + 1][w]);
    }
  }
  var scaled: PerToken;
  for (var t = 0u; t < TOKENS; t++) {
    scaled[t] = f32(sums[t] + bitcast<i32>(x[starts[t] * 3 + 2].y)) * bitcast<f32>(x[starts[t] * 3 + 2].x);
  }
  return scaled;
}

@compute @workgroup_size(GROUP_ROWS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  // Tokens vary along x, so that a row group's weights stay in the cache for all of them.
  let row_group = select(group.y, group.x, TOKENS == 1);
  let token_group = select(group.x, 0u, TOKENS == 1);
  var firsts: array<u32, TOKENS>;
  for (var t = 0u; t < TOKENS; t++) { firsts[t] = token_of(token_group, t) * sizes.blocks; }

  var sums: array<PerToken, MATRICES>;
  for (var block = 0u; block < sizes.blocks; block++) {
    let place = (row_group * sizes.blocks + block) * GROUP_ROWS;
    var starts: array<u32, TOKENS>;
    for (var t = 0u; t < TOKENS; t++) { starts[t] = firsts[t] + block; }
    for (var matrix = 0u; matrix < MATRICES; matrix++) {
      var products: PerToken;
      if IS_INT8 {
        products = int8_block(matrix, place * 4 + lane, starts);
      } else {
        products = exact_block(matrix, place * 4 + lane, starts);
      }
      let scale = scale_at(matrix, place + lane);
      for (var t = 0u; t < TOKENS; t++) { sums[matrix][t] += scale * products[t]; }
    }
  }
  for (var t = 0u; t < TOKENS; t++) {
    put(token_group * TOKENS + t, row_group * GROUP_ROWS + lane, sums[0][t], sums[MATRICES - 1][t]);
  }
}

// The GPU kernel. A workgroup handles one row group, and splits k into SLICES. An invocation loads a block in
// one access. Adjacent invocations load the same block of adjacent rows, so they read the same activations.
// Further parameters: the type X; STAGED, the number of blocks of x held in workgroup memory at a time.

const THREADS = GROUP_ROWS * SLICES;

@group(0) @binding(4) var<storage> gate_nibbles: array<vec4u>;
@group(0) @binding(5) var<storage> up_nibbles: array<vec4u>;
@group(0) @binding(6) var<storage> x: array<vec4<X>>;

var<workgroup> activations: array<array<vec4f, select(8 * STAGED, 1, IS_INT8)>, TOKENS>;
var<workgroup> levels: array<array<vec2u, select(1, 4 * STAGED, IS_INT8)>, TOKENS>;
var<workgroup> level_scales: array<array<f32, STAGED>, TOKENS>;
var<workgroup> partial: array<array<array<f32, THREADS>, TOKENS>, MATRICES>;

var<private> sums: array<array<f32, TOKENS>, MATRICES>;

struct Block { nibbles: array<vec4u, MATRICES>, scales: array<f16, MATRICES> }

fn block_at(index: u32) -> Block {
  var block: Block;
  block.nibbles[0] = gate_nibbles[index];
  block.scales[0] = gate_scales[index];
  if MATRICES == 2 {
    block.nibbles[MATRICES - 1] = up_nibbles[index];
    block.scales[MATRICES - 1] = up_scales[index];
  }
  return block;
}

// Decodes the low or the high nibbles of a word's four bytes. Integer-to-float conversion is slow, so each
// nibble is masked in place within its 16-bit half, and ORed with the exponent that makes its lowest bit
// worth 1.
fn weights_of(word: u32, are_high: u32) -> vec4f {
  let shifts = vec4(0u, 8, 0, 8) + 4 * are_high;
  // first_token is always 0 here. Adding it makes the exponent non-constant, so that the AND and the OR
  // compile to one instruction.
  let exponents = ((150 - shifts) << vec4(23)) + sizes.first_token;
  let halves = vec4(word, word, word >> 16, word >> 16);
  return bitcast<vec4f>((halves & (vec4(15u) << shifts)) | exponents) - vec4f((vec4(1u) << (23 - shifts)) + 8);
}

fn stage_exact(token_group: u32, first: u32, lane: u32) {
  for (var done = 0u; done < 8 * STAGED; done += THREADS) {
    let four = min(first * 8 + done + lane, sizes.blocks * 8 - 1);
    for (var t = 0u; t < TOKENS; t++) {
      activations[t][done + lane] = vec4f(x[token_of(token_group, t) * sizes.blocks * 8 + four]) / f32(HEADROOM);
    }
  }
}

fn add_exact(weights: Block, staged: u32) {
  var products: array<array<f32, TOKENS>, MATRICES>;
  var words: array<array<u32, 4>, MATRICES>;
  for (var matrix = 0u; matrix < MATRICES; matrix++) {
    let all = weights.nibbles[matrix];
    words[matrix] = array(all.x, all.y, all.z, all.w);
  }
  for (var i = 0u; i < 8; i++) {
    for (var t = 0u; t < TOKENS; t++) {
      let four = activations[t][staged * 8 + i];
      for (var matrix = 0u; matrix < MATRICES; matrix++) {
        let terms = weights_of(words[matrix][i % 4], i / 4) * four;
        products[matrix][t] = products[matrix][t] + terms.x + terms.y + terms.z + terms.w;
      }
    }
  }
  for (var matrix = 0u; matrix < MATRICES; matrix++) {
    for (var t = 0u; t < TOKENS; t++) { sums[matrix][t] += f32(weights.scales[matrix]) * products[matrix][t]; }
  }
}

// Quantises activations to 8 bits. A quad handles one block, and each of its invocations the eight
// activations that one word of weights multiplies.
fn stage_int8(token_group: u32, first: u32, lane: u32) {
  for (var done = 0u; done < 4 * STAGED; done += THREADS) {
    let item = done + lane;
    let block = min(first + item / 4, sizes.blocks - 1);
    for (var t = 0u; t < TOKENS; t++) {
      let start = (token_of(token_group, t) * sizes.blocks + block) * 8 + item % 4;
      let low = vec4f(x[start]);
      let high = vec4f(x[start + 4]);
      let magnitudes = max(abs(low), abs(high));
      var most = max(max(magnitudes.x, magnitudes.y), max(magnitudes.z, max(magnitudes.w, 0x1p-110)));
      var poison = dot(low, vec4f()) + dot(high, vec4f());  // NaN if any is not finite.
      most = max(most, quadSwapX(most));
      most = max(most, quadSwapY(most));
      poison += quadSwapX(poison);
      poison += quadSwapY(poison);
      let inverse = 127.0 / most;
      levels[t][item] = vec2(pack4xI8(vec4i(round(low * inverse))), pack4xI8(vec4i(round(high * inverse))));
      if item % 4 == 0 { level_scales[t][item / 4] = most * (1.0 / (127.0 * 16.0 * f32(HEADROOM))) + poison; }
    }
  }
}

// A nibble in the high half of a byte, with its top bit flipped, is an i8 equal to 16 times its weight.
fn add_int8(weights: Block, staged: u32) {
  for (var matrix = 0u; matrix < MATRICES; matrix++) {
    for (var t = 0u; t < TOKENS; t++) {
      var product = 0;
      for (var w = 0u; w < 4; w++) {
        let word = weights.nibbles[matrix][w] ^ 0x88888888;
        let both = levels[t][staged * 4 + w];
        product += dot4I8Packed((word << 4) & 0xF0F0F0F0, both.x) + dot4I8Packed(word & 0xF0F0F0F0, both.y);
      }
      sums[matrix][t] += f32(weights.scales[matrix]) * (level_scales[t][staged] * f32(product));
    }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  // Tokens vary along x, so that a row group's weights stay in the cache for all of them.
  let row_group = group.y;
  let token_group = select(group.x, 0u, TOKENS == 1);
  let slice = lane / GROUP_ROWS;
  let start = row_group * sizes.blocks * GROUP_ROWS + lane % GROUP_ROWS;

  // The next block is read while this one is multiplied.
  var next = block_at(start + min(slice, sizes.blocks - 1) * GROUP_ROWS);
  for (var first = 0u; first < sizes.blocks; first += SLICES) {
    let weights = next;
    let block = first + slice;
    next = block_at(start + min(block + SLICES, sizes.blocks - 1) * GROUP_ROWS);
    if first % STAGED == 0 {
      workgroupBarrier();
      if IS_INT8 { stage_int8(token_group, first, lane); } else { stage_exact(token_group, first, lane); }
      workgroupBarrier();
    }
    if block < sizes.blocks {
      if IS_INT8 { add_int8(weights, block % STAGED); } else { add_exact(weights, block % STAGED); }
    }
  }

  for (var matrix = 0u; matrix < MATRICES; matrix++) {
    for (var t = 0u; t < TOKENS; t++) { partial[matrix][t][lane] = sums[matrix][t]; }
  }
  workgroupBarrier();
  if slice >= TOKENS { return; }
  var totals: array<f32, MATRICES>;
  for (var matrix = 0u; matrix < MATRICES; matrix++) {
    for (var s = 0u; s < SLICES; s++) { totals[matrix] += partial[matrix][slice][s * GROUP_ROWS + lane % GROUP_ROWS]; }
  }
  put(token_group * TOKENS + slice, row_group * GROUP_ROWS + lane % GROUP_ROWS, totals[0], totals[MATRICES - 1]);
}

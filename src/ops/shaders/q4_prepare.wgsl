// Prepares the activations for q4_cpu.wgsl, one block per workgroup. A block is 32 f32 values, or with
// IS_INT8, 12 words: 8 of packed i8 values, their scale, their sum times -8, and padding.
// Parameters: the type X; IS_INT8; HEADROOM, by which the activations are divided.

struct Sizes { first: u32 }

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage> x: array<X>;
@group(0) @binding(2) var<storage, read_write> prepared: array<u32>;

var<workgroup> magnitudes: array<f32, 8>;
var<workgroup> poisons: array<f32, 8>;
var<workgroup> totals: array<i32, 8>;

@compute @workgroup_size(8)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let start = sizes.first + group.x * 32 + lane * 4;
  let four = vec4f(vec4(x[start], x[start + 1], x[start + 2], x[start + 3]));
  if !IS_INT8 {
    for (var i = 0u; i < 4; i++) { prepared[group.x * 32 + lane * 4 + i] = bitcast<u32>(four[i] / f32(HEADROOM)); }
    return;
  }
  magnitudes[lane] = max(max(abs(four.x), abs(four.y)), max(abs(four.z), abs(four.w)));
  poisons[lane] = dot(four, vec4f());
  workgroupBarrier();
  var most = 0x1p-110;
  var poison = 0.0;  // NaN if any is not finite.
  for (var i = 0u; i < 8; i++) {
    most = max(most, magnitudes[i]);
    poison += poisons[i];
  }
  let levels = vec4i(round(four * (127.0 / most)));
  prepared[group.x * 12 + lane] = pack4xI8(levels);
  totals[lane] = levels.x + levels.y + levels.z + levels.w;
  workgroupBarrier();
  if lane != 0 { return; }
  var total = 0;
  for (var i = 0u; i < 8; i++) { total += totals[i]; }
  prepared[group.x * 12 + 8] = bitcast<u32>(most / (127.0 * f32(HEADROOM)) + poison);
  prepared[group.x * 12 + 9] = bitcast<u32>(-8 * total);
}

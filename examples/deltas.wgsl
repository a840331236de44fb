// Delta-encodes the first channel of interleaved samples, in blocks of 64.
// It has a race and a needless gather, on purpose: docs/guide.md removes both.
// lanework: --workgroups 1 --bind channels=2 --bind deltas=zeros:4
// lanework: --bind samples=[10, 0, 13, 0, 19, 0, 18, 0]

@group(0) @binding(0) var<storage> samples: array<i32>;
@group(0) @binding(1) var<storage, read_write> deltas: array<i32>;
@group(0) @binding(2) var<uniform> channels: u32;

var<workgroup> block: array<i32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
  let inside = id.x < arrayLength(&deltas);
  if inside { block[i] = samples[id.x * channels]; }
  var before = 0;
  if inside && i > 0 { before = block[i - 1]; }
  if inside { deltas[id.x] = block[i] - before; }
}

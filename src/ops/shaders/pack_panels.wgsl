// Copies matrices into panels of f32, [batch][panel][k][WIDTH], with zeros past their edge.
// Given: the type Source; WIDTH; DEPTH, how far along k a workgroup goes; whether the source IS_DENSE_ACROSS a
// panel or IS_DENSE_ALONG it.

struct Sizes { first: u32, batch: u32, outer: u32, inner: u32, count: u32, k: u32 }

@group(0) @binding(0) var<storage> source: array<Source>;
@group(0) @binding(1) var<storage, read_write> panels: array<f32>;
@group(0) @binding(2) var<uniform> sizes: Sizes;

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) lane: u32) {
  let outer = group.x * WIDTH + lane;
  let start = sizes.first + group.z * sizes.batch + outer * select(sizes.outer, 1u, IS_DENSE_ACROSS);
  let panel = (group.z * groups.x + group.x) * sizes.k * WIDTH;
  for (var i = 0u; i < DEPTH; i++) {
    let k = group.y * DEPTH + i;
    if k < sizes.k {
      var value = 0.0;
      if outer < sizes.count { value = f32(source[start + k * select(sizes.inner, 1u, IS_DENSE_ALONG)]); }
      panels[panel + k * WIDTH + lane] = value;
    }
  }
}

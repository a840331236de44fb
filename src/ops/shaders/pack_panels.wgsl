// Packs matrices into f32 panels, laid out as [batch][panel][k][WIDTH] and padded with zeros.
// Parameters: the type Source; WIDTH; DEPTH, the extent along k that one workgroup packs; IS_DENSE_ACROSS and
// IS_DENSE_ALONG, true if the source is contiguous across a panel or along k.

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

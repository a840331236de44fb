// Counts the points in each cell of a grid over [-1, 1)², with atomics on the buffer itself.
// lanework: --workgroups 16 --bind params={"count": 1000, "side": 8}
// lanework: --bind points=random:1000 --bind cells=zeros:64

struct Params {
  count: u32,
  side: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> points: array<vec2f>;
@group(0) @binding(2) var<storage, read_write> cells: array<atomic<u32>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let i = gid.y * groups.x * 64u + gid.x;
  if (i >= params.count) {
    return;
  }
  let scaled = (points[i] * 0.5 + 0.5) * f32(params.side);
  let cell = min(vec2u(scaled), vec2u(params.side - 1u));
  atomicAdd(&cells[cell.y * params.side + cell.x], 1u);
}

// result = a * x + y, an element an invocation.
// lanework: --workgroups 4 --bind params={"n": 1000, "a": 1.5}
// lanework: --bind x=random:1000 --bind y=random:1000 --bind result=zeros:1000

struct Params {
  n: u32,
  a: f32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read> y: array<f32>;
@group(0) @binding(3) var<storage, read_write> result: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(num_workgroups) groups: vec3u) {
  // An axis holds only 65535 workgroups, so long arrays are dispatched in rows.
  let i = gid.y * groups.x * 256u + gid.x;
  if (i >= params.n) {
    return;
  }
  result[i] = params.a * x[i] + y[i];
}

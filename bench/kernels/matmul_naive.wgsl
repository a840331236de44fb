// c = a * b, an element an invocation, straight from the buffers.
// lanework: --workgroups 4,3 --bind params={"m": 20, "n": 30, "k": 40}
// lanework: --bind a=random:800 --bind b=random:1200 --bind c=zeros:600

struct Params {
  m: u32,
  n: u32,
  k: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let row = gid.y;
  let column = gid.x;
  if (row >= params.m || column >= params.n) {
    return;
  }
  var sum = 0.0;
  for (var i = 0u; i < params.k; i++) {
    sum += a[row * params.k + i] * b[i * params.n + column];
  }
  c[row * params.n + column] = sum;
}

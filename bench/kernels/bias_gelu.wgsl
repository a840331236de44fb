// Adds a bias to each row and applies GELU, four elements an invocation.
// lanework: --workgroups 2 --bind params={"vectors": 480, "row_vectors": 24}
// lanework: --bind x=random:480 --bind bias=random:24 --bind result=zeros:480

struct Params {
  vectors: u32,
  row_vectors: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> x: array<vec4f>;
@group(0) @binding(2) var<storage, read> bias: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> result: array<vec4f>;

const SQRT_2_OVER_PI = 0.7978845608;

fn gelu(v: vec4f) -> vec4f {
  return 0.5 * v * (1.0 + tanh(SQRT_2_OVER_PI * (v + 0.044715 * v * v * v)));
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let i = gid.y * groups.x * 256u + gid.x;
  if (i < params.vectors) {
    result[i] = gelu(x[i] + bias[i % params.row_vectors]);
  }
}

// One explicit step of the heat equation: a five-point stencil with clamped borders.
// lanework: --workgroups 3,2 --bind params={"width": 40, "height": 30, "rate": 0.2}
// lanework: --bind before=random:1200 --bind after=zeros:1200

struct Params {
  width: i32,
  height: i32,
  rate: f32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> before: array<f32>;
@group(0) @binding(2) var<storage, read_write> after: array<f32>;

fn at(x: i32, y: i32) -> f32 {
  return before[clamp(y, 0, params.height - 1) * params.width + clamp(x, 0, params.width - 1)];
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let x = i32(gid.x);
  let y = i32(gid.y);
  if (x >= params.width || y >= params.height) {
    return;
  }
  let centre = at(x, y);
  let laplacian = at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1) - 4.0 * centre;
  after[y * params.width + x] = centre + params.rate * laplacian;
}

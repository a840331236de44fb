// How many steps each pixel's point takes to leave the circle of radius 2.
// lanework: --workgroups 5,4 --bind steps=zeros:1200
// lanework: --bind params={"corner": [-2.25, -1.125], "pixel": 0.075, "limit": 256, "width": 40, "height": 30}

struct Params {
  corner: vec2f,
  pixel: f32,
  limit: u32,
  width: u32,
  height: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> steps: array<u32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  if (gid.x >= params.width || gid.y >= params.height) {
    return;
  }
  let c = params.corner + vec2f(gid.xy) * params.pixel;
  var z = vec2f(0.0);
  var count = 0u;
  while (count < params.limit) {
    if (dot(z, z) > 4.0) {
      break;
    }
    z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    count++;
  }
  steps[gid.y * params.width + gid.x] = count;
}

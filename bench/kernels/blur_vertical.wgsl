// The vertical pass of a separable box blur, with a workgroup down each column. Borders are clamped.
// lanework: --workgroups 20,2 --bind params={"width": 20, "height": 100, "radius": 4}
// lanework: --bind image=random:2000 --bind blurred=zeros:2000

struct Params {
  width: i32,
  height: i32,
  radius: i32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> image: array<f32>;
@group(0) @binding(2) var<storage, read_write> blurred: array<f32>;

@compute @workgroup_size(1, 64)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let pixel = vec2i(gid.xy);
  if (pixel.x >= params.width || pixel.y >= params.height) {
    return;
  }
  var sum = 0.0;
  for (var dy = -params.radius; dy <= params.radius; dy++) {
    let y = clamp(pixel.y + dy, 0, params.height - 1);
    sum += image[y * params.width + pixel.x];
  }
  blurred[pixel.y * params.width + pixel.x] = sum / f32(2 * params.radius + 1);
}

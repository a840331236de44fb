// Rotates and scales a picture, with a bilinear filter. The source repeats.
// lanework: --workgroups 3,2 --bind params={"step_x": [0.02, 0.01], "step_y": [-0.01, 0.02]}
// lanework: --bind image=random:40x30 --format image=rgba8unorm --bind warped=zeros:41x30
// lanework: --bind bilinear={"filter": "linear", "addressMode": "repeat"}

struct Params {
  step_x: vec2f,
  step_y: vec2f,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var image: texture_2d<f32>;
@group(0) @binding(2) var warped: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(3) var bilinear: sampler;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  if (any(gid.xy >= textureDimensions(warped))) {
    return;
  }
  let uv = f32(gid.x) * params.step_x + f32(gid.y) * params.step_y;
  textureStore(warped, gid.xy, textureSampleLevel(image, bilinear, uv, 0.0));
}

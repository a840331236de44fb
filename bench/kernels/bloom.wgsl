// One step down a bloom's pyramid: five bilinear samples of an HDR picture for each pixel of half its size.
// lanework: --workgroups 3,2 --bind image=random:42x30 --format image=rgba16float
// lanework: --bind smaller=zeros:21x15 --bind bilinear={"filter": "linear"}

@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var smaller: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var bilinear: sampler;

fn tap(uv: vec2f) -> vec3f {
  return textureSampleLevel(image, bilinear, uv, 0.0).rgb;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let size = textureDimensions(smaller);
  if (any(gid.xy >= size)) {
    return;
  }
  let uv = (vec2f(gid.xy) + 0.5) / vec2f(size);
  let texel = 1.0 / vec2f(textureDimensions(image));
  let corners = tap(uv - texel) + tap(uv + texel) + tap(uv + vec2f(texel.x, -texel.y)) + tap(uv + vec2f(-texel.x, texel.y));
  textureStore(smaller, gid.xy, vec4f(tap(uv) * 0.5 + corners * 0.125, 1.0));
}

// An unsharp mask over 3 by 3 texels of an 8-bit picture. Borders are clamped.
// lanework: --workgroups 3,2 --bind image=random:41x30 --format image=rgba8unorm --bind sharp=zeros:41x30

@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var sharp: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let size = vec2i(textureDimensions(image));
  let pixel = vec2i(gid.xy);
  if (any(pixel >= size)) {
    return;
  }
  var sum = vec3f();
  for (var dy = -1; dy <= 1; dy++) {
    for (var dx = -1; dx <= 1; dx++) {
      sum += textureLoad(image, clamp(pixel + vec2i(dx, dy), vec2i(), size - 1), 0).rgb;
    }
  }
  let centre = textureLoad(image, pixel, 0);
  textureStore(sharp, pixel, vec4f(centre.rgb + 0.5 * (centre.rgb - sum / 9.0), centre.a));
}

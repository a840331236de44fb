// Twists a picture about its centre, and scales it to the size of the result.
// lanework: --workgroups 8,8 --bind picture=random:64x64 --bind result=zeros:384x256
// lanework: --bind bilinear={"filter": "linear", "addressMode": "mirror-repeat"}

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var result: texture_storage_2d<rgba8unorm, write>;

override twist: f32 = 3;  // At the centre, in radians.

@compute @workgroup_size(8, 8)
fn swirl(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let size = textureDimensions(result);
  for (var y = id.y; y < size.y; y += 8 * groups.y) {
    for (var x = id.x; x < size.x; x += 8 * groups.x) {
      let at = vec2f(vec2(x, y)) + 0.5 - vec2f(size) / 2;
      let angle = twist * exp(-8 * dot(at, at) / f32(size.y * size.y));
      let turned = mat2x2(cos(angle), sin(angle), -sin(angle), cos(angle)) * at;
      textureStore(result, vec2(x, y), textureSampleLevel(picture, bilinear, turned / vec2f(size) + 0.5, 0));
    }
  }
}

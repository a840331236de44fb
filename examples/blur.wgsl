// A Gaussian blur of an RGBA image with 8 bits a channel, one pixel to a u32. The edges repeat outwards. Dispatch
// ceil(width / 16), ceil(height / 16) workgroups.
//
// lanework: --workgroups 40,30 --bind params={"width": 640, "height": 480, "sigma": 1.5}
// lanework: --bind image=random:307200 --bind blurred=zeros:307200

struct Params { width: i32, height: i32, sigma: f32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> image: array<u32>;
@group(0) @binding(2) var<storage, read_write> blurred: array<u32>;

override radius: i32 = 2;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  let last = vec2(params.width, params.height) - 1;
  if any(pixel > last) {
    return;
  }

  var colour = vec4f();
  var total = 0.0;
  for (var dy = -radius; dy <= radius; dy++) {
    for (var dx = -radius; dx <= radius; dx++) {
      let near = clamp(pixel + vec2(dx, dy), vec2i(), last);
      let weight = exp(-f32(dx * dx + dy * dy) / (2 * params.sigma * params.sigma));
      colour += weight * unpack4x8unorm(image[near.y * params.width + near.x]);
      total += weight;
    }
  }
  blurred[pixel.y * params.width + pixel.x] = pack4x8unorm(colour / total);
}

// A direct 3×3 convolution with zero padding, a bias and ReLU, in NCHW layout, an output an invocation.
// lanework: --workgroups 3 --bind params={"batch": 2, "channels": 3, "filters": 4, "height": 9, "width": 10}
// lanework: --bind image=random:540 --bind weights=random:108 --bind bias=random:4 --bind result=zeros:720

struct Params {
  batch: u32,
  channels: u32,
  filters: u32,
  height: u32,
  width: u32,
}

const TAPS = 3u;
const PADDING = 1;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> image: array<f32>;
@group(0) @binding(2) var<storage, read> weights: array<f32>;
@group(0) @binding(3) var<storage, read> bias: array<f32>;
@group(0) @binding(4) var<storage, read_write> result: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let i = gid.x;
  let plane = params.height * params.width;
  if (i >= params.batch * params.filters * plane) {
    return;
  }
  let x = i % params.width;
  let y = (i / params.width) % params.height;
  let f = (i / plane) % params.filters;
  let n = i / (plane * params.filters);

  var sum = bias[f];
  for (var c = 0u; c < params.channels; c++) {
    let image_base = (n * params.channels + c) * plane;
    let weight_base = (f * params.channels + c) * TAPS * TAPS;
    for (var ky = 0u; ky < TAPS; ky++) {
      let iy = i32(y + ky) - PADDING;
      if (iy < 0 || iy >= i32(params.height)) {
        continue;
      }
      for (var kx = 0u; kx < TAPS; kx++) {
        let ix = i32(x + kx) - PADDING;
        if (ix >= 0 && ix < i32(params.width)) {
          sum += image[image_base + u32(iy) * params.width + u32(ix)] * weights[weight_base + ky * TAPS + kx];
        }
      }
    }
  }
  result[i] = max(sum, 0.0);
}

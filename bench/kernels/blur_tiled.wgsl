// A 5×5 Gaussian blur through a tile with a halo, in workgroup memory. Borders are clamped.
// lanework: --workgroups 3,2 --bind params={"width": 40, "height": 30}
// lanework: --bind image=random:1200 --bind blurred=zeros:1200

struct Params {
  width: u32,
  height: u32,
}

const TILE = 16u;
const RADIUS = 2u;
const SIDE = TILE + 2u * RADIUS;
const WEIGHTS = array<f32, 5>(0.0625, 0.25, 0.375, 0.25, 0.0625);

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> image: array<f32>;
@group(0) @binding(2) var<storage, read_write> blurred: array<f32>;

var<workgroup> tile: array<array<f32, SIDE>, SIDE>;

@compute @workgroup_size(TILE, TILE)
fn main(
  @builtin(global_invocation_id) gid: vec3u,
  @builtin(local_invocation_id) lid: vec3u,
  @builtin(local_invocation_index) tid: u32,
  @builtin(workgroup_id) group: vec3u,
) {
  let origin = vec2i(group.xy * TILE) - i32(RADIUS);
  let last = vec2i(vec2u(params.width, params.height)) - 1;
  for (var i = tid; i < SIDE * SIDE; i += TILE * TILE) {
    let place = vec2u(i % SIDE, i / SIDE);
    let source = vec2u(clamp(origin + vec2i(place), vec2i(0), last));
    tile[place.y][place.x] = image[source.y * params.width + source.x];
  }
  workgroupBarrier();

  if (gid.x >= params.width || gid.y >= params.height) {
    return;
  }
  var sum = 0.0;
  for (var dy = 0u; dy <= 2u * RADIUS; dy++) {
    for (var dx = 0u; dx <= 2u * RADIUS; dx++) {
      sum += WEIGHTS[dy] * WEIGHTS[dx] * tile[lid.y + dy][lid.x + dx];
    }
  }
  blurred[gid.y * params.width + gid.x] = sum;
}

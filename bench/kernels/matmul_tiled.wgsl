// c = a * b, an element an invocation, through tiles in workgroup memory.
// lanework: --workgroups 2,2 --bind params={"m": 20, "n": 30, "k": 40}
// lanework: --bind a=random:800 --bind b=random:1200 --bind c=zeros:600

struct Params {
  m: u32,
  n: u32,
  k: u32,
}

const TILE = 16u;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

var<workgroup> tile_a: array<array<f32, TILE>, TILE>;
var<workgroup> tile_b: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_id) lid: vec3u) {
  let row = gid.y;
  let column = gid.x;
  let tiles = (params.k + TILE - 1u) / TILE;
  var sum = 0.0;
  for (var t = 0u; t < tiles; t++) {
    let a_column = t * TILE + lid.x;
    if (row < params.m && a_column < params.k) {
      tile_a[lid.y][lid.x] = a[row * params.k + a_column];
    } else {
      tile_a[lid.y][lid.x] = 0.0;
    }
    let b_row = t * TILE + lid.y;
    if (b_row < params.k && column < params.n) {
      tile_b[lid.y][lid.x] = b[b_row * params.n + column];
    } else {
      tile_b[lid.y][lid.x] = 0.0;
    }
    workgroupBarrier();

    for (var i = 0u; i < TILE; i++) {
      sum += tile_a[lid.y][i] * tile_b[i][lid.x];
    }
    workgroupBarrier();
  }
  if (row < params.m && column < params.n) {
    c[row * params.n + column] = sum;
  }
}

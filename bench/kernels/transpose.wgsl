// Transposes a matrix through a tile that is padded against bank conflicts.
// lanework: --workgroups 3,2 --bind params={"rows": 30, "columns": 40}
// lanework: --bind matrix=random:1200 --bind transposed=zeros:1200

struct Params {
  rows: u32,
  columns: u32,
}

const TILE = 16u;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> matrix: array<f32>;
@group(0) @binding(2) var<storage, read_write> transposed: array<f32>;

var<workgroup> tile: array<array<f32, TILE + 1u>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(local_invocation_id) lid: vec3u, @builtin(workgroup_id) group: vec3u) {
  var x = group.x * TILE + lid.x;
  var y = group.y * TILE + lid.y;
  if (x < params.columns && y < params.rows) {
    tile[lid.y][lid.x] = matrix[y * params.columns + x];
  }
  workgroupBarrier();

  x = group.y * TILE + lid.x;
  y = group.x * TILE + lid.y;
  if (x < params.rows && y < params.columns) {
    transposed[y * params.rows + x] = tile[lid.x][lid.y];
  }
}

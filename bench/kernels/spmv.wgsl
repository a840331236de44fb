// y = matrix * x for a sparse matrix in compressed rows, a row an invocation.
// lanework: --workgroups 1 --bind params={"rows": 3} --bind row_starts=[0, 2, 2, 5]
// lanework: --bind columns=[0, 2, 0, 1, 2] --bind values=random:5 --bind x=random:3 --bind y=zeros:3

struct Params {
  rows: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> row_starts: array<u32>;
@group(0) @binding(2) var<storage, read> columns: array<u32>;
@group(0) @binding(3) var<storage, read> values: array<f32>;
@group(0) @binding(4) var<storage, read> x: array<f32>;
@group(0) @binding(5) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let row = gid.x;
  if (row >= params.rows) {
    return;
  }
  let end = row_starts[row + 1u];
  var sum = 0.0;
  for (var i = row_starts[row]; i < end; i++) {
    sum += values[i] * x[columns[i]];
  }
  y[row] = sum;
}

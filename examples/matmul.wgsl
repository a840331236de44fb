// C = A × B for row-major matrices of any size. Dispatch ceil(n / 64), ceil(m / 64) workgroups.
//
// A workgroup makes a 64 × 64 tile of C. It walks along k, staging a slice of A and of B in workgroup memory, and
// each of its 16 × 16 invocations keeps 4 × 4 sums.
//
// lanework: --workgroups 8,8 --bind size={"m": 512, "n": 512, "k": 512}
// lanework: --bind a=random:262144 --bind b=random:262144 --bind c=zeros:262144

struct Size { m: u32, n: u32, k: u32 }

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage> a: array<f32>;
@group(0) @binding(2) var<storage> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

const SIDE = 16u;
const SUMS = 4u;
const TILE = SIDE * SUMS;

var<workgroup> a_slice: array<array<f32, SIDE>, TILE>;
var<workgroup> b_slice: array<array<f32, TILE>, SIDE>;

fn a_at(row: u32, column: u32) -> f32 {
  if row < size.m && column < size.k {
    return a[row * size.k + column];
  }
  return 0;
}

fn b_at(row: u32, column: u32) -> f32 {
  if row < size.k && column < size.n {
    return b[row * size.n + column];
  }
  return 0;
}

@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
  let top = group.y * TILE;
  let left = group.x * TILE;
  var sums: array<array<f32, SUMS>, SUMS>;

  for (var start = 0u; start < size.k; start += SIDE) {
    for (var i = 0u; i < SUMS; i++) {
      let place = local.xy + i * SIDE;
      a_slice[place.y][local.x] = a_at(top + place.y, start + local.x);
      b_slice[local.y][place.x] = b_at(start + local.y, left + place.x);
    }
    workgroupBarrier();

    for (var k = 0u; k < SIDE; k++) {
      for (var i = 0u; i < SUMS; i++) {
        for (var j = 0u; j < SUMS; j++) {
          sums[i][j] += a_slice[local.y + i * SIDE][k] * b_slice[k][local.x + j * SIDE];
        }
      }
    }
    workgroupBarrier();
  }

  for (var i = 0u; i < SUMS; i++) {
    for (var j = 0u; j < SUMS; j++) {
      let row = top + local.y + i * SIDE;
      let column = left + local.x + j * SIDE;
      if row < size.m && column < size.n {
        c[row * size.n + column] = sums[i][j];
      }
    }
  }
}

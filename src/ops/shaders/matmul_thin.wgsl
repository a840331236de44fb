// Multiplies a few rows by a matrix, which is read once, in memory order.
// Parameters: ROWS; COLUMNS per workgroup; SLICES, the number of ways that k is split; ALONG_K, true if
// adjacent invocations differ in k rather than n; IS_DENSE, true if b is contiguous in that direction (and so
// is a, if ALONG_K); IS_TRANSPOSED, true if the bias is indexed by row.

var<workgroup> partial: array<array<f32, COLUMNS * SLICES>, ROWS>;

@compute @workgroup_size(COLUMNS * SLICES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let slice = select(lane / COLUMNS, lane % SLICES, ALONG_K);
  let column = group.x * COLUMNS + select(lane % COLUMNS, lane / SLICES, ALONG_K);
  let first_row = group.y * ROWS;
  let a_step = select(sizes.a.inner, 1u, IS_DENSE && ALONG_K);
  let b_step = select(sizes.b.inner, 1u, IS_DENSE && ALONG_K);
  let b_start = start_of(sizes.b, group.z) + column * select(sizes.b.outer, 1u, IS_DENSE && !ALONG_K);
  var a_starts: array<u32, ROWS>;
  for (var r = 0u; r < ROWS; r++) {
    a_starts[r] = start_of(sizes.a, group.z) + min(first_row + r, sizes.m - 1) * sizes.a.outer;
  }

  var sums: array<f32, ROWS>;
  var aside: array<f32, ROWS>;
  if column < sizes.n {
    for (var k = slice; k < sizes.k; k += SLICES) {
      if starts_stretch(k / SLICES) {
        for (var r = 0u; r < ROWS; r++) { aside[r] += sums[r]; sums[r] = 0.0; }
      }
      let factor = f32(b[b_start + k * b_step]);
      for (var r = 0u; r < ROWS; r++) { sums[r] += f32(a[a_starts[r] + k * a_step]) * factor; }
    }
  }
  for (var r = 0u; r < ROWS; r++) { partial[r][lane] = with_aside(sums[r], aside[r]); }
  workgroupBarrier();

  let own_column = group.x * COLUMNS + lane;
  if lane >= COLUMNS || own_column >= sizes.n { return; }
  for (var r = 0u; r < ROWS; r++) {
    var sum = 0.0;
    for (var s = 0u; s < SLICES; s++) {
      sum += partial[r][select(s * COLUMNS + lane, lane * SLICES + s, ALONG_K)];
    }
    let row = first_row + r;
    if row < sizes.m {
      let place = start_of(sizes.c, group.z) + row * sizes.c.outer + own_column * sizes.c.inner;
      c[place] = finish(sum, select(own_column, row, IS_TRANSPOSED));
    }
  }
}

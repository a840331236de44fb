// Multiplies a few rows by a row-major matrix, on a CPU. A workgroup streams through a wide strip of columns,
// reading DEPTH rows of it at a time from end to end, which suits the hardware prefetchers.
// Parameters: ROWS; LANES, the workgroup size; WIDTH, a strip's maximum width; IS_DENSE, true if b's rows are
// contiguous; IS_TRANSPOSED, true if the bias is indexed by row.

const DEPTH = select(4u, 8u, ROWS == 1);

// The padding avoids cache set conflicts between the rows.
var<workgroup> sums: array<array<f32, WIDTH + LANES>, ROWS>;
var<workgroup> aside: array<array<f32, select(1u, WIDTH, IS_DEEP)>, ROWS>;
var<private> a_starts: array<u32, ROWS>;

fn set_aside(width: u32, lane: u32) {
  for (var r = 0u; r < ROWS; r++) {
    for (var j = lane; j < width; j += LANES) { aside[r][j] += sums[r][j]; sums[r][j] = 0.0; }
  }
}

fn add_rows(first: u32, count: u32, b_start: u32, width: u32, lane: u32) {
  var factors: array<array<f32, DEPTH>, ROWS>;
  for (var r = 0u; r < ROWS; r++) {
    for (var k = 0u; k < count; k++) { factors[r][k] = f32(a[a_starts[r] + (first + k) * sizes.a.inner]); }
  }
  for (var j = lane; j < width; j += LANES) {
    let top = b_start + first * sizes.b.inner + j * select(sizes.b.outer, 1u, IS_DENSE);
    for (var r = 0u; r < ROWS; r++) {
      var sum = sums[r][j];
      for (var k = 0u; k < count; k++) { sum += factors[r][k] * f32(b[top + k * sizes.b.inner]); }
      sums[r][j] = sum;
    }
  }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) lane: u32) {
  let first_row = group.y * ROWS;
  let share = ((sizes.n - 1) / groups.x / LANES + 1) * LANES;
  let first_column = min(group.x * share, sizes.n);
  let width = min(min(share, WIDTH), sizes.n - first_column);
  let b_start = start_of(sizes.b, group.z) + first_column * sizes.b.outer;
  for (var r = 0u; r < ROWS; r++) {
    a_starts[r] = start_of(sizes.a, group.z) + min(first_row + r, sizes.m - 1) * sizes.a.outer;
    for (var j = 0u; j < WIDTH; j += LANES) {
      sums[r][j + lane] = 0.0;
      if IS_DEEP { aside[r][j + lane] = 0.0; }
    }
  }

  let whole = sizes.k - sizes.k % DEPTH;
  for (var k = 0u; k < whole; k += DEPTH) {
    if starts_stretch(k) { set_aside(width, lane); }
    add_rows(k, DEPTH, b_start, width, lane);
  }
  for (var k = whole; k < sizes.k; k++) { add_rows(k, 1, b_start, width, lane); }

  for (var r = 0u; r < ROWS && first_row + r < sizes.m; r++) {
    let row = first_row + r;
    for (var j = lane; j < width; j += LANES) {
      let column = first_column + j;
      let place = start_of(sizes.c, group.z) + row * sizes.c.outer + column * sizes.c.inner;
      if IS_DEEP { sums[r][j] += aside[r][j]; }
      c[place] = finish(sums[r][j], select(column, row, IS_TRANSPOSED));
    }
  }
}

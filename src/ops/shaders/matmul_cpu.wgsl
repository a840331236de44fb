// The CPU micro-kernel. A workgroup keeps ROWS by WIDTH accumulators in registers, one column per invocation.
// Further parameters: if A_IS_PACKED, A is in panels of ROWS rows, and otherwise contiguous along k. If
// B_IS_PACKED, B is in panels of WIDTH columns, and otherwise has contiguous rows that are a multiple of
// WIDTH.

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let first_row = group.y * ROWS;
  var a_starts: array<u32, ROWS>;
  for (var r = 0u; r < ROWS; r++) {
    let in_rows = min(first_row + r, sizes.m - 1) * sizes.a.outer;
    a_starts[r] = start_of(sizes.a, group.z) + select(in_rows, first_row * sizes.k + r, A_IS_PACKED);
  }
  const a_step = select(1u, ROWS, A_IS_PACKED);
  let b_step = select(sizes.b.inner, WIDTH, B_IS_PACKED);
  let b_start = start_of(sizes.b, group.z) + group.x * WIDTH * select(1u, sizes.k, B_IS_PACKED) + lane;

  var sums: array<f32, ROWS>;
  var aside: array<f32, ROWS>;
  for (var k = 0u; k < sizes.k; k++) {
    if starts_stretch(k) {
      for (var r = 0u; r < ROWS; r++) { aside[r] += sums[r]; sums[r] = 0.0; }
    }
    let factor = b[b_start + k * b_step];
    for (var r = 0u; r < ROWS; r++) { sums[r] += a[a_starts[r] + k * a_step] * factor; }
  }

  let column = group.x * WIDTH + lane;
  if column >= sizes.n { return; }
  for (var r = 0u; r < ROWS; r++) {
    if first_row + r < sizes.m {
      let place = start_of(sizes.c, group.z) + (first_row + r) * sizes.c.outer + column;
      c[place] = finish(with_aside(sums[r], aside[r]), column);
    }
  }
}

// The GPU kernel. A workgroup computes one tile of C, and each invocation a 4 x 4 square in every 64 x 64
// block of it. Slabs of A and B are double-buffered in workgroup memory: the next is loaded while one is
// multiplied.
// Further parameters: the tile's HEIGHT and WIDTH; a slab's DEPTH along k; A_ALONG_K and B_ALONG_K, true if
// that matrix has its smaller stride along k; IS_ALIGNED, true if all three matrices allow four-wide vector
// accesses.

const THREADS = 256u;
const A_FETCHES = HEIGHT * DEPTH / 4 / THREADS;
const B_FETCHES = WIDTH * DEPTH / 4 / THREADS;
// The padding avoids bank conflicts when a column is accessed.
const A_PITCH = HEIGHT + 4;
const B_PITCH = WIDTH + 4;

var<workgroup> a_slabs: array<f32, 2 * DEPTH * A_PITCH>;
var<workgroup> b_slabs: array<f32, 2 * DEPTH * B_PITCH>;

// Returns where in a slab the four elements of one fetch start, as (row or column, k).
fn corner_of(fetch: u32, side: u32, along_k: bool) -> vec2u {
  return select(vec2(fetch % (side / 4) * 4, fetch / (side / 4)),
                vec2(fetch / 2 % side, (fetch / 2 / side * 2 + fetch % 2) * 4), along_k);
}

// Returns the index of a fetch's first element, the stride between its elements, and how many are in bounds.
fn locate(factor: Strides, start: u32, place: vec2u, count: u32, along_k: bool) -> vec3u {
  let is_inside = place.x < count && place.y < sizes.k;
  let index = start + place.x * factor.outer + place.y * factor.inner;
  if IS_ALIGNED { return vec3(index & ~3u, 1, select(0u, 4u, is_inside)); }
  let left = select(count - place.x, sizes.k - place.y, along_k);
  return vec3(index, select(factor.outer, factor.inner, along_k), select(0u, left, is_inside));
}

fn fetch_a(at: vec3u) -> vec4f {
  var four: vec4f;
  for (var i = 0u; i < 4; i++) {
    if select(i, 0u, IS_ALIGNED) < at.z { four[i] = f32(a[at.x + i * at.y]); }
  }
  return four;
}

fn fetch_b(at: vec3u) -> vec4f {
  var four: vec4f;
  for (var i = 0u; i < 4; i++) {
    if select(i, 0u, IS_ALIGNED) < at.z { four[i] = f32(b[at.x + i * at.y]); }
  }
  return four;
}

var<private> a_fetched: array<vec4f, A_FETCHES>;
var<private> b_fetched: array<vec4f, B_FETCHES>;

fn fetch(group: vec3u, lane: u32, k: u32) {
  for (var f = 0u; f < A_FETCHES; f++) {
    let place = vec2(group.y * HEIGHT, k) + corner_of(lane + f * THREADS, HEIGHT, A_ALONG_K);
    a_fetched[f] = fetch_a(locate(sizes.a, start_of(sizes.a, group.z), place, sizes.m, A_ALONG_K));
  }
  for (var f = 0u; f < B_FETCHES; f++) {
    let place = vec2(group.x * WIDTH, k) + corner_of(lane + f * THREADS, WIDTH, B_ALONG_K);
    b_fetched[f] = fetch_b(locate(sizes.b, start_of(sizes.b, group.z), place, sizes.n, B_ALONG_K));
  }
}

fn stash(lane: u32, slab: u32) {
  for (var f = 0u; f < A_FETCHES; f++) {
    let place = corner_of(lane + f * THREADS, HEIGHT, A_ALONG_K);
    for (var i = 0u; i < 4; i++) {
      a_slabs[(slab * DEPTH + place.y) * A_PITCH + place.x + i * select(1u, A_PITCH, A_ALONG_K)] = a_fetched[f][i];
    }
  }
  for (var f = 0u; f < B_FETCHES; f++) {
    let place = corner_of(lane + f * THREADS, WIDTH, B_ALONG_K);
    for (var i = 0u; i < 4; i++) {
      b_slabs[(slab * DEPTH + place.y) * B_PITCH + place.x + i * select(1u, B_PITCH, B_ALONG_K)] = b_fetched[f][i];
    }
  }
}

const OWN_ROWS = HEIGHT / 16;
const OWN_COLUMNS = WIDTH / 16;

var<private> sums: array<array<f32, OWN_COLUMNS>, OWN_ROWS>;
var<private> aside: array<array<f32, OWN_COLUMNS>, OWN_ROWS>;

fn set_aside() {
  for (var i = 0u; i < OWN_ROWS; i++) {
    for (var j = 0u; j < OWN_COLUMNS; j++) { aside[i][j] += sums[i][j]; sums[i][j] = 0.0; }
  }
}

fn spread(i: u32) -> u32 { return i / 4 * 64 + i % 4; }

// An invocation's register fragments of A and B for one value of k.
var<private> left: array<f32, OWN_ROWS>;
var<private> right: array<f32, OWN_COLUMNS>;

fn take(own: vec2u, slab: u32, k: u32) {
  for (var i = 0u; i < OWN_ROWS; i++) { left[i] = a_slabs[(slab * DEPTH + k) * A_PITCH + own.y + spread(i)]; }
  for (var j = 0u; j < OWN_COLUMNS; j++) { right[j] = b_slabs[(slab * DEPTH + k) * B_PITCH + own.x + spread(j)]; }
}

// Accumulates the outer product of the current fragments while it loads the next ones.
fn advance(own: vec2u, slab: u32, next_k: u32) {
  var column = left;
  var row = right;
  take(own, slab, next_k);
  for (var i = 0u; i < OWN_ROWS; i++) {
    for (var j = 0u; j < OWN_COLUMNS; j++) { sums[i][j] += column[i] * row[j]; }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  // Never taken, but it tells the optimiser that four adjacent elements can share one bounds check.
  if IS_ALIGNED && (arrayLength(&a) | arrayLength(&b) | arrayLength(&c)) % 4 != 0 { return; }
  // A subgroup covers 8 x 4 squares, with its lanes in the order that reads workgroup memory fastest.
  let own = 4 * vec2(lane / 32 % 2 * 8 + lane / 2 % 8, lane / 64 * 4 + lane / 16 % 2 * 2 + lane % 2);

  fetch(group, lane, 0);
  stash(lane, 0);
  workgroupBarrier();
  take(own, 0, 0);
  for (var k = 0u; k < sizes.k; k += DEPTH) {
    if starts_stretch(k) { set_aside(); }
    let slab = k / DEPTH % 2;
    fetch(group, lane, k + DEPTH);
    for (var i = 1u; i < DEPTH; i++) { advance(own, slab, i); }
    stash(lane, 1 - slab);
    workgroupBarrier();
    advance(own, 1 - slab, 0);
  }

  for (var i = 0u; i < OWN_ROWS; i++) {
    for (var square = 0u; square < OWN_COLUMNS / 4; square++) {
      let row = group.y * HEIGHT + own.y + spread(i);
      let column = group.x * WIDTH + own.x + square * 64;
      let index = start_of(sizes.c, group.z) + row * sizes.c.outer + column;
      if row >= sizes.m || column >= sizes.n { continue; }
      for (var j = 0u; j < 4; j++) {
        if IS_ALIGNED || column + j < sizes.n {
          let sum = with_aside(sums[i][4 * square + j], aside[i][4 * square + j]);
          c[select(index, index & ~3u, IS_ALIGNED) + j] = finish(sum, column + j);
        }
      }
    }
  }
}

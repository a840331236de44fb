// A workgroup makes a square tile, and each invocation QUADS by QUADS squares of 4 by 4 in it. While one slab of each
// factor is multiplied from workgroup memory, the next is on its way.
// Given also: DEPTH, of a slab; whether A_ALONG_K and B_ALONG_K are the ways in which the factors are denser; whether
// all IS_ALIGNED, so that four neighbours that way are one access.

const THREADS = 256u;
const TILE = 64 * QUADS;
const FETCHES = TILE * DEPTH / 4 / THREADS;
const PITCH = TILE + 4;  // Spreads a column over the banks.

var<workgroup> a_slabs: array<f32, 2 * DEPTH * PITCH>;
var<workgroup> b_slabs: array<f32, 2 * DEPTH * PITCH>;

// Where in a slab an invocation's four neighbours start: (row or column, k).
fn corner_of(fetch: u32, along_k: bool) -> vec2u {
  return select(vec2(fetch % (TILE / 4) * 4, fetch / (TILE / 4)),
                vec2(fetch / (DEPTH / 4), fetch % (DEPTH / 4) * 4), along_k);
}

// The index of four neighbours, the step between them, and how many of them there are.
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

var<private> a_fetched: array<vec4f, FETCHES>;
var<private> b_fetched: array<vec4f, FETCHES>;

fn fetch(group: vec3u, lane: u32, k: u32) {
  for (var f = 0u; f < FETCHES; f++) {
    let in_a = vec2(group.y * TILE, k) + corner_of(lane + f * THREADS, A_ALONG_K);
    let in_b = vec2(group.x * TILE, k) + corner_of(lane + f * THREADS, B_ALONG_K);
    a_fetched[f] = fetch_a(locate(sizes.a, start_of(sizes.a, group.z), in_a, sizes.m, A_ALONG_K));
    b_fetched[f] = fetch_b(locate(sizes.b, start_of(sizes.b, group.z), in_b, sizes.n, B_ALONG_K));
  }
}

fn stash(lane: u32, slab: u32) {
  for (var f = 0u; f < FETCHES; f++) {
    let in_a = corner_of(lane + f * THREADS, A_ALONG_K);
    let in_b = corner_of(lane + f * THREADS, B_ALONG_K);
    for (var i = 0u; i < 4; i++) {
      a_slabs[(slab * DEPTH + in_a.y) * PITCH + in_a.x + i * select(1u, PITCH, A_ALONG_K)] = a_fetched[f][i];
      b_slabs[(slab * DEPTH + in_b.y) * PITCH + in_b.x + i * select(1u, PITCH, B_ALONG_K)] = b_fetched[f][i];
    }
  }
}

var<private> sums: array<array<f32, 4 * QUADS>, 4 * QUADS>;

fn spread(i: u32) -> u32 { return i / 4 * 64 + i % 4; }

fn multiply(own: vec2u, slab: u32) {
  for (var k = 0u; k < DEPTH; k++) {
    var left: array<f32, 4 * QUADS>;
    var right: array<f32, 4 * QUADS>;
    for (var i = 0u; i < 4 * QUADS; i++) {
      left[i] = a_slabs[(slab * DEPTH + k) * PITCH + own.y + spread(i)];
      right[i] = b_slabs[(slab * DEPTH + k) * PITCH + own.x + spread(i)];
    }
    for (var i = 0u; i < 4 * QUADS; i++) {
      for (var j = 0u; j < 4 * QUADS; j++) { sums[i][j] += left[i] * right[j]; }
    }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  // Never so, but knowing it lets four neighbours share a bounds check.
  if IS_ALIGNED && (arrayLength(&a) | arrayLength(&b) | arrayLength(&c)) % 4 != 0 { return; }
  // A subgroup is 8 wide and 4 high, which reads the least workgroup memory.
  let own = 4 * vec2(lane / 32 % 2 * 8 + lane / 2 % 8, lane / 64 * 4 + lane / 16 % 2 * 2 + lane % 2);

  fetch(group, lane, 0);
  stash(lane, 0);
  workgroupBarrier();
  for (var k = 0u; k < sizes.k; k += DEPTH) {
    let slab = k / DEPTH % 2;
    fetch(group, lane, k + DEPTH);
    multiply(own, slab);
    stash(lane, 1 - slab);
    workgroupBarrier();
  }

  for (var i = 0u; i < 4 * QUADS; i++) {
    for (var quad = 0u; quad < QUADS; quad++) {
      let row = group.y * TILE + own.y + spread(i);
      let column = group.x * TILE + own.x + quad * 64;
      let index = start_of(sizes.c, group.z) + row * sizes.c.outer + column;
      if row >= sizes.m || column >= sizes.n { continue; }
      for (var j = 0u; j < 4; j++) {
        if IS_ALIGNED || column + j < sizes.n {
          c[select(index, index & ~3u, IS_ALIGNED) + j] = finish(sums[i][4 * quad + j], column + j);
        }
      }
    }
  }
}

// A quantised linear layer: c = a * transpose(weights), with four signed bytes in each word.
// lanework: --workgroups 4,3 --bind params={"m": 20, "n": 30, "words": 10}
// lanework: --bind a=random:200 --bind weights=random:300 --bind c=zeros:600

struct Params {
  m: u32,
  n: u32,
  words: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> a: array<u32>;
@group(0) @binding(2) var<storage, read> weights: array<u32>;
@group(0) @binding(3) var<storage, read_write> c: array<i32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let row = gid.y;
  let column = gid.x;
  if (row >= params.m || column >= params.n) {
    return;
  }
  var sum = 0;
  for (var i = 0u; i < params.words; i++) {
    sum += dot4I8Packed(a[row * params.words + i], weights[column * params.words + i]);
  }
  c[row * params.n + column] = sum;
}

// Attention with heads of 64, a query an invocation: an online softmax over tiles of keys and values.
// lanework: --workgroups 2,2 --bind params={"tokens": 70, "scale": 0.125} --bind result=zeros:2240
// lanework: --bind queries=random:2240 --bind keys=random:2240 --bind values=random:2240

struct Params {
  tokens: u32,
  scale: f32,
}

const SIZE = 64u;
const HEAD = 16u;  // In vectors.
const TILE = 16u;  // In tokens.
const LOWEST = -1e30f;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> queries: array<vec4f>;
@group(0) @binding(2) var<storage, read> keys: array<vec4f>;
@group(0) @binding(3) var<storage, read> values: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> result: array<vec4f>;

var<workgroup> key_tile: array<vec4f, TILE * HEAD>;
var<workgroup> value_tile: array<vec4f, TILE * HEAD>;

@compute @workgroup_size(SIZE)
fn main(
  @builtin(global_invocation_id) gid: vec3u,
  @builtin(local_invocation_index) tid: u32,
  @builtin(workgroup_id) group: vec3u,
) {
  let head_base = group.y * params.tokens * HEAD;
  let row = head_base + gid.x * HEAD;
  let in_range = gid.x < params.tokens;

  var query: array<vec4f, HEAD>;
  if (in_range) {
    for (var d = 0u; d < HEAD; d++) {
      query[d] = queries[row + d] * params.scale;
    }
  }

  var output: array<vec4f, HEAD>;
  var largest = LOWEST;
  var total = 0.0;
  for (var start = 0u; start < params.tokens; start += TILE) {
    let count = min(TILE, params.tokens - start);
    for (var i = tid; i < count * HEAD; i += SIZE) {
      key_tile[i] = keys[head_base + start * HEAD + i];
      value_tile[i] = values[head_base + start * HEAD + i];
    }
    workgroupBarrier();

    for (var j = 0u; j < count; j++) {
      var score = 0.0;
      for (var d = 0u; d < HEAD; d++) {
        score += dot(query[d], key_tile[j * HEAD + d]);
      }
      let new_largest = max(largest, score);
      let correction = exp(largest - new_largest);
      let weight = exp(score - new_largest);
      total = total * correction + weight;
      for (var d = 0u; d < HEAD; d++) {
        output[d] = output[d] * correction + weight * value_tile[j * HEAD + d];
      }
      largest = new_largest;
    }
    workgroupBarrier();
  }

  if (in_range) {
    for (var d = 0u; d < HEAD; d++) {
      result[row + d] = output[d] / total;
    }
  }
}

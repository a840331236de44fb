// A partial dot product for each workgroup, by subgroup sums. It is right for any subgroup size.
// lanework: --workgroups 4 --bind params={"vectors": 1000}
// lanework: --bind a=random:1000 --bind b=random:1000 --bind sums=zeros:4

enable subgroups;

struct Params {
  vectors: u32,
}

const SIZE = 256u;
const SMALLEST_SUBGROUP = 4u;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> a: array<vec4f>;
@group(0) @binding(2) var<storage, read> b: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> sums: array<f32>;

var<workgroup> partial: array<f32, SIZE / SMALLEST_SUBGROUP>;

@compute @workgroup_size(SIZE)
fn main(
  @builtin(global_invocation_id) gid: vec3u,
  @builtin(local_invocation_index) tid: u32,
  @builtin(workgroup_id) group: vec3u,
  @builtin(subgroup_invocation_id) lane: u32,
  @builtin(subgroup_size) width: u32,
) {
  var product = 0.0;
  if (gid.x < params.vectors) {
    product = dot(a[gid.x], b[gid.x]);
  }
  let sum = subgroupAdd(product);
  if (lane == 0u) {
    partial[tid / width] = sum;
  }
  workgroupBarrier();

  var rest = 0.0;
  for (var i = lane; i < SIZE / width; i += width) {
    rest += partial[i];
  }
  let total = subgroupAdd(rest);
  if (tid == 0u) {
    sums[group.x] = total;
  }
}

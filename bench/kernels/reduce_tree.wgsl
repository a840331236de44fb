// A partial sum for each workgroup: a grid-stride loop, then a tree in workgroup memory.
// lanework: --workgroups 4 --bind params={"n": 5000} --bind x=random:5000 --bind sums=zeros:4

struct Params {
  n: u32,
}

const SIZE = 256u;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> sums: array<f32>;

var<workgroup> partial: array<f32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(
  @builtin(global_invocation_id) gid: vec3u,
  @builtin(local_invocation_id) lid: vec3u,
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
) {
  var sum = 0.0;
  for (var i = gid.x; i < params.n; i += groups.x * SIZE) {
    sum += x[i];
  }
  partial[lid.x] = sum;
  workgroupBarrier();

  for (var stride = SIZE / 2u; stride > 0u; stride >>= 1u) {
    if (lid.x < stride) {
      partial[lid.x] += partial[lid.x + stride];
    }
    workgroupBarrier();
  }
  if (lid.x == 0u) {
    sums[group.x] = partial[0];
  }
}

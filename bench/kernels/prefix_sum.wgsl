// Blelloch's exclusive scan of each block of 512 values, and each block's total.
// lanework: --workgroups 2 --bind params={"n": 1000}
// lanework: --bind values=random:1000 --bind prefixes=zeros:1000 --bind totals=zeros:2

struct Params {
  n: u32,
}

const SIZE = 256u;
const BLOCK = 2u * SIZE;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> values: array<u32>;
@group(0) @binding(2) var<storage, read_write> prefixes: array<u32>;
@group(0) @binding(3) var<storage, read_write> totals: array<u32>;

var<workgroup> tree: array<u32, BLOCK>;

fn load(i: u32) -> u32 {
  if (i < params.n) {
    return values[i];
  }
  return 0u;
}

@compute @workgroup_size(SIZE)
fn main(
  @builtin(local_invocation_index) tid: u32,
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
) {
  let block = group.y * groups.x + group.x;
  let base = block * BLOCK;
  if (base >= params.n) {
    return;
  }
  tree[tid] = load(base + tid);
  tree[tid + SIZE] = load(base + tid + SIZE);

  var offset = 1u;
  for (var pairs = SIZE; pairs > 0u; pairs >>= 1u) {
    workgroupBarrier();
    if (tid < pairs) {
      let left = offset * (2u * tid + 1u) - 1u;
      let right = offset * (2u * tid + 2u) - 1u;
      tree[right] += tree[left];
    }
    offset <<= 1u;
  }

  if (tid == 0u) {
    totals[block] = tree[BLOCK - 1u];
    tree[BLOCK - 1u] = 0u;
  }

  for (var pairs = 1u; pairs < BLOCK; pairs <<= 1u) {
    offset >>= 1u;
    workgroupBarrier();
    if (tid < pairs) {
      let left = offset * (2u * tid + 1u) - 1u;
      let right = offset * (2u * tid + 2u) - 1u;
      let carried = tree[left];
      tree[left] = tree[right];
      tree[right] += carried;
    }
  }
  workgroupBarrier();

  if (base + tid < params.n) {
    prefixes[base + tid] = tree[tid];
  }
  if (base + tid + SIZE < params.n) {
    prefixes[base + tid + SIZE] = tree[tid + SIZE];
  }
}

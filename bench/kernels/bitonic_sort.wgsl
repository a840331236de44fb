// Sorts each block of 512 keys with a bitonic network in workgroup memory.
// lanework: --workgroups 2 --bind keys=random:1024 --bind sorted=zeros:1024

const SIZE = 256u;
const BLOCK = 2u * SIZE;

@group(0) @binding(0) var<storage, read> keys: array<u32>;
@group(0) @binding(1) var<storage, read_write> sorted: array<u32>;

var<workgroup> block: array<u32, BLOCK>;

@compute @workgroup_size(SIZE)
fn main(@builtin(local_invocation_index) tid: u32, @builtin(workgroup_id) group: vec3u) {
  let base = group.x * BLOCK;
  block[tid] = keys[base + tid];
  block[tid + SIZE] = keys[base + tid + SIZE];

  for (var run = 2u; run <= BLOCK; run <<= 1u) {
    for (var stride = run >> 1u; stride > 0u; stride >>= 1u) {
      workgroupBarrier();
      let low = 2u * tid - (tid & (stride - 1u));
      let high = low + stride;
      let ascending = (low & run) == 0u;
      let a = block[low];
      let b = block[high];
      if ((a > b) == ascending) {
        block[low] = b;
        block[high] = a;
      }
    }
  }
  workgroupBarrier();

  sorted[base + tid] = block[tid];
  sorted[base + tid + SIZE] = block[tid + SIZE];
}

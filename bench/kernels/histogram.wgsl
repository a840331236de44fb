// A histogram of the luminance of RGBA8 pixels: counted in workgroup memory, then added to the whole.
// lanework: --workgroups 4 --bind params={"n": 5000} --bind pixels=random:5000 --bind bins=zeros

struct Params {
  n: u32,
}

const BINS = 256u;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> pixels: array<u32>;
@group(0) @binding(2) var<storage, read_write> bins: array<atomic<u32>, BINS>;

var<workgroup> local_bins: array<atomic<u32>, BINS>;

fn luminance(pixel: u32) -> u32 {
  let r = pixel & 0xffu;
  let g = (pixel >> 8u) & 0xffu;
  let b = (pixel >> 16u) & 0xffu;
  return (54u * r + 183u * g + 19u * b) >> 8u;
}

@compute @workgroup_size(BINS)
fn main(
  @builtin(global_invocation_id) gid: vec3u,
  @builtin(local_invocation_index) tid: u32,
  @builtin(num_workgroups) groups: vec3u,
) {
  atomicStore(&local_bins[tid], 0u);
  workgroupBarrier();

  for (var i = gid.x; i < params.n; i += groups.x * BINS) {
    atomicAdd(&local_bins[luminance(pixels[i])], 1u);
  }
  workgroupBarrier();

  let count = atomicLoad(&local_bins[tid]);
  if (count > 0u) {
    atomicAdd(&bins[tid], count);
  }
}

// Sums an array of any length. Each workgroup leaves the sum of its share in `sums`; a second dispatch of one
// workgroup, with those as its values, gives the total.
//
// lanework: --workgroups 16 --bind values=random:1000000 --bind sums=zeros:16

@group(0) @binding(0) var<storage> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;

// A power of two. Try --set width=64.
override width: u32 = 256;

var<workgroup> partial: array<f32, width>;

@compute @workgroup_size(width)
fn main(
  @builtin(local_invocation_index) lane: u32,
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
) {
  var sum = 0.0;
  for (var i = group.x * width + lane; i < arrayLength(&values); i += groups.x * width) {
    sum += values[i];
  }
  partial[lane] = sum;

  for (var half = width / 2; half > 0; half /= 2) {
    workgroupBarrier();
    if lane < half {
      partial[lane] += partial[lane + half];
    }
  }

  if lane == 0 {
    sums[group.x] = partial[0];
  }
}

// Running totals of 64 numbers. It has a race, on purpose: docs/check.md finds and fixes it.
// lanework: --workgroups 1 --bind values=random:64 --bind totals=zeros:64

@group(0) @binding(0) var<storage, read> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> totals: array<f32>;

var<workgroup> sums: array<f32, 64>;

fn sum_before(i: u32, distance: u32) -> f32 {
  if i < distance { return 0; }
  return sums[i - distance];
}

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
  sums[i] = values[i];
  for (var distance = 1u; distance < 64; distance *= 2) {
    workgroupBarrier();
    let before = sum_before(i, distance);
    sums[i] += before;
  }
  totals[i] = sums[i];
}

// The softmax of each row, a workgroup a row: the maximum, the sum of exponentials, then the quotients.
// lanework: --workgroups 4 --bind params={"columns": 300} --bind x=random:1200 --bind result=zeros:1200

struct Params {
  columns: u32,
}

const SIZE = 256u;
const LOWEST = -3.4e38f;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;

var<workgroup> partial: array<f32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(@builtin(local_invocation_index) tid: u32, @builtin(workgroup_id) group: vec3u) {
  let base = group.x * params.columns;

  var largest = LOWEST;
  for (var i = tid; i < params.columns; i += SIZE) {
    largest = max(largest, x[base + i]);
  }
  partial[tid] = largest;
  workgroupBarrier();
  for (var stride = SIZE / 2u; stride > 0u; stride >>= 1u) {
    if (tid < stride) {
      partial[tid] = max(partial[tid], partial[tid + stride]);
    }
    workgroupBarrier();
  }
  let row_max = partial[0];
  workgroupBarrier();

  var sum = 0.0;
  for (var i = tid; i < params.columns; i += SIZE) {
    sum += exp(x[base + i] - row_max);
  }
  partial[tid] = sum;
  workgroupBarrier();
  for (var stride = SIZE / 2u; stride > 0u; stride >>= 1u) {
    if (tid < stride) {
      partial[tid] += partial[tid + stride];
    }
    workgroupBarrier();
  }
  let row_sum = partial[0];

  for (var i = tid; i < params.columns; i += SIZE) {
    result[base + i] = exp(x[base + i] - row_max) / row_sum;
  }
}

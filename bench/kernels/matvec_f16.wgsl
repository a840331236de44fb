// y = matrix * x in half precision, summed in single precision, a workgroup a row.
// lanework: --workgroups 10 --bind params={"row_vectors": 100}
// lanework: --bind matrix=random:1000 --bind x=random:100 --bind y=zeros:10

enable f16;

struct Params {
  row_vectors: u32,
}

const SIZE = 64u;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> matrix: array<vec4<f16>>;
@group(0) @binding(2) var<storage, read> x: array<vec4<f16>>;
@group(0) @binding(3) var<storage, read_write> y: array<f16>;

var<workgroup> partial: array<f32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(@builtin(local_invocation_index) tid: u32, @builtin(workgroup_id) group: vec3u) {
  let row = group.x;
  var sum = 0.0;
  for (var i = tid; i < params.row_vectors; i += SIZE) {
    sum += dot(vec4f(matrix[row * params.row_vectors + i]), vec4f(x[i]));
  }
  partial[tid] = sum;
  workgroupBarrier();

  for (var stride = SIZE / 2u; stride > 0u; stride /= 2u) {
    if (tid < stride) {
      partial[tid] += partial[tid + stride];
    }
    workgroupBarrier();
  }
  if (tid == 0u) {
    y[row] = f16(partial[0]);
  }
}

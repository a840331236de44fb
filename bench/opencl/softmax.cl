typedef struct { int columns; } Params;

KERNEL(256, 1)(constant Params* params, const global float* x, global float* result) {
  local float partial[256];
  int tid = get_local_id(0), base = get_group_id(0) * params->columns;
  float largest = -FLT_MAX, sum = 0;
  UNROLL for (int i = tid; i < params->columns; i += 256) largest = max(largest, x[base + i]);
  partial[tid] = largest;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL_ALL for (int stride = 128; stride > 0; stride >>= 1) {
    if (tid < stride) partial[tid] = max(partial[tid], partial[tid + stride]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  largest = partial[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = tid; i < params->columns; i += 256) sum += exp(x[base + i] - largest);
  partial[tid] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL_ALL for (int stride = 128; stride > 0; stride >>= 1) {
    if (tid < stride) partial[tid] = partial[tid] + partial[tid + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  sum = partial[0];
  UNROLL for (int i = tid; i < params->columns; i += 256) result[base + i] = exp(x[base + i] - largest) / sum;
}

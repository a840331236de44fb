typedef struct { uint n; } Params;

KERNEL(256, 1)(constant Params* params, const global float* x, global float* sums) {
  local float partial[256];
  int tid = get_local_id(0);
  float sum = 0;
  UNROLL for (int i = get_global_id(0); i < params->n; i += get_global_size(0)) sum += x[i];
  partial[tid] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL_ALL for (int stride = 128; stride > 0; stride >>= 1) {
    if (tid < stride) partial[tid] = partial[tid] + partial[tid + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (tid == 0) sums[get_group_id(0)] = partial[0];
}

typedef struct { int m, n, k; } Params;

KERNEL(16, 16)(constant Params* params, const global float* a, const global float* b, global float* c) {
  local float tile_a[16][16], tile_b[16][16];
  int row = get_global_id(1), column = get_global_id(0), x = get_local_id(0), y = get_local_id(1);
  float sum = 0;
  for (int start = 0; start < params->k; start += 16) {
    tile_a[y][x] = row < params->m && start + x < params->k ? a[row * params->k + start + x] : 0;
    tile_b[y][x] = start + y < params->k && column < params->n ? b[(start + y) * params->n + column] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL_ALL for (int i = 0; i < 16; i++) sum += tile_a[y][i] * tile_b[i][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (row < params->m && column < params->n) c[row * params->n + column] = sum;
}

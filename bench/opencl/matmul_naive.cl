typedef struct { int m, n, k; } Params;

KERNEL(8, 8)(constant Params* params, const global float* a, const global float* b, global float* c) {
  int row = get_global_id(1), column = get_global_id(0);
  if (row >= params->m || column >= params->n) return;
  float sum = 0;
  UNROLL for (int i = 0; i < params->k; i++) sum += a[row * params->k + i] * b[i * params->n + column];
  c[row * params->n + column] = sum;
}

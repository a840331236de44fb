typedef struct { uint n; float a; } Params;

KERNEL(256, 1)(constant Params* params, const global float* x, const global float* y, global float* result) {
  size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  if (i < params->n) result[i] = params->a * x[i] + y[i];
}

typedef struct { uint vectors, row_vectors; } Params;

KERNEL(256, 1)(constant Params* params, const global float4* x, const global float4* bias, global float4* result) {
  uint i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  if (i >= params->vectors) return;
  float4 v = x[i] + bias[i % params->row_vectors];
  result[i] = 0.5f * v * (1 + tanh(0.7978845608f * (v + 0.044715f * v * v * v)));
}

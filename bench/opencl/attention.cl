typedef struct { int tokens; float scale; } Params;

KERNEL(64, 1)(constant Params* params, const global float* queries, const global float4* keys,
    const global float4* values, global float* result) {
  local float4 key_tile[256], value_tile[256];
  const local float *key = (local float*)key_tile, *value = (local float*)value_tile;
  int head = get_group_id(1) * params->tokens * 16, row = 4 * head + get_global_id(0) * 64;
  bool in_range = get_global_id(0) < params->tokens;
  float query[64], output[64];
  UNROLL_ALL for (int d = 0; d < 64; d++) {
    query[d] = in_range ? queries[row + d] * params->scale : 0;
    output[d] = 0;
  }
  float largest = -1e30f, total = 0;
  for (int start = 0; start < params->tokens; start += 16) {
    int count = min(16, params->tokens - start);
    for (int i = get_local_id(0); i < count * 16; i += 64) {
      key_tile[i] = keys[head + start * 16 + i];
      value_tile[i] = values[head + start * 16 + i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < count; j++) {
      float score = 0;
      UNROLL_ALL for (int d = 0; d < 64; d += 4) {
        const local float* k = key + j * 64 + d;
        score += query[d] * k[0] + query[d + 1] * k[1] + query[d + 2] * k[2] + query[d + 3] * k[3];
      }
      float new_largest = max(largest, score);
      float correction = exp(largest - new_largest), weight = exp(score - new_largest);
      total = total * correction + weight;
      UNROLL_ALL for (int d = 0; d < 64; d++) output[d] = output[d] * correction + weight * value[j * 64 + d];
      largest = new_largest;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (!in_range) return;
  UNROLL_ALL for (int d = 0; d < 64; d++) result[row + d] = output[d] / total;
}

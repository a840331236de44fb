typedef struct { uint n; } Params;

KERNEL(256, 1)(constant Params* params, const global uint* pixels, global uint* bins) {
  local uint local_bins[256];
  int tid = get_local_id(0);
  local_bins[tid] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = get_global_id(0); i < params->n; i += get_global_size(0)) {
    uint pixel = pixels[i];
    atomic_inc(&local_bins[(54 * (pixel & 255) + 183 * (pixel >> 8 & 255) + 19 * (pixel >> 16 & 255)) >> 8]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (local_bins[tid] > 0) atomic_add(&bins[tid], local_bins[tid]);
}

typedef struct { uint n; } Params;

KERNEL(256, 1)(constant Params* params, const global uint* values, global uint* prefixes, global uint* totals) {
  local uint tree[512];
  int tid = get_local_id(0), block = get_group_id(1) * get_num_groups(0) + get_group_id(0), base = block * 512;
  if (base >= params->n) return;
  tree[tid] = base + tid < params->n ? values[base + tid] : 0;
  tree[tid + 256] = base + tid + 256 < params->n ? values[base + tid + 256] : 0;
  UNROLL_ALL for (int offset = 1; offset < 512; offset <<= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tid < 256 / offset) tree[offset * (2 * tid + 2) - 1] += tree[offset * (2 * tid + 1) - 1];
  }
  if (tid == 0) {
    totals[block] = tree[511];
    tree[511] = 0;
  }
  UNROLL_ALL for (int offset = 256; offset > 0; offset >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tid < 256 / offset) {
      int left = offset * (2 * tid + 1) - 1, right = left + offset;
      uint carried = tree[left];
      tree[left] = tree[right];
      tree[right] += carried;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (base + tid < params->n) prefixes[base + tid] = tree[tid];
  if (base + tid + 256 < params->n) prefixes[base + tid + 256] = tree[tid + 256];
}

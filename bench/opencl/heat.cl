typedef struct { int width, height; float rate; } Params;

#define AT(x, y) before[clamp(y, 0, params->height - 1) * params->width + clamp(x, 0, params->width - 1)]

KERNEL(16, 16)(constant Params* params, const global float* before, global float* after) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= params->width || y >= params->height) return;
  float laplacian = AT(x - 1, y) + AT(x + 1, y) + AT(x, y - 1) + AT(x, y + 1) - 4 * AT(x, y);
  after[y * params->width + x] = AT(x, y) + params->rate * laplacian;
}

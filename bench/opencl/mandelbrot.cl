typedef struct { float2 corner; float pixel; uint limit, width, height; } Params;

KERNEL(8, 8)(constant Params* params, global uint* steps) {
  uint x = get_global_id(0), y = get_global_id(1), count = 0;
  if (x >= params->width || y >= params->height) return;
  float a = params->corner.x + x * params->pixel, b = params->corner.y + y * params->pixel, re = 0, im = 0;
  UNROLL for (uint limit = params->limit; count < limit && re * re + im * im <= 4; count++) {
    float next = re * re - im * im + a;
    im = 2 * re * im + b;
    re = next;
  }
  steps[y * params->width + x] = count;
}

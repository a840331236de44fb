typedef struct { float2 corner; float pixel; uint limit, width, height; } Params;

KERNEL(8, 8)(constant Params* params, global uint* steps) {
  uint x = get_global_id(0), y = get_global_id(1), count = 0;
  if (x >= params->width || y >= params->height) return;
  float2 c = params->corner + (float2)(x, y) * params->pixel, z = 0;
  UNROLL for (; count < params->limit && dot(z, z) <= 4; count++) z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
  steps[y * params->width + x] = count;
}

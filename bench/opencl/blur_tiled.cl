typedef struct { int width, height; } Params;

constant float WEIGHTS[] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

KERNEL(16, 16)(constant Params* params, const global float* image, global float* blurred) {
  local float tile[20][20];
  int x = get_global_id(0), y = get_global_id(1), column = get_local_id(0), row = get_local_id(1);
  UNROLL_ALL for (int i = row * 16 + column; i < 400; i += 256) {
    int from_x = clamp(x - column - 2 + i % 20, 0, params->width - 1);
    int from_y = clamp(y - row - 2 + i / 20, 0, params->height - 1);
    tile[i / 20][i % 20] = image[from_y * params->width + from_x];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (x >= params->width || y >= params->height) return;
  float sum = 0;
  UNROLL_ALL for (int dy = 0; dy < 5; dy++) {
    UNROLL_ALL for (int dx = 0; dx < 5; dx++) sum += WEIGHTS[dy] * WEIGHTS[dx] * tile[row + dy][column + dx];
  }
  blurred[y * params->width + x] = sum;
}

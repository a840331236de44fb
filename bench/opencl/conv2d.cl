typedef struct { int batch, channels, filters, height, width; } Params;

KERNEL(256, 1)(constant Params* params, const global float* image, const global float* weights,
    const global float* bias, global float* result) {
  int i = get_global_id(0), width = params->width, height = params->height, plane = height * width;
  if (i >= params->batch * params->filters * plane) return;
  int x = i % width, y = i / width % height, f = i / plane % params->filters, n = i / (plane * params->filters);
  float sum = bias[f];
  for (int c = 0; c < params->channels; c++) {
    int image_base = (n * params->channels + c) * plane, weight_base = (f * params->channels + c) * 9;
    UNROLL_ALL for (int ky = 0; ky < 3; ky++) {
      int iy = y + ky - 1;
      if (iy < 0 || iy >= height) continue;
      UNROLL_ALL for (int kx = 0; kx < 3; kx++) {
        int ix = x + kx - 1;
        if (ix >= 0 && ix < width) sum += image[image_base + iy * width + ix] * weights[weight_base + ky * 3 + kx];
      }
    }
  }
  result[i] = max(sum, 0.0f);
}

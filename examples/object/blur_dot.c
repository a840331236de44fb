// Blurs a picture of one white dot with ../blur.wgsl, compiled ahead of time, on OpenMP's threads.
#include <omp.h>
#include <stdio.h>

#include "blur.h"

enum { WIDTH = 641, HEIGHT = 479 };

static uint32_t image[HEIGHT][WIDTH];
static uint32_t blurred[HEIGHT][WIDTH];

static void parallel_for(void* context, uint32_t count, lanework_task* task, void* argument) {
  (void)context;
#pragma omp parallel for schedule(static, 1)
  for (uint32_t i = 0; i < count; ++i) task(argument, i);
}

int main(void) {
  const lanework_threads threads = {.parallel_for = parallel_for, .count = omp_get_max_threads()};
  blur_Params params = {.width = WIDTH, .height = HEIGHT, .sigma = 1.0f};
  image[200][300] = 0xFFFFFFFF;

  const int status =
      blur((WIDTH + BLUR_WORKGROUP_X - 1) / BLUR_WORKGROUP_X,
           (HEIGHT + BLUR_WORKGROUP_Y - 1) / BLUR_WORKGROUP_Y, 1, (lanework_buffer){&params, sizeof params},
           (lanework_buffer){image, sizeof image}, (lanework_buffer){blurred, sizeof blurred}, &threads);
  if (status != LANEWORK_OK) {
    fprintf(stderr, "blur: %s\n", lanework_status_text(status));
    return 1;
  }
  for (int x = 297; x <= 303; ++x) printf("%u%c", blurred[200][x] & 0xFF, x < 303 ? ' ' : '\n');
  return 0;
}

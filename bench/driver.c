// Calls an ahead-of-time object on the contents of files, and times it.
//
//   cc driver.c kernel.o -include kernel.h -D'ARGUMENTS=BUFFER(0),TEXTURE(1),' [-fopenmp]
//   a.out X Y Z RUNS FILE...
//
// A texture's FILE is followed by its WIDTH HEIGHT DEPTH LAYERS LEVELS. It prints the median time of RUNS
// calls, in milliseconds. If RUNS is 0, it makes one call and writes each buffer to FILE.out.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define BUFFER(i) ((lanework_buffer){given[i].data, given[i].bytes})
#define TEXTURE(i) given[i]

static void parallel_for(void* context, uint32_t count, lanework_task* task, void* argument) {
  (void)context;
#pragma omp parallel for schedule(static, 1)
  for (uint32_t i = 0; i < count; ++i) task(argument, i);
}

// As lanework places its own buffers: on huge pages, each at another offset.
static void* allocate(size_t bytes, size_t number) {
  const size_t page = 2 << 20;
  const size_t offset = number * 50752 % (128 << 10);
  const size_t size = (offset + bytes + page) / page * page;
  char* start = aligned_alloc(page, size);
  if (bytes >= page / 2) madvise(start, size, MADV_HUGEPAGE);
  return start + offset;
}

static FILE* open_or_exit(const char* path, const char* mode) {
  FILE* file = fopen(path, mode);
  if (file) return file;
  perror(path);
  exit(2);
}

static lanework_texture load(const char* path, size_t number) {
  FILE* file = open_or_exit(path, "rb");
  fseek(file, 0, SEEK_END);
  const size_t bytes = ftell(file);
  lanework_texture loaded = {.data = allocate(bytes, number)};
  rewind(file);
  loaded.bytes = fread(loaded.data, 1, bytes, file);
  fclose(file);
  return loaded;
}

static void save(const char* path, lanework_texture contents) {
  char name[4096];
  snprintf(name, sizeof name, "%s.out", path);
  FILE* file = open_or_exit(name, "wb");
  fwrite(contents.data, 1, contents.bytes, file);
  fclose(file);
}

static double milliseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e3 * time.tv_sec + 1e-6 * time.tv_nsec;
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int count, char** words) {
  const uint32_t x = atol(words[1]), y = atol(words[2]), z = atol(words[3]), runs = atol(words[4]);
  lanework_texture given[count];
  const char* paths[count];
  size_t files = 0;
  for (char** word = words + 5; *word; ++files) {
    lanework_texture* one = given + files;
    *one = load(paths[files] = *word++, files);
    uint32_t* const shape[] = {&one->width, &one->height, &one->depth, &one->layers, &one->levels};
    for (int i = 0; *word && strspn(*word, "0123456789") == strlen(*word); ++i) *shape[i] = atol(*word++);
  }

  const lanework_threads threads = {.parallel_for = parallel_for};
  const int status = kernel(x, y, z, ARGUMENTS & threads);
  if (status != LANEWORK_OK) {
    fprintf(stderr, "%s\n", lanework_status_text(status));
    return 1;
  }
  for (size_t i = 0; runs == 0 && i < files; ++i) save(paths[i], given[i]);
  if (runs == 0) return 0;

  double times[runs];
  for (const double start = milliseconds(); milliseconds() - start < 50;)
    kernel(x, y, z, ARGUMENTS & threads);
  for (uint32_t i = 0; i < runs; ++i) {
    const double start = milliseconds();
    kernel(x, y, z, ARGUMENTS & threads);
    times[i] = milliseconds() - start;
  }
  qsort(times, runs, sizeof *times, compare);
  printf("%.9f\n", times[runs / 2]);
  return 0;
}

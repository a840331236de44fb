#ifndef LANEWORK_OBJECT_COMMON_H
#define LANEWORK_OBJECT_COMMON_H

#include <stddef.h>
#include <stdint.h>

typedef struct lanework_buffer {
  void* data;
  size_t bytes;
} lanework_buffer;

/* The texels have no gaps: a layer or a slice is its rows, a level is its layers or slices, and the largest
   level comes first. For the last three members, 0 stands for 1. */
typedef struct lanework_texture {
  void* data;
  size_t bytes;
  uint32_t width;
  uint32_t height;
  uint32_t depth;  /* Of a 3D texture. */
  uint32_t layers; /* Of an array. A cube takes six. */
  uint32_t levels;
} lanework_texture;

typedef void lanework_task(void* argument, uint32_t index);

typedef struct lanework_threads {
  /* Calls task(argument, i) once for each i below count, on any threads and in any order, and returns after
     the last. It is quickest if each i gets the same thread every time. */
  void (*parallel_for)(void* context, uint32_t count, lanework_task* task, void* argument);
  void* context;
  /* The most tasks to ask for; 0 stands for the number of processors. */
  uint32_t count;
} lanework_threads;

/* After any error but the last, nothing has been written. */
enum lanework_status {
  LANEWORK_OK = 0,
  LANEWORK_TOO_SMALL = 1,
  LANEWORK_TOO_LARGE = 2,
  LANEWORK_MISALIGNED = 3,
  LANEWORK_WRONGLY_SHARED = 4,
  LANEWORK_WRONG_SHAPE = 5,
  LANEWORK_TOO_MANY_WORKGROUPS = 6,
  LANEWORK_UNSUPPORTED_PROCESSOR = 7,
  LANEWORK_OUT_OF_MEMORY = 8,
  LANEWORK_ASSERTION_FAILED = 9
};

static inline const char* lanework_status_text(int status) {
  switch (status) {
    case LANEWORK_OK: return "no error";
    case LANEWORK_TOO_SMALL: return "a buffer is null, too small, or ends inside an element";
    case LANEWORK_TOO_LARGE: return "a buffer is over the limit of its size";
    case LANEWORK_MISALIGNED: return "a buffer is misaligned";
    case LANEWORK_WRONGLY_SHARED: return "a buffer that can be written overlaps another";
    case LANEWORK_WRONG_SHAPE: return "a texture's shape does not fit its binding or its bytes";
    case LANEWORK_TOO_MANY_WORKGROUPS: return "there are more than 2^62 workgroups";
    case LANEWORK_UNSUPPORTED_PROCESSOR: return "the object has no code for this processor";
    case LANEWORK_OUT_OF_MEMORY: return "out of memory";
    case LANEWORK_ASSERTION_FAILED: return "an assertion of the kernel failed";
    default: return "not a status of lanework's";
  }
}

#if defined(__cplusplus) && __cplusplus >= 201103L
#define LANEWORK_ASSERT_LAYOUT(condition) static_assert(condition, #condition)
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define LANEWORK_ASSERT_LAYOUT(condition) _Static_assert(condition, #condition)
#else
#define LANEWORK_ASSERT_LAYOUT(condition) \
  extern char lanework_layout_is_as_in_the_shader[(condition) ? 1 : -1]
#endif

#endif

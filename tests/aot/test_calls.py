"""Calls from C: the arguments, the errors, threads and memory."""

import platform
import re
import shutil

import pytest

from objects import build, command, compile_object, run
from program import DOUBLE

SUM = """
struct Params { scale: f32, count: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> a: array<vec3f>;
@group(0) @binding(2) var<storage> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  out[id.x] = params.scale * a[id.x].y + b[id.x];
}"""

# It has a barrier, scratch memory, edges and a privatised reduction.
HISTOGRAM = """
@group(0) @binding(0) var<storage> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>, 1024>;
var<workgroup> tile: array<u32, 4096>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  tile[lane * 16] = values[id.x];
  workgroupBarrier();
  atomicAdd(&counts[tile[(255 - lane) * 16] % 1024], 1);
}"""

PTHREADS = """
#include <pthread.h>
typedef struct { lanework_task* task; void* argument; uint32_t index; } Job;
static void* start(void* job) { ((Job*)job)->task(((Job*)job)->argument, ((Job*)job)->index); return NULL; }
static void parallel_for(void* calls, uint32_t count, lanework_task* task, void* argument) {
  pthread_t threads[count];
  Job jobs[count];
  __atomic_fetch_add((int*)calls, 1, __ATOMIC_RELAXED);
  for (uint32_t i = 0; i < count; ++i)
    jobs[i] = (Job){task, argument, i}, pthread_create(threads + i, NULL, start, jobs + i);
  for (uint32_t i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}
static int calls;
static const lanework_threads threads = {parallel_for, &calls, 3};
"""


def test_a_wrong_buffer_is_named_and_nothing_is_written(architecture):
    compile_object(SUM, "--target", architecture)
    source = """
    static kernel_Params params = {2, 0};
    static float a[100][4], b[100], out[100], arena[900];
    static int call(lanework_buffer p, lanework_buffer x, lanework_buffer y, lanework_buffer z) {
      const int status = kernel(2, 1, 1, p, x, y, z, NULL);
      for (int i = 0; status != 0 && i < 900; ++i) CHECK(out[i % 100] == 0 && arena[i] == 1);
      return status;
    }
    #define PART(start, bytes) ((lanework_buffer){start, bytes})
    int main(void) {
      for (int i = 0; i < 900; ++i) arena[i] = b[i % 100] = 1, a[i % 100][1] = 3;
      const lanework_buffer p = WHOLE(params), x = WHOLE(a), y = WHOLE(b), z = WHOLE(out);
      CHECK(call(PART(&params, 7), x, y, z) == LANEWORK_TOO_SMALL);
      CHECK(call(p, x, y, PART(out, 0)) == LANEWORK_TOO_SMALL);
      CHECK(call(p, x, PART(NULL, 400), z) == LANEWORK_TOO_SMALL);
      CHECK(call(p, PART(a, 3 * 12), y, z) == LANEWORK_TOO_SMALL);
      CHECK(call(p, x, PART(b, (4ul << 30) + 4), z) == LANEWORK_TOO_LARGE);
      CHECK(call(p, x, PART(b, SIZE_MAX), z) == LANEWORK_TOO_LARGE);
      CHECK(call(p, x, y, PART((char*)out + 2, 40)) == LANEWORK_MISALIGNED);
      CHECK(call(p, x, z, z) == LANEWORK_WRONGLY_SHARED);
      CHECK(call(p, x, PART(arena, 400), PART(arena + 99, 400)) == LANEWORK_WRONGLY_SHARED);
      CHECK(call(PART(arena + 99, 8), x, y, PART(arena, 400)) == LANEWORK_WRONGLY_SHARED);
      CHECK(kernel(UINT32_MAX, UINT32_MAX, 2, p, x, y, z, NULL) == LANEWORK_TOO_MANY_WORKGROUPS);
      CHECK(kernel(2, 0, 1, p, x, y, z, NULL) == LANEWORK_OK && out[0] == 0);

      CHECK(call(p, PART(arena, 1600), PART(arena, 400), PART(arena + 401, 280)) == LANEWORK_OK);
      CHECK(arena[400] == 1 && arena[401] == 3 && arena[470] == 3 && arena[471] == 1);
      CHECK(call(p, PART(a, 16 * 50), y, z) == LANEWORK_OK && out[49] == 7 && out[50] == 1 && out[99] == 1);
      printf("%s", lanework_status_text(LANEWORK_MISALIGNED));
    }"""
    assert run(source, architecture=architecture) == "a buffer is misaligned"


KINDS = {
    "b": (
        "@group(0) @binding({0}) var<storage, read_write> r{0}: array<u32>;",
        "r{0}[0] = arrayLength(&r{0});",
        "(lanework_buffer){{d[{0}], 4 * {1}}},",
    ),
    "t": (
        "@group(0) @binding({0}) var r{0}: texture_storage_2d<r32uint, write>;",
        "textureStore(r{0}, vec2(0), vec4(textureDimensions(r{0}).x));",
        "(lanework_texture){{d[{0}], 4 * {1}, {1}, 1, 0, 0, 0}},",
    ),
}


@pytest.mark.parametrize(
    "kinds", ["", "b", "bb", "t", "tb", "btb", "bbb", "tttttb", "tttbb", "ttttbt", "b" * 100], ids=len
)
def test_arguments_arrive_in_registers_and_on_the_stack(architecture, kinds):
    declarations, body, arguments = (
        "".join(KINDS[kind][part].format(i, i + 1) for i, kind in enumerate(kinds)) for part in range(3)
    )
    source = f"{declarations} @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u)"
    compile_object(source + f"{{ if id.x == 0 {{ {body} }} }}", "--target", architecture)
    main = f"""uint32_t d[100][100];
    int main(void) {{
      CHECK(kernel(1000, 1, 1, {arguments} &threads) == 0 && calls == 1);
      for (int i = 0; i < {len(kinds)}; ++i) CHECK(d[i][0] == i + 1u);
    }}"""
    run(PTHREADS + main, architecture=architecture)


def test_two_objects_link_together():
    compile_object(DOUBLE, name="twice")
    compile_object(DOUBLE, "--set", "factor=3", name="thrice")
    source = """int main(void) {
      float x = 1, y = 0;
      CHECK(twice(1, 1, 1, WHOLE(x), WHOLE(y), NULL) == 0);
      CHECK(thrice(1, 1, 1, WHOLE(y), WHOLE(x), NULL) == 0 && x == 6);
    }"""
    run(source, "-nodefaultlibs", "-lc")


def test_calls_from_several_threads_at_once(architecture):
    compile_object(HISTOGRAM, "--target", architecture)
    source = """
    enum { COUNT = 100000 };
    static void* caller(void* number) {
      const uint32_t own = (uintptr_t)number;
      uint32_t* values = malloc(4 * COUNT);
      uint32_t expected[1024] = {-COUNT & 255};
      for (uint32_t i = 0; i < COUNT; ++i) ++expected[(values[i] = i * i / (own + 1)) % 1024];
      for (int round = 0; round < 20; ++round) {
        uint32_t counts[1024] = {0};
        const lanework_buffer given = {values, 4 * COUNT};
        CHECK(kernel(COUNT / 256 + 1, 1, 1, given, WHOLE(counts), own % 2 ? &threads : NULL) == 0);
        CHECK(memcmp(counts, expected, sizeof counts) == 0);
      }
      return NULL;
    }
    int main(void) {
      pthread_t callers[6];
      for (uintptr_t i = 0; i < 6; ++i) pthread_create(callers + i, NULL, caller, (void*)i);
      for (int i = 0; i < 6; ++i) pthread_join(callers[i], NULL);
    }"""
    run(PTHREADS + source, architecture=architecture)


def test_a_call_takes_only_its_scratch_memory_and_survives_without():
    compile_object(HISTOGRAM)
    compile_object(DOUBLE, name="twice")
    source = """
    void* __real_malloc(size_t);
    void __real_free(void*);
    static size_t taken, held;
    static int allowed = 1000;
    void* __wrap_malloc(size_t bytes) {
      if (__atomic_fetch_sub(&allowed, 1, __ATOMIC_RELAXED) <= 0) return NULL;
      __atomic_fetch_add(&taken, bytes, __ATOMIC_RELAXED), __atomic_fetch_add(&held, 1, __ATOMIC_RELAXED);
      return __real_malloc(bytes);
    }
    void __wrap_free(void* memory) {
      __atomic_fetch_sub(&held, memory != NULL, __ATOMIC_RELAXED), __real_free(memory);
    }
    static uint32_t values[1 << 20], counts[1024];
    static int call(const lanework_threads* on) {
      return kernel(4096, 1, 1, WHOLE(values), WHOLE(counts), on);
    }
    int main(void) {
      CHECK(twice(256, 1, 1, WHOLE(values), WHOLE(counts), &threads) == 0 && taken == 0);
      CHECK(call(&threads) == 0 && counts[0] == 1 << 20 && held == 0);
      CHECK(taken > 0 && taken <= 3 * (KERNEL_SCRATCH_BYTES + sizeof counts + 256));
      CHECK(KERNEL_SCRATCH_BYTES < 24000);
      allowed = 0;
      CHECK(call(&threads) == LANEWORK_OUT_OF_MEMORY && counts[0] == 1 << 20);
      allowed = 1;
      CHECK(call(&(lanework_threads){parallel_for, &calls, 40}) == 0 && counts[0] == 2 << 20 && held == 0);
    }"""
    run(PTHREADS + source, "-Wl,--wrap=malloc,--wrap=free")


def test_waiting_workgroups_finish_if_the_tasks_run_backwards():
    compile_object("""
      @group(0) @binding(0) var<storage, read_write> done: array<atomic<u32>>;
      @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
        while atomicLoad(&done[id.x]) == 0 {}
        atomicStore(&done[id.x + 1], atomicLoad(&done[id.x]) + 1);
      }""")
    run("""
    static void backwards(void* context, uint32_t count, lanework_task* task, void* argument) {
      *(uint32_t*)context = count;
      while (count-- > 0) task(argument, count);
    }
    int main(void) {
      uint32_t done[101] = {1}, tasks = 0;
      const lanework_threads threads = {backwards, &tasks, 4};
      CHECK(kernel(100, 1, 1, WHOLE(done), &threads) == 0 && done[100] == 101 && tasks == 4);
    }""")


def test_the_caller_s_floating_point_mode_is_ignored_and_kept(architecture):
    compile_object(DOUBLE, "--set", "factor=0.1", "--target", architecture)
    source = """#include <fenv.h>
    int main(void) {
      float x = 3, y = 0;
      fesetround(FE_TOWARDZERO);
      CHECK(kernel(1, 1, 1, WHOLE(x), WHOLE(y), NULL) == 0 && fegetround() == FE_TOWARDZERO);
      volatile float tenth = 0.1f;
      CHECK(y == 0x1.333334p-2f && x * tenth == 0x1.333332p-2f);
    }"""
    run(source, "-lm", architecture=architecture)


def test_a_huge_kernel_runs_on_a_stack_of_its_own(architecture):
    steps = "".join(f"v = v * y[(v + {i}) & 63] + {i};" for i in range(2500))
    source = f"""
      @group(0) @binding(0) var<storage> y: array<u32, 64>;
      @group(0) @binding(1) var<storage, read_write> out: array<u32>;
      @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
        var v = id.x; {steps} out[id.x] = v;
      }}"""
    header = compile_object(
        source, "--lanes=16", "--target", {"x86_64": "sse2"}.get(architecture, architecture)
    )
    assert int(re.search(r"SCRATCH_BYTES (\d+)", header)[1]) > 2 << 20
    main = """
    static uint32_t y[64], out[256];
    static _Alignas(64) char stack[1 << 20];
    static void* call(void* threads) {
      CHECK(kernel(4, 1, 1, WHOLE(y), WHOLE(out), threads) == 0);
      return NULL;
    }
    int main(void) {
      for (uint32_t i = 0; i < 64; ++i) y[i] = 2 * i + 1;
      pthread_attr_t attributes;
      pthread_t thread;
      memset(stack, 1, sizeof stack);
      pthread_attr_init(&attributes);
      pthread_attr_setstack(&attributes, stack, sizeof stack);
      CHECK(pthread_create(&thread, &attributes, call, NULL) == 0 && pthread_join(thread, NULL) == 0);
      size_t used = sizeof stack;
      while (stack[sizeof stack - used] == 1) --used;
      CHECK(used < 28 << 10); /* The frame of the kernel would add 17 to 60 KiB. */
      memset(out, 0, sizeof out);
      call((void*)&threads);
      for (uint32_t x = 0; x < 256; ++x) {
        uint32_t v = x;
        for (uint32_t i = 0; i < 2500; ++i) v = v * y[(v + i) & 63] + i;
        CHECK(out[x] == v);
      }
    }"""
    run(PTHREADS + main, architecture=architecture)


def test_a_texture_s_shape_is_checked():
    source = """
      @group(0) @binding(0) var picture: texture_2d_array<f32>;
      @group(0) @binding(1) var linear: sampler;
      @group(0) @binding(2) var<storage, read_write> out: vec4f;
      @compute @workgroup_size(1) fn main() {
        out = vec4(textureSampleLevel(picture, linear, vec2(0.5), 1, 0).x,
                   textureLoad(picture, vec2(0), 1, 1).x,
                   f32(textureNumLevels(picture)), f32(textureNumLayers(picture)));
      }"""
    options = ["--format=picture=r32float", "--mipmapped=picture", '--bind=linear={"filter": "linear"}']
    header = compile_object(source, *options)
    assert "texture_2d_array<f32> of r32float with levels" in header
    assert '"magFilter":"linear"' in header
    compile_object(source, options[0], name="flat")
    main = """
    #define SHAPE(...) (lanework_texture){texels, __VA_ARGS__}, WHOLE(out), NULL
    int main(void) {
      float texels[10] = {0, 0, 0, 0, 1, 2, 3, 6, 0, 7}, out[4] = {0};
      CHECK(kernel(1, 1, 1, SHAPE(36, 2, 2, 0, 2, 2)) == LANEWORK_TOO_SMALL);
      CHECK(kernel(1, 1, 1, SHAPE(40, 2, 2, 0, 2, 1)) == LANEWORK_WRONG_SHAPE);
      CHECK(kernel(1, 1, 1, SHAPE(40, 2, 2, 0, 2, 3)) == LANEWORK_WRONG_SHAPE);
      CHECK(kernel(1, 1, 1, SHAPE(32, 2, 2, 2, 0, 1)) == LANEWORK_WRONG_SHAPE);
      CHECK(kernel(1, 1, 1, SHAPE(0, 0, 2, 0, 0, 0)) == LANEWORK_WRONG_SHAPE);
      CHECK(kernel(1, 1, 1, SHAPE(0, 1 << 24, 1 << 24, 0, 1 << 24, 0)) == LANEWORK_TOO_LARGE);
      CHECK(flat(1, 1, 1, SHAPE(40, 2, 2, 0, 2, 2)) == LANEWORK_WRONG_SHAPE);
      CHECK(out[3] == 0 && kernel(1, 1, 1, SHAPE(40, 2, 2, 0, 2, 2)) == LANEWORK_OK);
      printf("%g %g %g %g", out[0], out[1], out[2], out[3]);
    }"""
    assert run(main) == "3 7 2 2"


def test_a_typed_buffer_takes_its_format():
    source = """Buffer<float4> x; RWBuffer<float> y;
      [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) { y[i] = x[i].g; }"""
    compile_object(source, "--format=x=rg8unorm", suffix=".hlsl")
    run("""int main(void) {
      uint16_t x[1] = {0xFF00};
      float y[2] = {5, 5};
      CHECK(kernel(1, 1, 1, (lanework_buffer){x, 1}, WHOLE(y), NULL) == LANEWORK_TOO_SMALL);
      CHECK(kernel(1, 1, 1, WHOLE(x), WHOLE(y), NULL) == 0 && y[0] == 1 && y[1] == 0);
    }""")


DOT = """
@group(0) @binding(0) var<storage, read_write> x: array<u32, 64>;
@group(0) @binding(1) var<storage, read_write> y: array<f32, 64>;
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
  x[i] = dot4U8Packed(x[i], x[i]) + countOneBits(x[i]);
  y[i] = y[i] * y[i] - 1;
}"""


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="it needs QEMU")
@pytest.mark.parametrize(
    ("target", "model", "output"),
    [
        ("x86-64", "qemu64", "0 35 unfused"),
        ("x86-64", "SandyBridge", "0 35 unfused"),
        ("x86-64", "Haswell,-xsave", "0 35 unfused"),
        ("x86-64", "Haswell", "0 35 fused"),
        ("avx2,avx512", "Nehalem", "7 16909060 unfused"),
    ],
)
def test_the_best_code_that_the_processor_can_run_is_picked(target, model, output):
    compile_object(DOT, "--target", target)
    program = build("""int main(void) {
      uint32_t x[64] = {0x01020304};
      float y[64] = {1 + 0x1p-13f};
      const int status = kernel(1, 1, 1, WHOLE(x), WHOLE(y), NULL);
      printf("%d %u %s", status, x[0], y[0] == 0x1p-12f + 0x1p-26f ? "fused" : "unfused");
    }""")
    assert command("qemu-x86_64", "-cpu", model, *program).splitlines()[-1] == output

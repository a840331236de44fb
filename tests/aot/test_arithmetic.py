"""What SSE2 code computes without an instruction or a library, against the C library."""

import platform

import pytest

from objects import compile_object, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs x86")

HARNESS = """
#include <math.h>
#define HALF(x) __extension__(_Float16)(x)
enum { COUNT = 1 << 16 };
static T x[3][COUNT], y[COUNT];
static uint64_t state = 1;
static uint64_t next(void) { return state ^= state << 13, state ^= state >> 7, state ^= state << 17; }
// Any bits; or few bits, which make ties; or a special value.
static T draw(void) {
  const T special[] = {0, -0.0, INFINITY, -INFINITY, NAN, 0.5, -0.5, 1, 65520, 0x1p23 - 0.5, 0x1p-25};
  const uint64_t bits = next();
  T any;
  memcpy(&any, &bits, sizeof any);
  const double few = ldexp((int)(bits % 8192) - 4096, (int)(next() % 60) - 36);
  const double nudged = few * (1 + ldexp(1, -(int)(next() % 54)));
  const uint64_t kind = next() % 16;
  return kind < 4 ? any : kind < 10 ? few : kind < 15 ? nudged : special[bits % 11];
}
int main(void) {
  for (int round = 0; round < 8; ++round) {
    for (int i = 0; i < COUNT; ++i) {
      x[0][i] = draw(), x[1][i] = draw();
      x[2][i] = i % 4 == 0 ? -x[0][i] * x[1][i] : draw();
    }
    CHECK(kernel(COUNT / 64, 1, 1, WHOLE(x), WHOLE(y), NULL) == 0);
    for (int i = 0; i < COUNT; ++i) {
      const T a = x[0][i], b = x[1][i], c = x[2][i], right = RIGHT;
      if (isnan(right) ? !isnan(y[i]) : memcmp(&right, y + i, sizeof right) != 0)
        return printf("%a %a %a give %a, not %a", a, b, c, y[i], right), 1;
    }
  }
}"""

DOUBLES = """StructuredBuffer<double> x : register(t0); RWStructuredBuffer<double> y : register(u1);
[numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) {
  double a = x[i], b = x[i + 65536], c = x[i + 131072];
  y[i] = RESULT;
}"""

FLOATS = """enable f16;
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  let a = x[id.x]; let b = x[id.x + 65536]; let c = x[id.x + 131072];
  y[id.x] = RESULT;
}"""


@pytest.mark.parametrize(
    ("expression", "in_c"),
    [
        ("floor(a)", "floorf(a)"),
        ("ceil(a)", "ceilf(a)"),
        ("trunc(a)", "truncf(a)"),
        ("round(a)", "nearbyintf(a)"),
        ("fma(a, b, c)", "fmaf(a, b, c)"),
        ("f32(f16(a))", "HALF(a)"),
        ("f32(floor(f16(a)))", "floorf(HALF(a))"),
        ("f32(clamp(f16(a), 0.5h, 2h))", "fminf(fmaxf(HALF(a), 0.5), 2)"),
    ],
)
def test_floats(expression, in_c):
    compile_object(FLOATS.replace("RESULT", expression), "--target=sse2", "--strict")
    run(HARNESS, "-DT=float", f"-DRIGHT={in_c}", "-lm")


@pytest.mark.parametrize(
    ("expression", "in_c"), [("fma(a, b, c)", "fma(a, b, c)"), ("(float16_t)a", "HALF(a)")]
)
def test_doubles(expression, in_c):
    compile_object(DOUBLES.replace("RESULT", expression), "--target=sse2", "--strict", suffix=".hlsl")
    run(HARNESS, "-DT=double", f"-DRIGHT={in_c}", "-lm")

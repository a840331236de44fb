"""The header: the languages that take it, its structs and its names."""

import re
import shutil
from pathlib import Path

import pytest

from objects import STRICT, command, compile_object, run
from program import DOUBLE

NESTED = """enable f16;
struct Light { colour: vec3f, power: f32, axes: mat3x3f, half: vec3h }
struct Scene {
  count: atomic<u32>, @align(32) lights: array<Light, 2>, @size(20) gain: i32, points: array<vec3f>,
}
@group(0) @binding(0) var<storage, read_write> scene: Scene;
@compute @workgroup_size(1) fn main() {
  let light = scene.lights[1];
  atomicAdd(&scene.count, arrayLength(&scene.points));
  scene.points[0] = light.axes[2] * light.power + light.colour * f32(scene.gain) + vec3f(light.half);
}"""

CBUFFER = """
struct Inner { float a; float2 b; };
cbuffer Settings {
  float weights[3]; float after; Inner inner[2]; int tail; row_major float2x3 m; bool flag; double d;
};
struct Packed { float3 v; Inner inner; };
RWStructuredBuffer<Packed> results;
[numthreads(1, 1, 1)] void main() {
  results[1].v = float3(weights[1] + weights[2], after + inner[0].b.y + inner[1].a, tail + m[0][1] + m[1][2]);
  results[1].inner.b.y = flag ? (float)d : 0;
}"""

KEYWORDS = """
struct Q { _LP64: u32, KEYWORDS_WORKGROUP_X: u32 }
struct P { keywords_Q: Q, other: Q }
@group(0) @binding(4) var<storage> p: P;
struct int {
  double: u32, double_1: u32, signed: u32, linux: u32, uint32_t: u32, _Bool: u32, größe: u32, padding: u32,
  WIDTH: u32, _own: u32, @align(16) NAN: u32,
}
@group(0) @binding(0) var<storage, read_write> char: int;
@group(0) @binding(1) var<storage> threads: u32;
@group(0) @binding(2) var<storage> x: u32;
@group(0) @binding(3) var<storage> lanework_buffer: u32;
@compute @workgroup_size(1) fn main() {
  char.double = char.double_1 + threads + x + lanework_buffer;
  _ = p;
}"""


def parameters(header):
    return re.findall(r"^    lanework_\w+ (\w+),", header, re.MULTILINE)


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_several_headers_compile_together(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is absent")
    sources = {"a": NESTED, "b": NESTED, "keywords": KEYWORDS, "plain": DOUBLE, "cbuffer": CBUFFER}
    for name, source in sources.items():
        compile_object(source, "--target=sse2", name=name, suffix=".hlsl" if source is CBUFFER else ".wgsl")
    Path("all").write_text(
        "#include <math.h>\n" + "".join(f'#include "{name}.h"\n' for name in [*sources, "a"])
    )
    for standard in ["c99", "gnu11", "c2x", "c++98", "c++20"]:
        language = "c++" if "+" in standard else "c"
        command(compiler, "-x", language, f"-std={standard}", *STRICT, "-fsyntax-only", "all")


@pytest.mark.parametrize("standard", ["c99", "c11"])
def test_the_assertions_notice_another_layout(standard):
    Path("kernel.h").write_text(compile_object(NESTED).replace("float power;", "double power;"))
    command("cc", f"-std={standard}", "-fsyntax-only", "kernel.h", status=1)


def test_cpp_links_with_the_function():
    compile_object(DOUBLE)
    Path("main.cpp").write_text("""#include "kernel.h"
      int main() { float x = 3, y = 0; return kernel(1, 1, 1, {&x, 4}, {&y, 4}, nullptr) || y != 6; }""")
    command("c++", *STRICT, "main.cpp", "kernel.o", "-o", "main")
    command("./main")


def test_wgsl_reads_what_c_wrote(architecture):
    compile_object(NESTED, "--target", architecture)
    source = """int main(void) {
      kernel_Scene scene = {.count = 4, .gain = -2};
      scene.lights[1] = (kernel_Light){{1, 2, 3}, 10, {{0}, {0}, {4, 5, 6}}, .half = {0, 0, 0x3800}};
      CHECK(kernel(1, 1, 1, WHOLE(scene), NULL) == 0);
      printf("%u %g %g %g", scene.count, scene.points[0][0], scene.points[0][1], scene.points[0][2]);
    }"""
    # The struct's own padding has room for a second point.
    assert run(source, architecture=architecture) == "6 38 46 54.5"


def test_hlsl_reads_what_c_wrote():
    compile_object(CBUFFER, suffix=".hlsl")
    source = """int main(void) {
      kernel_Settings s = {.weights_last = 2, .after = 10, .inner_last.a = 30, .tail = 100, .flag = 1};
      s.weights[1][0] = 1, s.inner[0].value.b[1] = 20, s.m[0][1] = 200, s.m_last[2] = 300, s.d = 0.5;
      kernel_Packed out[2];
      CHECK(kernel(1, 1, 1, WHOLE(s), WHOLE(out), NULL) == 0);
      printf("%g %g %g %g", out[1].v[0], out[1].v[1], out[1].v[2], out[1].inner.b[1]);
    }"""
    assert run(source) == "3 60 600 0.5"


def test_reserved_names_are_changed_and_others_kept():
    header = compile_object(KEYWORDS)
    members = " ".join(re.findall(r"offsetof\(kernel_int, (\w+)\)", header))
    assert members == "double_2 double_1 signed_1 linux_1 uint32_t_1 Bool gr_e padding WIDTH _own NAN_1"
    assert parameters(header) == ["char_1", "threads_1", "x_1", "lanework_buffer_1", "p"]


def test_the_parameters_are_the_entry_point_s_bindings_in_order():
    source = """
      @group(1) @binding(0) var<storage, read_write> c: u32;
      @group(0) @binding(10) var<storage> b: u32;
      @group(0) @binding(9) var<uniform> a: u32;
      @group(0) @binding(3) var<storage, read_write> unused: u32;
      @compute @workgroup_size(1) fn other() { unused = 1; }
      @compute @workgroup_size(1) fn main() { c = a - b; }"""
    assert parameters(compile_object(source, "--entry=main")) == ["a", "b", "c"]
    run("""int main(void) {
      uint32_t a = 9, b = 2, c;
      CHECK(kernel(1, 1, 1, WHOLE(a), WHOLE(b), WHOLE(c), NULL) == 0 && c == 7);
    }""")

"""Times pairs of kernels that do alike work, of which one is written in a way that is harder to compile."""

import statistics
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from bench.case import Buffers, Case, Expected, Rows, error_of
from bench.job import BenchError, Job
from bench.measure import Benchmark
from bench.suite.common import blocks, floats, integers, params, sample, shader, wide, zeros
from bench.suite.networks import matmul

HEADER = """enable f16;
@group(0) @binding(0) var<uniform> params: vec4u;
@group(0) @binding(1) var<storage> x: array<{}>;
@group(0) @binding(2) var<storage, read_write> y: array<{}>;
"""
IDS = "@builtin(global_invocation_id) id: vec3u"


def written(folder: Path, name: str, text: str) -> Path:
    (path := folder / f"{name}.wgsl").write_text(text, encoding="utf-8")
    return path


def tiled_product(folder: Path, tile: int) -> Case:
    text = shader("matmul_tiled").read_text(encoding="utf-8").replace("TILE = 16u", f"TILE = {tile}u")
    return replace(
        matmul("matmul_tiled", tile, 480, 480, 480), shader=written(folder, f"tiles_of_{tile}", text)
    )


def polynomial(folder: Path, dtype: DTypeLike) -> Case:
    count, scalar = 1 << 20, f"f{8 * np.dtype(dtype).itemsize}"
    coefficients = [(-1) ** i / (i + 1) for i in range(24)]
    horner = "".join(f"sum = sum * v + {value:.6f};" for value in coefficients)
    body = f"let v = x[id.x]; var sum = {scalar}(0); {horner} y[id.x] = sum;"
    text = (
        HEADER.format(scalar, scalar)
        + f"@compute @workgroup_size(256) fn main({IDS}) {{ _ = params; {body} }}"
    )

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(0), 1: floats(rng, count, scale=0.5, dtype=dtype), 2: zeros(count, dtype=dtype)}

    def reference(buffers: Buffers) -> Expected:
        return {2: np.polyval(coefficients, wide(buffers[1]))}

    path = written(folder, f"polynomial_{scalar}", text)
    return Case(path, "", (count // 256, 1, 1), inputs, reference, 0, count, 64 * float(np.finfo(dtype).eps))


def column_sums(folder: Path, is_uniform: bool) -> Case:
    batch, rows, columns = 8, 64, 1024
    stride, width = ("params.x", "params.y") if is_uniform else ("1u", f"{columns}u")
    body = f"""_ = params; var sum = 0.0;
      for (var i = 0u; i < {rows}; i++) {{
        sum += x[((id.x / {width} * {rows} + i) * {width} + id.x % {width}) * {stride}];
      }}
      y[id.x] = sum;"""
    text = HEADER.format("f32", "f32") + f"@compute @workgroup_size(64) fn main({IDS}) {{ {body} }}"

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(1, columns), 1: floats(rng, batch, rows, columns), 2: zeros(batch, columns)}

    path = written(folder, "uniform_stride" if is_uniform else "constant_stride", text)
    return Case(
        path, "", (batch * columns // 64, 1, 1), inputs, lambda buffers: {2: wide(buffers[1]).sum(1)}, 0, 1
    )


def stencil(folder: Path, taps: int) -> Case:
    size = 512
    weights = np.random.default_rng(2).uniform(0, 1, (taps, taps)).round(4)
    terms = "".join(
        f"sum += {weight} * at(p + vec2({dx - taps // 2}, {dy - taps // 2}));\n"
        for (dy, dx), weight in np.ndenumerate(weights)
    )
    text = f"""{HEADER.format("f32", "f32")}
      fn at(p: vec2i) -> f32 {{
        let q = vec2u(clamp(p, vec2(0), vec2i(params.xy) - 1));
        return x[q.y * params.x + q.x];
      }}
      @compute @workgroup_size(16, 16) fn main({IDS}) {{
        if any(id.xy >= params.xy) {{ return; }}
        let p = vec2i(id.xy); var sum = 0.0; {terms} y[id.y * params.x + id.x] = sum;
      }}"""

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(size, size), 1: floats(rng, size, size), 2: zeros(size, size)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(size, 32)
        windows = sliding_window_view(np.pad(wide(buffers[1]), taps // 2, "edge"), weights.shape)
        return {2: Rows(at, np.tensordot(windows[at], weights))}

    grid = (blocks(size, 16), blocks(size, 16), 1)
    return Case(written(folder, f"stencil_of_{taps}", text), "", grid, inputs, reference, 0, taps**2)


def table(folder: Path, keyword: str) -> Case:
    count, entries = 1 << 20, np.random.default_rng(2).integers(0, 2**32, 256)
    text = f"""{HEADER.format("u32", "u32")}
      {keyword} table = array<u32, 256>({", ".join(map(str, entries))});
      @compute @workgroup_size(64) fn main({IDS}) {{ _ = params; y[id.x] = table[x[id.x] & 255]; }}"""

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(0), 1: integers(rng, count), 2: zeros(count, dtype=np.uint32)}

    path = written(folder, f"{keyword.removeprefix('var<').strip('>')}_table", text)
    return Case(path, "", (count // 64, 1, 1), inputs, lambda buffers: {2: entries[buffers[1] & 255]}, 0, 1)


def pairs(folder: Path) -> list[tuple[Case, Case]]:
    """A case's `least_flops` is its work, in any unit that the pair shares."""
    return [
        (tiled_product(folder, 16), tiled_product(folder, 12)),
        (polynomial(folder, np.float32), polynomial(folder, np.float16)),
        (column_sums(folder, False), column_sums(folder, True)),
        (stencil(folder, 7), stencil(folder, 21)),
        (table(folder, "const"), table(folder, "var<private>")),
    ]


def measure(benchmark: Benchmark) -> int:
    print(f"{'easy':<18}{'ms':>8}  {'hard':<18}{'ms':>8}{'ratio':>8}{'compile ms':>16}")
    for pair in pairs(benchmark.folder):
        timers = []
        for case in pair:
            job = Job(case, benchmark.folder)
            loaded, outputs = benchmark.lanework.load(job)
            if not error_of(outputs, job.expected) <= case.tolerance:
                raise BenchError(f"the result of {case.name} is wrong")
            timers.append(loaded)
        method = benchmark.method
        rounds = [[one.time(method.runs_for(one)) for one in timers] for _ in range(max(method.rounds, 1))]
        easy, hard = (statistics.median(times) for times in zip(*rounds, strict=True))
        ratio = hard / pair[1].least_flops / (easy / pair[0].least_flops)
        compiling = "".join(f"{one.compile_ms:>8.0f}" for one in timers)
        print(f"{pair[0].name:<18}{easy:>8.3f}  {pair[1].name:<18}{hard:>8.3f}{ratio:>8.2f}{compiling}")
    return 0

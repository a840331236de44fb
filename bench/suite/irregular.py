"""Kernels whose loops or addresses depend on their data."""

import numpy as np

from bench.case import Array, Buffers, Case, Expected, Kernel, Rows
from bench.suite.common import blocks, floats, in_rows, integers, params, sample, shader, wide, zeros

MANDELBROT_LIMIT = 256
MANDELBROT_MEAN_STEPS = 62
"""Over the view below, rounded down."""


def escape_steps(points: Array) -> Array:
    steps = np.zeros(points.size, np.uint32)
    inside, c, z = np.arange(points.size), points, np.zeros_like(points)
    for _ in range(MANDELBROT_LIMIT):
        stays = z.real**2 + z.imag**2 <= 4
        inside, c, z = inside[stays], c[stays], z[stays]
        z = z * z + c
        steps[inside] += 1
    return steps


def mandelbrot(width: int, height: int) -> Case:
    n = width * height
    corner, pixel = -2.25 - 1.125j, 3 / width

    def inputs(_: np.random.Generator) -> Buffers:
        uniforms = params(corner.real, corner.imag, pixel, MANDELBROT_LIMIT, width, height)
        return {0: uniforms, 1: zeros(n, dtype=np.uint32)}

    def reference(_: Buffers) -> Expected:
        """Near the edge the count depends on rounding, so only points that survive a nudge are checked."""
        at = sample(n, 2**15)
        points = corner + (at % width + at // width * 1j) * pixel
        steps = escape_steps(points)
        nudged = [escape_steps(points + 2e-5 * direction) for direction in (1, -1, 1j, -1j)]
        stable = np.all(nudged == steps, axis=0)
        return {1: Rows(at[stable], steps[stable])}

    grid = (blocks(width, 8), blocks(height, 8), 1)
    least_flops = 8 * MANDELBROT_MEAN_STEPS * n
    return Case(shader("mandelbrot"), f"{width}x{height}", grid, inputs, reference, 4 * n, least_flops)


def collatz(count: int) -> Case:
    limit = 100_000  # No path from below this overflows.

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: integers(rng, count, low=1, high=limit), 1: zeros(count, dtype=np.uint32)}

    def reference(buffers: Buffers) -> Expected:
        starts, start_of = np.unique(buffers[0], return_inverse=True)
        steps = np.zeros(starts.size, np.uint32)
        going, n = np.arange(starts.size), starts.astype(np.int64)
        while going.size:
            going, n = going[n > 1], n[n > 1]
            n = np.where(n & 1, 3 * n + 1, n >> 1)
            steps[going] += 1
        return {1: steps[start_of]}

    return Case(shader("collatz"), f"{count}", in_rows(count), inputs, reference, 8 * count, 0)


def spmv(rows: int) -> Case:
    """Rows have 4 to 28 entries, scattered over a band about the diagonal, as a mesh's matrix has."""
    mean_length, band = 16, 2**15
    entries = rows * mean_length

    def inputs(rng: np.random.Generator) -> Buffers:
        spread = rng.integers(-12, 13, rows // 2)
        lengths = mean_length + rng.permutation(np.concatenate([spread, -spread]))
        row_starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint32)
        columns = (
            np.repeat(np.arange(rows, dtype=np.uint32), lengths) + integers(rng, entries, high=band)
        ) % rows
        values, x = floats(rng, entries), floats(rng, rows)
        return {0: params(rows), 1: row_starts, 2: columns, 3: values, 4: x, 5: zeros(rows)}

    def reference(buffers: Buffers) -> Expected:
        products = wide(buffers[3]) * buffers[4][buffers[2]]
        return {5: np.add.reduceat(products, buffers[1][:-1].astype(np.intp))}

    grid = (blocks(rows, 64), 1, 1)
    return Case(shader("spmv"), f"{rows} rows", grid, inputs, reference, 8 * entries + 12 * rows, 2 * entries)


KERNELS = [
    Kernel(mandelbrot(44, 33), mandelbrot(1536, 1152), mandelbrot(4096, 3072)),
    Kernel(collatz(101), collatz(125_000), collatz(1_000_000)),
    Kernel(spmv(150), spmv(750_000), spmv(2_000_000)),
]

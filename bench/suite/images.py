"""Stencils, and a transpose."""

from collections.abc import Callable

import numpy as np

from bench.case import Array, Buffers, Case, Expected, Kernel, Rows
from bench.suite.common import blocks, floats, params, sample, shader, wide, zeros

Neighbour = Callable[[int, int], Array]
"""The pixels at an offset (dx, dy), clamped to the image."""


def stencil(
    name: str,
    workgroup: tuple[int, int],
    size: tuple[int, int],
    more_params: tuple[float, ...],
    formula: Callable[[Neighbour], Array],
    flops_per_pixel: int,
) -> Case:
    width, height = size
    n = width * height

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(width, height, *more_params), 1: floats(rng, height, width), 2: zeros(n)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(height, 256)

        def neighbour(dx: int, dy: int) -> Array:
            rows = buffers[1].take(at + dy, axis=0, mode="clip")
            return wide(rows.take(np.arange(width) + dx, axis=1, mode="clip"))

        return {2: Rows(at, formula(neighbour))}

    grid = (blocks(width, workgroup[0]), blocks(height, workgroup[1]), 1)
    return Case(shader(name), f"{width}x{height}", grid, inputs, reference, 8 * n, flops_per_pixel * n)


def heat(width: int, height: int) -> Case:
    rate = 0.2

    def formula(at: Neighbour) -> Array:
        return np.asarray(at(0, 0) + rate * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0)))

    return stencil("heat", (16, 16), (width, height), (rate,), formula, 7)


def blur_tiled(width: int, height: int) -> Case:
    weights = {-2: 1 / 16, -1: 4 / 16, 0: 6 / 16, 1: 4 / 16, 2: 1 / 16}

    def formula(at: Neighbour) -> Array:
        return np.asarray(sum(weights[dx] * weights[dy] * at(dx, dy) for dx in weights for dy in weights))

    return stencil("blur_tiled", (16, 16), (width, height), (), formula, 50)


def blur_vertical(width: int, height: int) -> Case:
    radius = 4
    taps = range(-radius, radius + 1)

    def formula(at: Neighbour) -> Array:
        return np.asarray(sum(at(0, dy) for dy in taps) / len(taps))

    return stencil("blur_vertical", (1, 64), (width, height), (radius,), formula, len(taps))


def transpose(rows: int, columns: int) -> Case:
    n = rows * columns

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(rows, columns), 1: floats(rng, rows, columns), 2: zeros(n)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(columns, 512)
        return {2: Rows(at, buffers[1][:, at].T)}

    grid = (blocks(columns, 16), blocks(rows, 16), 1)
    return Case(shader("transpose"), f"{rows}x{columns}", grid, inputs, reference, 8 * n, 0, tolerance=0)


KERNELS = [
    Kernel(heat(41, 30), heat(5000, 3000), heat(8000, 7000)),
    Kernel(blur_tiled(41, 30), blur_tiled(4000, 3000), blur_tiled(7680, 5120)),
    Kernel(blur_vertical(21, 100), blur_vertical(4000, 3000), blur_vertical(8000, 3000)),
    Kernel(transpose(30, 41), transpose(4096, 4096), transpose(8192, 7168)),
]

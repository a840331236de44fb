"""The reference kernels in Tile IR. Each argument is a binding, and the first is the output."""

from collections.abc import Callable

import numpy as np

from bench.case import Array, Buffers, Case, Kernel
from bench.suite.common import floats, wide
from bench.suite.seeds import SEEDS

EPS = 1e-5

Argument = int | float | tuple[int, ...]
"""A number, or the shape of an array."""


def seed(
    name: str, grid: tuple[int, int, int], arguments: list[Argument], reference: Callable[[Buffers], Array]
) -> Case:
    def value_of(rng: np.random.Generator, argument: Argument) -> Array:
        if isinstance(argument, tuple):
            return floats(rng, *argument) + np.float32(1.5)
        return np.array([argument], np.int32 if isinstance(argument, int) else np.float32)

    return Case(
        SEEDS / f"tile_ir/{name}.tileirbc",
        "",
        grid,
        lambda rng: {binding: value_of(rng, argument) for binding, argument in enumerate(arguments)},
        lambda buffers: {0: reference({binding: wide(array) for binding, array in buffers.items()})},
        least_bytes=0,
        least_flops=0,
        tolerance=1e-4,
        entry=f"{name}_entry",
    )


def standardized(x: Array) -> Array:
    return np.asarray((x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPS))


def sparsemax(x: Array) -> Array:
    thresholds = (np.sort(x)[:, ::-1].cumsum(-1) - 1) / np.arange(1, x.shape[1] + 1)
    return np.asarray(np.maximum(x - thresholds.max(-1, keepdims=True), 0))


def cases(rows: int, n: int, area: int) -> list[Case]:
    both: list[Argument] = [(rows, n), rows, n, n, 1, 1, 1024, n, 1, (rows, n), rows, n, n, 1]
    affine: list[Argument] = [*both, (n,), n, 1, (n,), n, 1, 1, 1, EPS, 0.0]
    images, channel, size = (2, 320, area), (320, 1), 640 * area
    return [
        seed("layer_norm_f32", (rows, 1, 1), affine, lambda b: standardized(b[9]) * b[14] + b[17]),
        seed(
            "rms_norm_f32",
            (rows, 1, 1),
            affine,
            lambda b: b[9] / np.sqrt((b[9] ** 2).mean(-1, keepdims=True) + EPS) * b[14] + b[17],
        ),
        seed("sparsemax_f32", (rows, 1, 1), both, lambda b: sparsemax(b[9])),
        seed("sparsemax_f32_wide", (rows, 1, 1), [(rows, n), (rows, n), rows, n], lambda b: sparsemax(b[1])),
        seed(
            "group_norm_f32",
            (2, 32, 1),
            [images, images, channel, channel, 320, 32, area, EPS],
            lambda b: standardized(b[1].reshape(2, 32, -1)).reshape(images) * b[2] + b[3],
        ),
        seed(
            "batch_norm_inference_f32",
            (-(-size // 128), 1, 1),
            [images, images, *[channel] * 4, 320, area, 1, 1, 1, 1, EPS, size],
            lambda b: (b[1] - b[4]) / np.sqrt(b[5] + EPS) * b[2] + b[3],
        ),
    ]


TILE_SEEDS = [
    Kernel(small, large, large)
    for small, large in zip(cases(5, 333, 7), cases(4096, 1024, 4096), strict=True)
]

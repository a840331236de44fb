"""Kernels whose invocations work together: reductions, a scan, a sort and atomics."""

import numpy as np

from bench.case import Buffers, Case, Expected, Kernel, Rows
from bench.suite.common import (
    blocks,
    floats,
    in_rows,
    integers,
    padded_rows,
    params,
    repeated,
    sample,
    shader,
    wide,
    zeros,
)

CHUNK = 2**18
"""How many elements a reference counts at once, to stay in the cache."""


def reduce_tree(n: int, groups: int) -> Case:
    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(n), 1: floats(rng, n), 2: zeros(groups)}

    def reference(buffers: Buffers) -> Expected:
        by_invocation = padded_rows(buffers[1], groups * 256).sum(axis=0, dtype=np.float64)
        return {2: by_invocation.reshape(groups, 256).sum(axis=1)}

    return Case(shader("reduce_tree"), f"{n}", (groups, 1, 1), inputs, reference, 4 * (n + groups), n)


def dot_subgroup(n: int) -> Case:
    groups = blocks(n, 1024)

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(n // 4), 1: floats(rng, n), 2: floats(rng, n), 3: zeros(groups)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(groups, 4096)
        a, b = (padded_rows(buffers[binding], 1024)[at] for binding in (1, 2))
        return {3: Rows(at, (wide(a) * b).sum(axis=1))}

    return Case(shader("dot_subgroup"), f"{n}", (groups, 1, 1), inputs, reference, 8 * n + 4 * groups, 2 * n)


def prefix_sum(n: int) -> Case:
    groups = blocks(n, 512)

    def inputs(rng: np.random.Generator) -> Buffers:
        prefixes, totals = zeros(n, dtype=np.uint32), zeros(groups, dtype=np.uint32)
        return {0: params(n), 1: integers(rng, n, high=1000), 2: prefixes, 3: totals}

    def reference(buffers: Buffers) -> Expected:
        values = padded_rows(buffers[1], 512)
        inclusive = np.cumsum(values, axis=1, dtype=np.uint32)
        at = sample(n, 2**20)
        return {2: Rows(at, inclusive.ravel()[at] - buffers[1][at]), 3: inclusive[:, -1].copy()}

    return Case(shader("prefix_sum"), f"{n}", in_rows(groups), inputs, reference, 8 * n + 4 * groups, 0)


def bitonic_sort(groups: int) -> Case:
    n = groups * 512

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: integers(rng, groups, 512), 1: zeros(n, dtype=np.uint32)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(groups, 4096)
        return {1: Rows(at, np.sort(buffers[0][at], axis=1))}

    return Case(shader("bitonic_sort"), f"{groups}x512", (groups, 1, 1), inputs, reference, 8 * n, 0)


def histogram(n: int, groups: int) -> Case:
    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(n), 1: integers(rng, n), 2: zeros(256, dtype=np.uint32)}

    def reference(buffers: Buffers) -> Expected:
        bins = np.zeros(256, np.int64)
        for pixels in np.array_split(buffers[1], blocks(n, CHUNK)):
            luminance = 54 * (pixels & 255) + 183 * (pixels >> 8 & 255) + 19 * (pixels >> 16 & 255)
            bins += np.bincount(luminance >> 8, minlength=256)
        return {2: bins}

    return Case(shader("histogram"), f"{n}", (groups, 1, 1), inputs, reference, 4 * n + 1024, 0)


def grid_count(count: int, side: int) -> Case:
    """`side` is a power of two, so that a point's cell does not depend on whether multiply-add is fused."""

    def inputs(rng: np.random.Generator) -> Buffers:
        points = repeated(lambda n: rng.triangular(-1, 0, 1, n).astype(np.float32), count, 2)
        return {0: params(count, side), 1: points, 2: zeros(side * side, dtype=np.uint32)}

    def reference(buffers: Buffers) -> Expected:
        cells = np.zeros(side * side, np.int64)
        for points in np.array_split(buffers[1], blocks(count, CHUNK)):
            cell = np.minimum(((points * 0.5 + 0.5) * side).astype(np.int32), side - 1)
            cells += np.bincount(cell[:, 1] * side + cell[:, 0], minlength=side * side)
        return {2: cells}

    grid = in_rows(blocks(count, 64))
    return Case(shader("grid_count"), f"{count}", grid, inputs, reference, 8 * count + 4 * side**2, 4 * count)


KERNELS = [
    Kernel(reduce_tree(5000, 3), reduce_tree(28 * 2**20, 1024), reduce_tree(112 * 2**20, 1024)),
    Kernel(dot_subgroup(4004), dot_subgroup(16 * 2**20), dot_subgroup(56 * 2**20)),
    Kernel(prefix_sum(1300), prefix_sum(8 * 2**20), prefix_sum(40 * 2**20)),
    Kernel(bitonic_sort(3), bitonic_sort(2048), bitonic_sort(24576)),
    Kernel(histogram(5000, 3), histogram(24_000_000, 1024), histogram(112_000_000, 1024)),
    Kernel(grid_count(1000, 8), grid_count(8_000_000, 256), grid_count(32_000_000, 256)),
]

"""Real shaders from other people's generators, read from the folder shared/seeds beside the checkout."""

import os
from pathlib import Path

import numpy as np

from bench.case import ROOT, Array, Buffers, Case, Expected, Kernel, Rows
from bench.suite.common import floats, integers, sample, wide

SEEDS = Path(os.environ.get("LANEWORK_SHARED", ROOT.parent / "shared")) / "seeds"

Q4_0_BLOCK = np.dtype([("scale", "<f2"), ("nibbles", "u1", 16)])
Q4_0_WEIGHTS = 32


def random_q4_0(rng: np.random.Generator, n: int, k: int) -> Array:
    blocks = np.empty((n, k // Q4_0_WEIGHTS), Q4_0_BLOCK)
    blocks["scale"] = floats(rng, *blocks.shape, scale=0.02, dtype=np.float16)
    blocks["nibbles"] = integers(rng, *blocks.shape, 4).view(np.uint8)
    return blocks


def q4_0_product(blocks: Array, x: Array) -> Array:
    nibbles = blocks["nibbles"]
    weights = np.concatenate([nibbles & 15, nibbles >> 4], axis=-1).astype(np.int8) - 8
    sums = np.einsum("nbj,bj->nb", weights, x.astype(np.float64).reshape(-1, Q4_0_WEIGHTS))
    return np.asarray((sums * blocks["scale"].astype(np.float64)).sum(axis=1))


def swiglu(n: int, k: int) -> Case:
    def inputs(rng: np.random.Generator) -> Buffers:
        return {
            0: random_q4_0(rng, n, k),
            1: random_q4_0(rng, n, k),
            2: rng.uniform(-1, 1, k).astype(np.float32),
            3: np.zeros(n, np.float32),
            4: np.array([n, k, 0, 0], np.uint32),
        }

    def reference(buffers: Buffers) -> Expected:
        at = sample(n, 2048)
        gate, up = (q4_0_product(buffers[binding][at], buffers[2]) for binding in (0, 1))
        return {3: Rows(at, gate / (1 + np.exp(-gate)) * up)}

    return Case(
        SEEDS / "swiglu_q4_0.wgsl",
        f"{n}x{k}",
        ((n + 3) // 4, 1, 1),
        inputs,
        reference,
        least_bytes=2 * n * k // Q4_0_WEIGHTS * Q4_0_BLOCK.itemsize + 4 * (n + k),
        least_flops=4 * n * k,
        entry="ffn_swiglu_q4_0",
    )


def gemm(m: int, k: int, n: int, batch: int = 1) -> Case:
    """A has the batch, and B is broadcast."""

    def shape_words(batches: int, rows: int, columns: int) -> list[int]:
        return [batches, rows, columns, 0, rows * columns, columns]

    def inputs(rng: np.random.Generator) -> Buffers:
        uniforms = np.zeros(32, np.int32)
        uniforms[:2] = np.array([np.nan, np.inf], np.float32).view(np.int32)
        uniforms[4:10] = shape_words(batch, m, k)
        uniforms[12:18] = shape_words(1, k, n)
        uniforms[20:29] = [*shape_words(batch, m, n), m, n, k]
        return {
            0: np.zeros((batch, m, n), np.float32),
            1: rng.uniform(-1, 1, (batch, m, k)).astype(np.float32),
            2: rng.uniform(-1, 1, (k, n)).astype(np.float32),
            3: uniforms,
        }

    def reference(buffers: Buffers) -> Expected:
        return {0: wide(buffers[1]) @ wide(buffers[2])}

    return Case(
        SEEDS / "tfjs_gemm.wgsl",
        f"{m}x{n}x{k}",
        (n // 32, m // 32, batch),
        inputs,
        reference,
        least_bytes=4 * (batch * m * (k + n) + k * n),
        least_flops=2 * batch * m * n * k,
        entry="_start",
    )


def matmul(m: int, n: int, k: int, batch: int = 1) -> Case:
    def inputs(rng: np.random.Generator) -> Buffers:
        shapes = [[0] * 4, [batch, m, k, 0], [batch, k, n, 0], [0] * 4, [m * n, n, 0, 0]]
        return {
            0: np.zeros((batch, m, n), np.float32),
            1: rng.uniform(-1, 1, (batch, m, k)).astype(np.float32),
            2: rng.uniform(-1, 1, (batch, k, n)).astype(np.float32),
            3: np.array(shapes, np.int32),
        }

    return Case(
        SEEDS / "tfjs_matmul.hlsl",
        f"{m}x{n}x{k}",
        (n, (m + 63) // 64, batch),
        inputs,
        lambda buffers: {0: wide(buffers[1]) @ wide(buffers[2])},
        least_bytes=4 * batch * (m * k + k * n + m * n),
        least_flops=2 * batch * m * n * k,
    )


HLSL_MATMUL = Kernel(matmul(200, 130, 3, batch=2), matmul(512, 512, 512), matmul(512, 512, 512))
"""The peers run lanework's own export of it, so it runs only when named, and counts in no mean."""

KERNELS = [
    Kernel(swiglu(37, 96), swiglu(8192, 2048), swiglu(28672, 8192)),
    Kernel(gemm(64, 96, 128, batch=3), gemm(1024, 1024, 1024), gemm(2048, 2048, 2048)),
]

"""Real shaders from other people's generators, read from the folder shared/seeds beside the checkout."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.case import ROOT, Array, Buffers, Case

SEEDS = Path(os.environ.get("LANEWORK_SHARED", ROOT.parent / "shared")) / "seeds"

Q4_0_BLOCK = np.dtype([("scale", "<f2"), ("nibbles", "u1", 16)])
Q4_0_WEIGHTS = 32


def random_q4_0(rng: np.random.Generator, n: int, k: int) -> Array:
    blocks = np.empty((n, k // Q4_0_WEIGHTS), Q4_0_BLOCK)
    blocks["scale"] = rng.uniform(-0.02, 0.02, blocks.shape)
    blocks["nibbles"] = rng.integers(0, 256, (*blocks.shape, 16), dtype=np.uint8)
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

    def reference(buffers: Buffers) -> Buffers:
        gate = q4_0_product(buffers[0], buffers[2])
        return {3: gate / (1 + np.exp(-gate)) * q4_0_product(buffers[1], buffers[2])}

    shader = SEEDS / "swiglu_q4_0.wgsl"
    return Case(f"swiglu {n}x{k}", shader, "ffn_swiglu_q4_0", ((n + 3) // 4, 1, 1), inputs, reference)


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

    def reference(buffers: Buffers) -> Buffers:
        return {0: buffers[1].astype(np.float64) @ buffers[2].astype(np.float64)}

    name = f"gemm {m}x{k}x{n}" + (f" batch {batch}" if batch > 1 else "")
    return Case(name, SEEDS / "tfjs_gemm.wgsl", "_start", (n // 32, m // 32, batch), inputs, reference)


CASES = [
    swiglu(8192, 2048),
    replace(swiglu(14336, 4096), devices=("cuda",)),
    replace(swiglu(37, 96), timed=False),
    gemm(1024, 1024, 1024),
    replace(gemm(4096, 4096, 4096), devices=("cuda",)),
    replace(gemm(64, 96, 128, batch=3), timed=False),
]

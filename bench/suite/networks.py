"""The layers of neural networks: matrix products, softmax, attention and convolution."""

import numpy as np

from bench.case import Array, Buffers, Case, Expected, Kernel, Rows
from bench.suite.common import blocks, floats, integers, params, sample, shader, wide, zeros


def matmul(name: str, tile: int, m: int, n: int, k: int) -> Case:
    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(m, n, k), 1: floats(rng, m, k), 2: floats(rng, k, n), 3: zeros(m, n)}

    def reference(buffers: Buffers) -> Expected:
        return {3: wide(buffers[1]) @ wide(buffers[2])}

    grid = (blocks(n, tile), blocks(m, tile), 1)
    least_bytes = 4 * (m * k + k * n + m * n)
    return Case(shader(name), f"{m}x{n}x{k}", grid, inputs, reference, least_bytes, 2 * m * n * k)


def matmul_naive(m: int, n: int, k: int) -> Case:
    return matmul("matmul_naive", 8, m, n, k)


def matmul_tiled(m: int, n: int, k: int) -> Case:
    return matmul("matmul_tiled", 16, m, n, k)


def matmul_int8(m: int, n: int, k: int) -> Case:
    words = k // 4

    def inputs(rng: np.random.Generator) -> Buffers:
        a, weights = integers(rng, m, words), integers(rng, n, words)
        return {0: params(m, n, words), 1: a, 2: weights, 3: zeros(m, n, dtype=np.int32)}

    def reference(buffers: Buffers) -> Expected:
        return {3: wide(buffers[1].view(np.int8)) @ wide(buffers[2].view(np.int8)).T}

    return Case(
        shader("matmul_int8"),
        f"{m}x{n}x{k}",
        (blocks(n, 8), blocks(m, 8), 1),
        inputs,
        reference,
        least_bytes=m * k + n * k + 4 * m * n,
        least_flops=2 * m * n * words,  # At best, a packed dot product costs what a multiply-add does.
    )


def matvec_f16(rows: int, columns: int) -> Case:
    def inputs(rng: np.random.Generator) -> Buffers:
        matrix, x = floats(rng, rows, columns, dtype=np.float16), floats(rng, columns, dtype=np.float16)
        return {0: params(columns // 4), 1: matrix, 2: x, 3: zeros(rows, dtype=np.float16)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(rows, 1024)
        return {3: Rows(at, wide(buffers[1][at]) @ wide(buffers[2]))}

    return Case(
        shader("matvec_f16"),
        f"{rows}x{columns}",
        (rows, 1, 1),
        inputs,
        reference,
        least_bytes=2 * (rows * columns + rows + columns),
        least_flops=2 * rows * columns,
        tolerance=1e-3,  # The output is f16, which may be rounded either way: 2⁻¹⁰.
    )


def softmax_of(x: Array) -> Array:
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def softmax(rows: int, columns: int) -> Case:
    n = rows * columns

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(columns), 1: floats(rng, rows, columns, scale=4), 2: zeros(n)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(rows, 512)
        return {2: Rows(at, softmax_of(wide(buffers[1][at])))}

    return Case(shader("softmax"), f"{rows}x{columns}", (rows, 1, 1), inputs, reference, 8 * n, 4 * n)


def attention(heads: int, tokens: int) -> Case:
    depth = 64
    shape = (heads, tokens, depth)
    scale = depth**-0.5

    def inputs(rng: np.random.Generator) -> Buffers:
        queries, keys, values = (floats(rng, *shape, scale=2) for _ in range(3))
        return {0: params(tokens, scale), 1: queries, 2: keys, 3: values, 4: zeros(*shape)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(heads, 16)
        queries, keys, values = (wide(buffers[binding][at]) for binding in (1, 2, 3))
        return {4: Rows(at, softmax_of(scale * queries @ keys.transpose(0, 2, 1)) @ values)}

    return Case(
        shader("attention"),
        f"{heads}x{tokens}x{depth}",
        (blocks(tokens, 64), heads, 1),
        inputs,
        reference,
        least_bytes=16 * heads * tokens * depth,
        least_flops=4 * heads * tokens**2 * depth,
        tolerance=2e-5,  # The sums are rescaled at every key, each time by an exponential of a few ULP.
    )


def conv2d(batch: int, channels: int, filters: int, height: int, width: int) -> Case:
    outputs = batch * filters * height * width

    def inputs(rng: np.random.Generator) -> Buffers:
        return {
            0: params(batch, channels, filters, height, width),
            1: floats(rng, batch, channels, height, width),
            2: floats(rng, filters, channels, 3, 3),
            3: floats(rng, filters),
            4: zeros(outputs),
        }

    def reference(buffers: Buffers) -> Expected:
        image = np.pad(wide(buffers[1]), ((0, 0), (0, 0), (1, 1), (1, 1)))
        windows = np.lib.stride_tricks.sliding_window_view(image, (height, width), axis=(2, 3))
        sums = np.einsum("ncijyx,fcij->nfyx", windows, wide(buffers[2]), optimize=True)
        return {4: np.maximum(sums + buffers[3][:, None, None], 0)}

    return Case(
        shader("conv2d"),
        f"{batch}x{channels}x{height}x{width} to {filters}",
        (blocks(outputs, 256), 1, 1),
        inputs,
        reference,
        least_bytes=4 * (batch * channels * height * width + filters * (9 * channels + 1) + outputs),
        least_flops=2 * batch * filters * channels * (3 * height - 2) * (3 * width - 2),
    )


KERNELS = [
    Kernel(matmul_naive(20, 30, 41), matmul_naive(512, 512, 512), matmul_naive(1024, 1024, 1024)),
    Kernel(matmul_tiled(20, 30, 41), matmul_tiled(512, 512, 512), matmul_tiled(2048, 1024, 1024)),
    Kernel(matmul_int8(20, 30, 44), matmul_int8(512, 512, 1024), matmul_int8(2048, 1024, 1024)),
    Kernel(matvec_f16(10, 404), matvec_f16(12288, 4096), matvec_f16(28672, 8192)),
    Kernel(softmax(5, 300), softmax(3072, 4096), softmax(12288, 4096)),
    Kernel(attention(2, 70), attention(4, 512), attention(64, 512)),
    Kernel(conv2d(2, 3, 4, 9, 10), conv2d(1, 32, 64, 56, 56), conv2d(8, 32, 64, 56, 56)),
]

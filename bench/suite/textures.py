"""Image kernels on textures, with filters and storage formats."""

import math

import numpy as np

from bench.case import Array, Buffers, Case, Expected, Kernel, Rows, Texture
from bench.suite.common import blocks, floats, params, repeated, sample, shader, wide, zeros

BYTE_TOLERANCE = 2.5 / 255
"""A GPU's filter has weights of 8 bits, and the result is rounded again."""
FILTER_TOLERANCE = 2e-2
"""Those weights again, between neighbours that may differ by twice the largest output."""


def picture(rng: np.random.Generator, width: int, height: int) -> Array:
    return repeated(lambda count: rng.integers(0, 256, count, np.uint8), height, width, 4)


def warp(width: int, height: int) -> Case:
    angle, scale = 0.3, 0.9
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    steps = np.array([cos / width, sin / height, -sin / width, cos / height], np.float32)

    def inputs(rng: np.random.Generator) -> Buffers:
        output = zeros(height, width, 4, dtype=np.uint8)
        return {0: params(*map(float, steps)), 1: picture(rng, width, height), 2: output}

    def reference(buffers: Buffers) -> Expected:
        at = sample(height, 128)
        x, y = np.meshgrid(np.arange(width), at)
        u = (x * wide(steps)[0] + y * wide(steps)[2]) * width - 0.5
        v = (x * wide(steps)[1] + y * wide(steps)[3]) * height - 0.5
        column, row = np.floor(u).astype(int), np.floor(v).astype(int)
        total = sum(
            buffers[1][(row + j) % height, (column + i) % width]
            * ((1 - abs(u - column - i)) * (1 - abs(v - row - j)))[..., None]
            for i in (0, 1)
            for j in (0, 1)
        )
        return {2: Rows(at, np.asarray(total))}

    n = width * height
    texture = Texture("rgba8unorm", width, height)
    sampler = {
        "magFilter": "linear",
        "minFilter": "linear",
        "addressModeU": "repeat",
        "addressModeV": "repeat",
    }
    return Case(
        shader("warp"),
        f"{width}x{height}",
        (blocks(width, 16), blocks(height, 16), 1),
        inputs,
        reference,
        8 * n,
        40 * n,
        BYTE_TOLERANCE,
        textures={1: texture, 2: texture},
        samplers={3: sampler},
    )


def bloom(width: int, height: int) -> Case:
    """The sizes are the output's."""

    def inputs(rng: np.random.Generator) -> Buffers:
        image = floats(rng, 2 * height, 2 * width, 4, scale=8, dtype=np.float16)
        return {0: image, 1: zeros(height, width, 4, dtype=np.float16)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(height, 128)

        def texels(dx: int, dy: int) -> Array:
            rows = buffers[0].take(2 * at + dy, axis=0, mode="clip")
            return wide(rows.take(2 * np.arange(width) + dx, axis=1, mode="clip"))

        inner = sum(texels(dx, dy) for dx in (0, 1) for dy in (0, 1))
        total = np.asarray(inner / 8 + sum(texels(dx, dy) for dx in range(-1, 3) for dy in range(-1, 3)) / 32)
        total[..., 3] = 1
        return {1: Rows(at, total)}

    n = width * height
    return Case(
        shader("bloom"),
        f"{2 * width}x{2 * height}",
        (blocks(width, 8), blocks(height, 8), 1),
        inputs,
        reference,
        40 * n,
        150 * n,
        FILTER_TOLERANCE,
        textures={0: Texture("rgba16float", 2 * width, 2 * height), 1: Texture("rgba16float", width, height)},
        samplers={2: {"magFilter": "linear", "minFilter": "linear"}},
    )


def sharpen(width: int, height: int) -> Case:
    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: picture(rng, width, height), 1: zeros(height, width, 4, dtype=np.uint8)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(height, 128)

        def texels(dx: int, dy: int) -> Array:
            rows = buffers[0].take(at + dy, axis=0, mode="clip")
            return wide(rows.take(np.arange(width) + dx, axis=1, mode="clip"))

        centre = texels(0, 0)
        mean = sum(texels(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)) / 9
        return {1: Rows(at, np.clip(centre + (centre - mean) * [0.5, 0.5, 0.5, 0], 0, 255))}

    n = width * height
    texture = Texture("rgba8unorm", width, height)
    return Case(
        shader("sharpen"),
        f"{width}x{height}",
        (blocks(width, 16), blocks(height, 16), 1),
        inputs,
        reference,
        8 * n,
        40 * n,
        BYTE_TOLERANCE,
        textures={0: texture, 1: texture},
    )


KERNELS = [
    Kernel(warp(41, 30), warp(3840, 2160), warp(7680, 4320)),
    Kernel(bloom(21, 15), bloom(1920, 1080), bloom(3840, 2160)),
    Kernel(sharpen(41, 30), sharpen(3840, 2160), sharpen(7680, 4320)),
]

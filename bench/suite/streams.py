"""Element-wise kernels, and arrays of structs."""

import numpy as np

from bench.case import Buffers, Case, Expected, Kernel, Rows
from bench.suite.common import blocks, floats, in_rows, params, sample, shader, wide, zeros


def saxpy(n: int) -> Case:
    a = 1.5

    def inputs(rng: np.random.Generator) -> Buffers:
        return {0: params(n, a), 1: floats(rng, n), 2: floats(rng, n), 3: zeros(n)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(n, 2**20)
        return {3: Rows(at, a * wide(buffers[1][at]) + buffers[2][at])}

    grid = in_rows(blocks(n, 256))
    return Case(shader("saxpy"), f"{n}", grid, inputs, reference, 12 * n, 2 * n, element_wise=True)


def bias_gelu(rows: int, columns: int) -> Case:
    n = rows * columns

    def inputs(rng: np.random.Generator) -> Buffers:
        x = floats(rng, rows, columns, scale=3)
        return {0: params(n // 4, columns // 4), 1: x, 2: floats(rng, columns), 3: zeros(n)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(rows, 512)
        v = wide(buffers[1][at]) + buffers[2]
        return {3: Rows(at, 0.5 * v * (1 + np.tanh(np.sqrt(2 / np.pi) * (v + 0.044715 * v * v * v))))}

    return Case(
        shader("bias_gelu"),
        f"{rows}x{columns}",
        in_rows(blocks(n // 4, 256)),
        inputs,
        reference,
        least_bytes=8 * n + 4 * columns,
        least_flops=9 * n,
        tolerance=2e-5,  # WGSL allows tanh an absolute error of 1e-5.
        element_wise=True,
    )


def particles(count: int) -> Case:
    gravity, dt, drag, bounce = (0.0, -9.8, 0.0), 0.01, 0.1, 0.8

    def inputs(rng: np.random.Generator) -> Buffers:
        before = floats(rng, count, 8)
        before[:, 3] = 0  # Padding, which an implementation may copy or leave.
        return {0: params(*gravity, dt, drag, bounce, count), 1: before, 2: zeros(count, 8)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(count, 2**18)
        after = wide(buffers[1][at])
        position, velocity = after[:, 0:3], after[:, 4:7]
        velocity[(position[:, 1] < 0) & (velocity[:, 1] < 0), 1] *= -bounce
        velocity += (gravity - drag * np.linalg.norm(velocity, axis=1, keepdims=True) * velocity) * dt
        position += velocity * dt
        after[:, 7] += dt
        return {2: Rows(at, after)}

    grid = in_rows(blocks(count, 64))
    return Case(shader("particles"), f"{count}", grid, inputs, reference, 64 * count, 26 * count)


def nbody(count: int) -> Case:
    softening = 0.01

    def inputs(rng: np.random.Generator) -> Buffers:
        bodies = floats(rng, count, 8)
        bodies[:, 3] = np.abs(bodies[:, 3])
        return {0: params(count, softening), 1: bodies, 2: zeros(count, 4)}

    def reference(buffers: Buffers) -> Expected:
        at = sample(count, 256)
        position, mass = wide(buffers[1][:, :3]), buffers[1][:, 3]
        offset = position - position[at, None]
        pull = mass * (np.einsum("ijk,ijk->ij", offset, offset) + softening) ** -1.5
        return {2: Rows(at, np.pad(np.einsum("ijk,ij->ik", offset, pull), ((0, 0), (0, 1))))}

    return Case(
        shader("nbody"),
        f"{count}",
        (blocks(count, 64), 1, 1),
        inputs,
        reference,
        least_bytes=48 * count,
        least_flops=19 * count**2,
        tolerance=5e-5,  # Each output is a running f32 sum of up to 16384 terms.
    )


KERNELS = [
    Kernel(saxpy(1000), saxpy(16_000_000), saxpy(40_000_000)),
    Kernel(bias_gelu(21, 92), bias_gelu(6144, 3072), bias_gelu(18432, 3072)),
    Kernel(particles(250), particles(2_000_000), particles(7_000_000)),
    Kernel(nbody(100), nbody(6144), nbody(16384)),
]

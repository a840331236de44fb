"""What the cases share: dispatch sizes, random data and samples."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from bench.case import ROOT, Array

PERIOD = 1_000_003
"""Random data repeats after this many elements, which makes it quick. A prime never lines up with a row."""

WIDEST_DISPATCH = 65535


def shader(name: str) -> Path:
    return ROOT / "bench/kernels" / f"{name}.wgsl"


def blocks(count: int, size: int) -> int:
    return -(-count // size)


def in_rows(workgroups: int) -> tuple[int, int, int]:
    """At least that many workgroups, within WebGPU's limit for an axis."""
    rows = blocks(workgroups, WIDEST_DISPATCH)
    return blocks(workgroups, rows), rows, 1


def params(*fields: int | float) -> Array:
    """A uniform struct of 32-bit scalars, padded to 16 bytes."""
    words = [np.float32(field).view(np.uint32) if isinstance(field, float) else field for field in fields]
    return np.array([*words, *[0] * (-len(words) % 4)], np.uint32)


def repeated(draw: Callable[[int], Array], *shape: int) -> Array:
    return np.resize(draw(min(math.prod(shape), PERIOD)), shape)


def floats(rng: np.random.Generator, *shape: int, scale: float = 1, dtype: DTypeLike = np.float32) -> Array:
    """In [-scale, scale]."""
    return repeated(lambda count: rng.uniform(-scale, scale, count).astype(dtype), *shape)


def integers(rng: np.random.Generator, *shape: int, low: int = 0, high: int = 2**32) -> Array:
    return repeated(lambda count: rng.integers(low, high, count, np.uint32), *shape)


def zeros(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    return np.zeros(shape, dtype)


def sample(count: int, most: int) -> Array:
    """Indices below `count`: all of them, or about `most`, with both ends among them."""
    if count <= most:
        return np.arange(count)
    ends = np.arange(max(most // 16, 1))
    chosen = np.random.default_rng(1).integers(0, count, most)
    indices = np.sort(np.concatenate([ends, chosen, count - 1 - ends]))
    return np.asarray(indices[np.diff(indices, prepend=-1) > 0])


def wide(array: Array) -> Array:
    return array.astype(np.float64)


def padded_rows(array: Array, length: int) -> Array:
    """A flat array as rows, with zeros to fill the last."""
    missing = -array.size % length
    return (np.pad(array, (0, missing)) if missing else array).reshape(-1, length)

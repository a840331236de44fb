"""What a benchmark is, and how its results are checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent

Array = NDArray[Any]
Buffers = dict[int, Array]
"""Arrays in the shader's own layout, by binding number in group 0."""


@dataclass(frozen=True)
class Rows:
    """Some rows of an output, where computing them all would be slow."""

    indices: Array
    values: Array


Expected = Mapping[int, Array | Rows]


class Texture(NamedTuple):
    """Its texels are an array of rows, columns and channels."""

    format: str
    width: int
    height: int


@dataclass(frozen=True)
class Case:
    """A kernel at one size."""

    shader: Path
    size: str
    workgroups: tuple[int, int, int]
    inputs: Callable[[np.random.Generator], Buffers]
    """Makes the initial contents of every buffer. Outputs start as zeros."""
    reference: Callable[[Buffers], Expected]
    """The outputs, computed in float64 or in integers."""
    least_bytes: int
    """The minimum memory traffic: each input is read once and each output is written once."""
    least_flops: int
    """A multiply-add counts as 2; a division, root or exponential as 1; comparisons and integer work as 0."""
    tolerance: float = 1e-5
    """The error allowed, relative to the largest output. The default suits a sum of some thousands of f32
    terms, each rounded to 6e-8, and WGSL's few ULP for `exp` and division. Integers must be equal."""
    entry: str = "main"
    element_wise: bool = False
    textures: Mapping[int, Texture] = field(default_factory=dict)
    """Which of the buffers are textures."""
    samplers: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    """As WebGPU describes them."""

    @property
    def name(self) -> str:
        return self.shader.stem

    @property
    def opencl_port(self) -> Path:
        """Only some kernels have one."""
        return ROOT / "bench/opencl" / f"{self.name}.cl"

    @property
    def compute_bound(self) -> bool:
        """Whether the arithmetic intensity is so high that memory bandwidth limits no processor."""
        return self.least_flops > 20 * self.least_bytes


EMPTY = Case(ROOT / "bench/empty.wgsl", "", (1, 1, 1), lambda _: {}, lambda _: {}, 0, 0)


class Kernel(NamedTuple):
    small: Case
    """For tests. Its sizes are not round, so that every guard is needed."""
    cpu: Case
    cuda: Case


def error_of(outputs: Buffers, expected: Expected) -> float:
    """The worst difference in any output, relative to that output's largest value.

    It is NaN if any output is, and infinite if any integer differs, other than the bytes of a picture.
    """
    errors = []
    for binding, reference in expected.items():
        output = outputs[binding]
        if isinstance(reference, Rows):
            output, wanted = (
                output.reshape(-1, *reference.values.shape[1:])[reference.indices],
                reference.values,
            )
        else:
            output, wanted = output.reshape(reference.shape), reference
        if np.issubdtype(output.dtype, np.integer) and output.dtype != np.uint8:
            errors.append(0.0 if np.array_equal(output, wanted) else np.inf)
        else:
            errors.append(np.abs(output.astype(np.float64) - wanted).max() / (np.abs(wanted).max() or 1))
    return float(np.max(errors, initial=0))

"""What a benchmark is, and what running one gives."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent

Array = NDArray[Any]
Buffers = dict[int, Array]
"""Arrays in the shader's own layout, by binding number in group 0."""


@dataclass(frozen=True)
class Case:
    name: str
    shader: Path
    entry: str
    workgroups: tuple[int, int, int]
    inputs: Callable[[np.random.Generator], Buffers]
    """Every buffer as the dispatch finds it, outputs included."""
    reference: Callable[[Buffers], Buffers]
    """The outputs, computed in float64."""
    tolerance: float = 1e-5
    """The error allowed, as a part of the largest output."""
    timed: bool = True
    devices: tuple[str, ...] = ("cpu", "cuda")


@dataclass(frozen=True)
class Result:
    outputs: Buffers
    """After one dispatch."""
    median_ms: float
    compile_ms: float
    extra_bytes: int | None = None
    """Peak memory of the process, beyond any buffers that it holds."""


def error_of(outputs: Buffers, expected: Buffers) -> float:
    """The worst difference in any output, as a part of that output's largest value. NaN if any is NaN."""
    errors = []
    for binding, reference in expected.items():
        difference = np.abs(outputs[binding].astype(np.float64).ravel() - reference.ravel())
        errors.append(difference.max() / (np.abs(reference).max() or 1))
    return float(np.max(errors))

"""What lanework.ops should compute, in float64, and the libraries whose arrays it is tried with."""

import math
from functools import cache

import numpy as np
import pytest

import lanework

TOLERANCES = {"float32": 1e-5, "float16": 1e-3, "bfloat16": 8e-3}
ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x / (1 + np.exp(-x)),
}


@cache
def has_gpu():
    return "cuda" in lanework.devices()


class Library:
    """Makes arrays of one library on one device, from a name such as "torch-cuda"."""

    NAMES = ("numpy-cpu", "torch-cpu", "torch-cuda", "cupy-cuda")

    def __init__(self, name):
        self.name, self.device = name.split("-")
        if self.device == "cuda" and not has_gpu():
            pytest.skip("there is no GPU")
        self.module = pytest.importorskip(self.name)
        self.generator = np.random.default_rng(7)

    def array(self, values, dtype="float32"):
        if self.name == "torch":
            return self.module.tensor(np.array(values), device=self.device).to(getattr(self.module, dtype))
        if dtype == "bfloat16":
            if self.name == "cupy":
                pytest.skip("CuPy has no bfloat16")
            pytest.importorskip("ml_dtypes")
        return self.module.array(np.array(values).astype(dtype))

    def random(self, *shape, dtype="float32"):
        return self.array(self.generator.standard_normal(shape), dtype)


def wide(array):
    """A copy in NumPy's float64."""
    if hasattr(array, "double"):
        return array.double().cpu().numpy().copy()
    return (array.get() if hasattr(array, "get") else array).astype(np.float64)


def assert_close(found, expected, tolerance=None):
    tolerance = tolerance or TOLERANCES[str(found.dtype).removeprefix("torch.")]
    assert tuple(found.shape) == expected.shape
    np.testing.assert_allclose(
        wide(found), expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=0)
    )


def standardized(x, eps=1e-5):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)


def sparsemax(x):
    falling = -np.sort(-x)
    thresholds = (falling.cumsum(-1) - 1) / np.arange(1, x.shape[-1] + 1)
    return np.maximum(x - thresholds.max(-1, keepdims=True), 0)

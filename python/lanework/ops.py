"""Tuned operations on NumPy, PyTorch and CuPy arrays, on the cpu or a GPU.

    y = ops.layer_norm(x, weight, bias)
    ops.matmul(y, w.T, bias=b, activation="gelu", out=z)

Each runs where its arrays are, accumulates in float32, and returns `out`, or else a new array of its
first argument's kind. Arrays hold float32, float16 or bfloat16. They may have any strides, and `out` may
share memory with any input. On a GPU, work is queued on the current stream.

A call with an invalid argument writes nothing, and raises an `ArgumentError` that names the argument.
"""

from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeVar

from lanework import _core
from lanework._errors import ArgumentError

__all__ = [
    "Q4_0",
    "batch_norm",
    "group_norm",
    "layer_norm",
    "matmul",
    "q4_matmul",
    "quantize_q4_0",
    "rms_norm",
    "sparsemax",
    "swiglu",
]

Array = TypeVar("Array")
Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]
Precision = Literal["exact", "int8"]


def layer_norm(
    x: Array, weight: Any = None, bias: Any = None, *, eps: float = 1e-5, out: Array | None = None
) -> Array:
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, over the last axis."""
    result: Array = _core.layer_norm(x, weight, bias, eps, out)
    return result


def rms_norm(
    x: Array,
    weight: Any = None,
    bias: Any = None,
    *,
    eps: float = 1e-6,
    weight_offset: float = 0.0,
    out: Array | None = None,
) -> Array:
    """`x / sqrt(mean(x²) + eps) * (weight + weight_offset) + bias`, over the last axis.

    With no weight the factor is 1, whatever the offset.
    """
    result: Array = _core.rms_norm(x, weight, bias, eps, weight_offset, out)
    return result


def group_norm(
    x: Array,
    groups: SupportsIndex,
    weight: Any = None,
    bias: Any = None,
    *,
    eps: float = 1e-5,
    out: Array | None = None,
) -> Array:
    """Normalises `[n, channels, ...]` within each sample and group. A channel has a weight and a bias."""
    result: Array = _core.group_norm(x, groups, weight, bias, eps, out)
    return result


def batch_norm(
    x: Array,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    *,
    eps: float = 1e-5,
    out: Array | None = None,
) -> Array:
    """`(x - running_mean) / sqrt(running_var + eps) * weight + bias`, for inference.

    `x` is `[n, channels, ...]`, and the others have a value for each channel. The mean defaults to 0 and the
    variance to 1, not to the batch's own statistics.
    """
    result: Array = _core.batch_norm(x, running_mean, running_var, weight, bias, eps, out)
    return result


def sparsemax(x: Array, axis: SupportsIndex = -1, *, out: Array | None = None) -> Array:
    """`max(x - τ, 0)`, with τ such that each line along the axis sums to 1. `-inf` masks an element."""
    result: Array = _core.sparsemax(x, axis, out)
    return result


def matmul(
    a: Array, b: Any, *, bias: Any = None, activation: Activation | None = None, out: Array | None = None
) -> Array:
    """`activation(a @ b + bias)`, with NumPy's rules for shapes, and a bias for each column.

    Transposed, sliced and broadcast views are read in place. The result has the factors' type, or float32 if
    they differ, but `out` may have any.
    """
    result: Array = _core.matmul(a, b, bias, activation, out)
    return result


def quantize_q4_0(weights: Array, *, out: Array | None = None) -> Array:
    """Turns `[..., k]` on the host into `[..., k / 32 * 18]` of uint8, bit for bit as `gguf` does."""
    result: Array = _core.quantize_q4_0(weights, out)
    return result


class Q4_0:  # noqa: N801
    """A matrix of `n` rows of `k` weights in ggml's Q4_0, repacked once for one device.

    `blocks` is `bytes` or an array of uint8 on the host, from a GGUF file or `quantize_q4_0`. It is copied.
    """

    def __init__(self, blocks: Any, shape: Sequence[SupportsIndex], device: object = "cpu") -> None:
        try:
            n, k = shape
        except (TypeError, ValueError):
            raise ArgumentError(f"shape: expected (n, k), not {shape!r:.60}") from None
        if str(device) not in ("cpu", "cuda", "cuda:0"):
            raise ArgumentError(f"device: expected 'cpu' or 'cuda', not {device!r:.60}")
        self._packed = _core.Q4_0(blocks, n, k, str(device) != "cpu")

    @property
    def shape(self) -> tuple[int, int]:
        return self._packed.shape

    @property
    def device(self) -> str:
        return self._packed.device

    def __repr__(self) -> str:
        return f"<lanework.ops.Q4_0 {self.shape} on {self.device}>"

    def __reduce__(self) -> tuple[object, ...]:
        """Stored pickles call the constructor with these three arguments."""
        return Q4_0, (self._packed.blocks(), self.shape, self.device)


def _packed(name: str, matrix: object) -> _core.Q4_0:
    if not isinstance(matrix, Q4_0):
        raise ArgumentError(f"{name}: expected a Q4_0, not a {type(matrix).__name__}")
    return matrix._packed


def q4_matmul(x: Array, w: Q4_0, *, precision: Precision = "exact", out: Array | None = None) -> Array:
    """`x @ w.T`, from `[..., k]` to `[..., n]`.

    With `precision="int8"`, `x` is first rounded to 8 bits in blocks of 32, as ggml does.
    """
    result: Array = _core.q4_matmul(x, _packed("w", w), precision, out)
    return result


def swiglu(
    x: Array, gate: Q4_0, up: Q4_0, *, precision: Precision = "exact", out: Array | None = None
) -> Array:
    """`silu(q4_matmul(x, gate)) * q4_matmul(x, up)`, in one pass."""
    result: Array = _core.swiglu(x, _packed("gate", gate), _packed("up", up), precision, out)
    return result

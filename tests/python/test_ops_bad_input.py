"""Each refusal names its argument, and writes nothing."""

import re

import numpy as np
import pytest

from kernels import refusal
from lanework import ops


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def matrix(n=6, k=32):
    return ops.Q4_0(bytes(n * k // 32 * 18), (n, k))


def names(message, argument):
    return re.search(rf"^{argument}\b|'{argument}'", message)


X = ones(4, 6)
CALLS = [
    ("x", lambda out: ops.layer_norm(ones(4, 6, dtype=np.float64), out=out)),
    ("x", lambda out: ops.layer_norm(ones(4, 6, dtype=">f4"), out=out)),
    ("x", lambda out: ops.layer_norm(X.tolist(), out=out)),
    ("x", lambda out: ops.layer_norm(None, out=out)),
    ("x", lambda out: ops.layer_norm(ones())),
    ("weight", lambda out: ops.layer_norm(X, ones(5), out=out)),
    ("weight", lambda out: ops.rms_norm(X, ones(6, dtype=np.int32), out=out)),
    ("bias", lambda out: ops.rms_norm(X, bias=ones(4, 6), out=out)),
    ("eps", lambda out: ops.layer_norm(X, eps="small", out=out)),
    ("weight_offset", lambda out: ops.rms_norm(X, weight_offset=None, out=out)),
    ("groups", lambda out: ops.group_norm(X, 4, out=out)),
    ("groups", lambda out: ops.group_norm(X, 0, out=out)),
    ("groups", lambda out: ops.group_norm(X, -2, out=out)),
    ("groups", lambda out: ops.group_norm(X, 2.0, out=out)),
    ("running_mean", lambda out: ops.batch_norm(X, ones(4), out=out)),
    ("running_var", lambda out: ops.batch_norm(X, None, ones(6, dtype=np.float64), out=out)),
    ("axis", lambda out: ops.sparsemax(X, 2, out=out)),
    ("axis", lambda out: ops.sparsemax(X, 2**32, out=out)),
    ("out", lambda out: ops.sparsemax(X.T, out=out)),
    ("out", lambda out: ops.sparsemax(X, out=out.T)),
    ("out", lambda out: ops.sparsemax(X.astype(np.float16), out=out)),
    ("out", lambda out: ops.sparsemax(X, out=np.broadcast_to(out, out.shape))),
    ("out", lambda out: ops.sparsemax(X, out=np.lib.stride_tricks.as_strided(out, strides=(0, 4)))),
    ("b", lambda out: ops.matmul(X, ones(5, 6), out=out)),
    ("bias", lambda out: ops.matmul(X, ones(6, 6), bias=ones(4), out=out)),
    ("activation", lambda out: ops.matmul(X, ones(6, 6), activation="tanh", out=out)),
    ("out", lambda out: ops.matmul(X, ones(6, 5), out=out)),
    ("x", lambda out: ops.q4_matmul(ones(4, 64), matrix(), out=out)),
    ("x", lambda out: ops.q4_matmul(ones(), matrix(), out=out)),
    ("w", lambda out: ops.q4_matmul(ones(4, 32), ones(6, 32), out=out)),
    ("up", lambda out: ops.swiglu(ones(4, 32), matrix(), matrix(n=7), out=out)),
    ("precision", lambda out: ops.swiglu(ones(4, 32), matrix(), matrix(), precision="int4", out=out)),
    ("blocks", lambda out: ops.Q4_0(bytes(17), (1, 32))),
    ("blocks", lambda out: ops.Q4_0(ones(1, 32), (1, 32))),
    ("shape", lambda out: ops.Q4_0(bytes(18), 32)),
    ("shape", lambda out: ops.Q4_0(bytes(18), (-1, 32))),
    ("shape", lambda out: ops.Q4_0(ops.quantize_q4_0(ones(64, 32)), (32, 64))),
    ("device", lambda out: ops.Q4_0(bytes(18), (1, 32), device="tpu")),
    ("weights", lambda out: ops.quantize_q4_0(ones(32, 33))),
    ("weights", lambda out: ops.quantize_q4_0(ones(32, dtype=np.float64))),
    ("out", lambda out: ops.quantize_q4_0(ones(32), out=out)),
]


@pytest.mark.parametrize(("argument", "call"), CALLS)
def test_a_refusal_names_the_argument_and_writes_nothing(argument, call):
    out = np.full((4, 6), 7, np.float32)
    assert names(refusal(call, out), argument)
    assert (out == 7).all()


def test_tensors_that_cannot_be_used_are_refused():
    torch = pytest.importorskip("torch")
    x = torch.ones(4, 6)
    assert refusal(ops.layer_norm, x, torch.nn.Parameter(x[0])).startswith("weight: the tensor requires grad")
    for tensor in (x.double(), x.to("meta"), x.to_sparse()):
        assert names(refusal(ops.layer_norm, tensor), "x")
    assert names(refusal(ops.matmul, x.double(), x.T), "a")


def test_autograd_learns_that_an_output_was_written():
    torch = pytest.importorskip("torch")
    saved = torch.ones(5, 37)
    loss = (torch.ones(37, requires_grad=True) * saved).sum()
    ops.layer_norm(saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

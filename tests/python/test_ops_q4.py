"""Q4_0 weights, judged by the `gguf` package."""

import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from lanework import ops
from references import ACTIVATIONS, assert_close, wide

gguf = pytest.importorskip("gguf")
KIND = gguf.GGMLQuantizationType.Q4_0


def block(*leading):
    return np.pad(np.array(leading, np.float32), (0, 32 - len(leading)))


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def packed_and_wide(n, k, device, scale=0.2):
    blocks = gguf.quants.quantize(scale * random(n, k), KIND)
    return ops.Q4_0(blocks, (n, k), device), wide(gguf.quants.dequantize(blocks, KIND))


WEIGHTS = {
    "one block": random(32),
    "three axes": random(3, 5, 96),
    "transposed": random(64, 7).T,
    "halves": random(4, 64).astype(np.float16),
    "tied extremes": np.stack([block(3, -3, 1), block(-3, 3, 1)]),
    "halfway values": np.arange(-8, 8, 0.5, dtype=np.float32) * np.abs(random(200, 1)),
    "zeros": np.stack([block(), -block(), block(0, -0.0), block(-0.0, 0)]),
    "every scale": random(270, 32) * np.exp2(np.arange(-149, 121))[:, None].astype(np.float32),
    "not finite": np.stack(
        [block(1, np.nan, -2), block(1, np.inf, -2), block(-np.inf, 1), block(np.inf, np.nan, -np.inf)]
    ),
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_quantising_gives_the_bytes_that_gguf_does(name):
    with np.errstate(all="ignore"):
        expected = gguf.quants.quantize(WEIGHTS[name], KIND)
    np.testing.assert_array_equal(ops.quantize_q4_0(WEIGHTS[name]), expected, strict=True)


def test_quantising_takes_tensors_and_an_output():
    torch = pytest.importorskip("torch")
    weights = torch.from_numpy(random(3, 64)).bfloat16()
    expected = gguf.quants.quantize(weights.float().numpy(), KIND)
    np.testing.assert_array_equal(ops.quantize_q4_0(weights).numpy(), expected, strict=True)
    out = np.zeros((36, 3), np.uint8).T
    assert ops.quantize_q4_0(weights, out=out) is out
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("tokens", [(), (2, 5), (0,)])
@pytest.mark.parametrize(("precision", "tolerance"), [("exact", 1e-5), ("int8", 0.03)])
def test_products(library, tokens, precision, tolerance):
    x = library.random(*tokens, 96)
    (gate, gate_values), (up, up_values) = (packed_and_wide(37, 96, library.device, s) for s in (0.2, -0.3))
    y = ops.q4_matmul(x, gate, precision=precision)
    assert type(y) is type(x)
    assert_close(y, wide(x) @ gate_values.T, tolerance)
    assert ops.swiglu(x, gate, up, precision=precision, out=y) is y
    assert_close(y, ACTIVATIONS["silu"](wide(x) @ gate_values.T) * (wide(x) @ up_values.T), tolerance)


def test_halves_give_halves(library):
    x = library.random(96, dtype="float16")
    w, values = packed_and_wide(37, 96, library.device)
    y = ops.q4_matmul(x, w)
    assert y.dtype == x.dtype
    assert_close(y, wide(x) @ values.T)


def test_blocks_come_in_any_form_and_are_copied():
    x, blocks = random(96), gguf.quants.quantize(random(37, 96), KIND)
    expected = wide(x) @ wide(gguf.quants.dequantize(blocks, KIND)).T
    forms = blocks, blocks.tobytes(), blocks.reshape(-1, 18), np.asfortranarray(blocks)
    matrices = [ops.Q4_0(form, (37, 96)) for form in forms]
    blocks[:] = 0
    for w in matrices:
        assert (w.shape, w.device) == ((37, 96), "cpu")
        assert_close(ops.q4_matmul(x, w), expected)


def test_the_example_keeps_a_models_logits(monkeypatch):
    monkeypatch.setitem(sys.modules, "kernels", None)  # transformers would take ours for its own.
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/smollm_q4.py"))
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=50, hidden_size=64, intermediate_size=96, num_hidden_layers=2, num_attention_heads=2
    )
    original, tokens = transformers.LlamaForCausalLM(config), torch.randint(50, (1, 10))
    ours = example["on_lanework"](original)
    assert example["logit_error"](ours, example["dequantized"](original), tokens) < 1e-5
    assert example["logit_error"](ours, original, tokens) > 1e-3


@pytest.mark.parametrize(("precision", "tolerance"), [("exact", 1e-5), ("int8", 3e-2)])
@pytest.mark.parametrize(("size", "scale"), [(8e37, 1e-3), (1e-32, 1)])
@pytest.mark.parametrize("tokens", [1, 5])
def test_activations_near_the_ends_of_float32(library, tokens, size, scale, precision, tolerance):
    packed, weights = packed_and_wide(20, 96, library.device, scale)
    x = library.array(size * np.clip(wide(random(tokens, 96)), -4, 4))
    assert_close(ops.q4_matmul(x, packed, precision=precision), wide(x) @ weights.T, tolerance)


@pytest.mark.parametrize(("gate", "up", "expected"), [(-8, 1, 0), (8, 1, 8e35), (8, 0, 0)])
def test_swiglu_of_a_gate_that_overflows(library, gate, up, expected):
    x, weights = np.zeros(64), np.zeros((2, 1, 64), "f4")
    x[0], x[32], weights[0, 0, 0], weights[1, 0, 32] = 1e38, 1e-3, gate, up
    packed = (ops.Q4_0(ops.quantize_q4_0(matrix), (1, 64), library.device) for matrix in weights)
    assert wide(ops.swiglu(library.array(x), *packed)).tolist() == [pytest.approx(expected, 1e-5)]


@pytest.mark.parametrize("shape", [(37, 96), (2100, 1024), (3, 0), (0, 32)])
def test_a_matrix_pickles(library, shape):
    blocks = ops.quantize_q4_0(random(*shape))
    copy = pickle.loads(pickle.dumps(ops.Q4_0(blocks, shape, library.device)))
    assert copy.__reduce__()[1] == (blocks.tobytes(), shape, library.device)


def test_a_stored_pickle_loads():
    ones = b"\x00\x3c" + b"\x99" * 16
    stored = b"\x80\x03clanework.ops\nQ4_0\nC\x12" + ones + b"K\x01K\x20\x86X\x03\x00\x00\x00cpu\x87R."
    assert ops.q4_matmul(np.ones(32, "f4"), pickle.loads(stored)).tolist() == [32]


def test_a_matrix_goes_to_another_process_with_dask():
    array = pytest.importorskip("dask.array")
    packed, weights = packed_and_wide(8, 64, "cpu")
    x = random(6, 64)
    product = array.from_array(x, chunks=(3, 64)).map_blocks(ops.q4_matmul, packed, chunks=(3, 8), dtype="f4")
    assert_close(product.compute(scheduler="processes", num_workers=1), wide(x) @ weights.T)

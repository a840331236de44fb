"""The norms, sparsemax and matmul, on each library's arrays."""

from types import SimpleNamespace

import numpy as np
import pytest

import lanework
from lanework import ops
from references import ACTIVATIONS, assert_close, sparsemax, standardized, wide


def test_the_module_comes_with_the_package():
    assert lanework.ops is ops


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_result_has_the_kind_and_the_type_of_its_input(library, dtype):
    x, weight, bias = (library.random(*shape, dtype=dtype) for shape in [(2, 3, 37), (37,), (37,)])
    normalized, sparse = ops.layer_norm(x, weight, bias, eps=0.1), ops.sparsemax(x)
    for y in (normalized, sparse):
        assert (type(y), y.dtype, getattr(y, "device", None)) == (
            type(x),
            x.dtype,
            getattr(x, "device", None),
        )
    assert_close(normalized, standardized(wide(x), 0.1) * wide(weight) + wide(bias))
    assert_close(sparse, sparsemax(wide(x)))


def test_layer_norm_is_stable_under_a_large_mean(library):
    assert_close(ops.layer_norm(library.array([9999, 10001] * 2)), np.array([-0.999995, 0.999995] * 2))


def test_rms_norm_offsets_only_a_weight_that_is_given(library):
    x, weight, bias = library.random(5, 37), library.random(37), library.random(37)
    scaled = wide(x) / np.sqrt((wide(x) ** 2).mean(-1, keepdims=True) + 0.5)
    y = ops.rms_norm(x, weight, bias, eps=0.5, weight_offset=1)
    assert_close(y, scaled * (wide(weight) + 1) + wide(bias))
    assert_close(ops.rms_norm(x, eps=0.5, weight_offset=3), scaled)


def test_group_norm(library):
    x, weight, bias = library.random(2, 6, 7), library.random(6), library.random(6)
    expected = standardized(wide(x).reshape(2, 3, -1), 0.1).reshape(2, 6, 7)
    y = ops.group_norm(x, np.int64(3), weight, bias, eps=0.1)
    assert_close(y, expected * wide(weight)[:, None] + wide(bias)[:, None])


def test_batch_norm(library):
    x = library.random(2, 6, 7)
    given = [library.random(6), abs(library.random(6)), library.random(6), library.random(6)]
    mean, variance, weight, bias = (wide(array)[:, None] for array in given)
    assert_close(
        ops.batch_norm(x, *given, eps=0.1), (wide(x) - mean) / np.sqrt(variance + 0.1) * weight + bias
    )
    assert_close(ops.batch_norm(x, running_var=given[1]), wide(x) / np.sqrt(variance + 1e-5))


def test_sparsemax_takes_masks_and_any_axis(library):
    masked = library.array([[1, 0.5, -np.inf, -1], [1, 0.5, -1e9, -1]])
    assert_close(ops.sparsemax(masked), np.array([[0.75, 0.25, 0, 0]] * 2))
    x = library.random(37, 5)
    assert_close(ops.sparsemax(x, axis=0), sparsemax(wide(x).T).T)


def test_a_nan_stays_in_its_row(library):
    x = library.random(3, 37)
    x[1, 5] = np.nan
    for operation in (ops.layer_norm, ops.rms_norm, ops.sparsemax):
        assert np.isnan(wide(operation(x))).any(-1).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((19, 37), (37, 23)),
        ((2, 1, 19, 37), (3, 37, 23)),
        ((37,), (37, 23)),
        ((19, 37), (37,)),
        ((37,), (37,)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
    ],
)
def test_matmul_has_numpys_rules(library, left, right):
    a, b = library.random(*left), library.random(*right)
    assert_close(ops.matmul(a, b), np.asarray(wide(a) @ wide(b)))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_matmul_adds_the_bias_and_then_activates(library, activation):
    a, b, bias = library.random(19, 37) / 8, library.random(37, 23), library.random(23)
    y = ops.matmul(a, b, bias=bias, activation=activation)
    assert_close(y, ACTIVATIONS[activation](wide(a) @ wide(b) + wide(bias)))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_product_is_of_float16_only_if_both_factors_are(library, dtype):
    a, b = library.random(19, 37, dtype="float16"), library.random(37, 23, dtype=dtype)
    y = ops.matmul(a, b)
    assert (type(y), y.dtype) == (type(a), b.dtype)
    assert_close(y, wide(a) @ wide(b))


def test_matmul_takes_views(library):
    a, b = library.random(40, 80), library.random(40, 80)
    repeated = library.module.broadcast_to(a[:1, :37], (19, 37))
    for left in (a[:19, :37], a[:37, :19].T, a[1:39:2, 3:77:2], repeated):
        for right in (b[:37, :23], b[:23, :37].T):
            assert_close(ops.matmul(left, right), wide(left) @ wide(right))


def test_other_strides_and_misaligned_arrays_are_copied():
    values = np.random.default_rng(0).standard_normal((19, 37), np.float32)
    misaligned = np.frombuffer(b"\0" + values.tobytes(), np.float32, offset=1).reshape(values.shape)
    records = np.zeros(values.shape, "f4,u1")
    records["f0"] = values
    for x in (values[::-1, ::-1], np.asfortranarray(values), misaligned, records["f0"]):
        assert_close(ops.layer_norm(x, x[0]), standardized(wide(x)) * x[0])
        assert_close(ops.matmul(x, values.T), wide(x) @ wide(values).T)


def test_halves_may_start_and_end_in_the_middle_of_a_word(library):
    for dtype in ("float16", "bfloat16"):
        x = library.random(3, 37, dtype=dtype)
        expected = wide(x)
        expected[1] = sparsemax(expected[1])
        ops.sparsemax(x[1], out=x[1])
        assert_close(x, expected)


def test_out_may_be_the_input(library):
    x = library.random(5, 37)
    expected = standardized(wide(x))
    assert ops.layer_norm(x, out=x) is x
    assert_close(x, expected)


def test_out_may_be_a_view_and_nothing_else_is_written(library):
    x, frame = library.random(5, 37), library.random(39, 7)
    expected = wide(frame)
    expected[1:-1, 1:-1] = standardized(wide(x)).T
    out = frame[1:-1, 1:-1].T
    assert ops.layer_norm(x, out=out) is out
    assert_close(frame, expected)


def test_out_may_overlap_any_input(library):
    x = library.random(9, 40)
    expected = standardized(wide(x[:-1]))
    assert_close(ops.layer_norm(x[:-1], out=x[1:]), expected)
    expected = standardized(wide(x)) * wide(x[0])
    assert_close(ops.layer_norm(x, x[0], out=x), expected)
    square = library.random(37, 37)
    expected = wide(square) @ wide(square).T
    assert ops.matmul(square, square.T, out=square) is square
    assert_close(square, expected)


@pytest.mark.parametrize("shape", [(0, 4, 3), (2, 4, 0)])
def test_empty_arrays_give_empty_results(library, shape):
    x = library.random(*shape)
    for y in (ops.layer_norm(x), ops.rms_norm(x), ops.group_norm(x, 2), ops.batch_norm(x), ops.sparsemax(x)):
        assert (type(y), tuple(y.shape)) == (type(x), shape)


def test_a_large_result_starts_on_a_cache_line():
    x = np.random.default_rng(0).standard_normal((2000, 37), np.float32)
    y = ops.layer_norm(x)
    assert y.ctypes.data % 64 == 0
    assert_close(y, standardized(wide(x)))


def test_an_array_that_has_only_dlpack_gives_one_of_numpys():
    x = np.random.default_rng(0).standard_normal((37, 19), np.float32)
    foreign = SimpleNamespace(__dlpack__=x.T.__dlpack__, __dlpack_device__=x.__dlpack_device__)
    assert_close(ops.matmul(foreign, x), wide(x).T @ wide(x))
    assert_close(ops.layer_norm(foreign), standardized(wide(x).T))


def test_any_buffer_will_do():
    x = np.random.default_rng(0).standard_normal((5, 37), np.float32)
    assert_close(ops.layer_norm(memoryview(x)), standardized(wide(x)))


@pytest.mark.parametrize(
    ("x", "mean", "variance", "weight"),
    [
        (3e38, -3e38, 100, 1),
        (1e-3, 0, 0, 1e37),
        (1e38, 0, 1e38, 1e-30),
        (-2e38, 2e38, 1e38, 5e18),
        (1e38, 0, np.inf, 10),
    ],
)
@pytest.mark.parametrize("area", [1, 40])
def test_batch_norm_overflows_only_if_its_result_does(library, area, x, mean, variance, weight):
    found = ops.batch_norm(
        library.array(np.full((1, 1, area), x)), *map(library.array, ([mean], [variance], [weight]))
    )
    assert_close(found, np.full((1, 1, area), (x - mean) / np.sqrt(variance + 1e-5) * weight))


@pytest.mark.parametrize("activation", ["gelu", "gelu_tanh", "silu"])
def test_activations_at_the_infinities(library, activation):
    column = library.array([[-np.inf], [np.inf], [np.nan], [-3.3e38]])
    found = ops.matmul(column, library.array([[1]]), activation=activation)
    np.testing.assert_array_equal(wide(found), [[0], [np.inf], [np.nan], [0]])


@pytest.mark.parametrize("operation", [lambda x, **out: ops.group_norm(x, 2, **out), ops.batch_norm])
def test_channels_last_stay_last(library, operation):
    memory = library.random(2, 5, 3, 8)
    x = memory.permute(0, 3, 1, 2) if library.name == "torch" else memory.transpose(0, 3, 1, 2)
    expected = wide(operation(library.array(wide(x).copy(order="C"))))
    found = operation(x)
    assert_close(found, expected)
    assert (found.stride() == x.stride()) if library.name == "torch" else (found.strides == x.strides)
    assert_close(operation(x, out=library.random(2, 8, 5, 3)), expected)
    assert_close(operation(x, out=x), expected)

"""Each mistake is named, with its binding, before anything is written."""

import numpy as np
import pytest

import lanework
from kernels import AXPY, PARAMS, copier, ramp, refusal

WRITTEN = "binding 'y': the kernel can write it, "


@pytest.mark.parametrize("method", ["__call__", "check"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.zeros(8)}, "binding 'x': the array holds float64 values, but array<f32> needs float32"),
        (
            {"x": np.zeros(8, np.int32)},
            "binding 'x': the array holds int32 values, but array<f32> needs float32",
        ),
        ({"x": np.zeros(32, np.uint8)}, "binding 'x': the array holds uint8 values"),
        ({"x": np.zeros(8, ">f4")}, "binding 'x': the array holds foreign or byte-swapped values"),
        ({"x": np.zeros(8, "M8[s]")}, "binding 'x': the ndarray will not share its memory"),
        (
            {"x": np.zeros(8, [("a", "f4")])},
            "binding 'x': the array holds structured values, but array<f32> needs float32",
        ),
        (
            {"x": np.zeros(0, np.float32)},
            "binding 'x' (0:1) is too small: it has 0 bytes, but array<f32> needs at least 4",
        ),
        ({"x": bytes(7)}, "binding 'x' (0:1) ends inside an element: it has 7 bytes, but array<f32> needs 8"),
        ({"x": memoryview(np.zeros(32, np.uint8))}, "binding 'x': the array holds uint8 values"),
        (
            {"params": {"a": 2, "n": np.timedelta64(5, "ns")}},
            "binding 'params': at n: expected a number for u32",
        ),
        ({"params": {"\ud800": 1}}, "binding 'params': Params has no member"),
        (
            {"params": np.zeros(5, [("a", "f4"), ("n", "u4")])},
            "binding 'params': the array holds 5 values, but Params needs 1",
        ),
        ({"x": None}, "binding 'x': expected an array, a dict or a list for array<f32>, not a NoneType"),
        ({"x": "abcd"}, "binding 'x': expected an array"),
        ({"x": []}, "binding 'x': too small: 0 elements given, but array<f32> needs at least 1"),
        ({"x": [1, "2"]}, "binding 'x': at [1]: expected a number for f32, not '2'"),
        ({"y": np.frombuffer(bytes(32), np.float32)}, WRITTEN + "but the array is read-only"),
        ({"y": np.zeros(16, np.float32)[::2]}, WRITTEN + "so expected a C-contiguous array"),
        ({"y": np.zeros((2, 4), np.float32).T}, WRITTEN + "so expected a C-contiguous array"),
        (
            {"y": np.frombuffer(bytearray(33), np.float32, offset=1)},
            WRITTEN + "so expected an array aligned to 4 bytes",
        ),
        ({"y": [0.0] * 8}, WRITTEN + "so expected an array, not a list"),
        ({"params": {"a": 2}}, "binding 'params': Params also needs 'n'"),
        ({"params": {"a": 2, "m": 8}}, "binding 'params': Params has no member 'm'"),
        ({"params": PARAMS | {"extra": 1}}, "binding 'params': Params has no member 'extra'"),
        (
            {"params": {"a": 2, "n": 8.0}},
            "binding 'params': at n: u32 cannot hold 8.0; write it as an integer",
        ),
        ({"params": {"a": 2, "n": -1}}, "binding 'params': at n: u32 cannot hold -1"),
        ({"params": {"a": 1e39, "n": 8}}, "binding 'params': at a: f32 cannot hold 1e+39"),
        ({"params": {"a": 10**400, "n": 8}}, "binding 'params': at a: f32 cannot hold 1000"),
        ({"params": (2, 8)}, "binding 'params': expected a dict with 'a' and 'n' for Params, not (2, 8)"),
        (
            {"params": np.float32([2, 8])},
            "binding 'params': the array holds only float32 values, but Params mixes types",
        ),
        (
            {"params": np.zeros(1, [("a", "f8"), ("n", "u4")])},
            "binding 'params': the field 'a' holds float64 values, but f32 needs float32",
        ),
        (
            {"params": np.zeros(1, [("a", "f4"), ("m", "u4")])},
            "binding 'params': the array has the fields 'a' and 'm'",
        ),
        (
            {"params": bytes(4)},
            "binding 'params' (0:0) is too small: it has 4 bytes, but Params needs at least 8",
        ),
        ({"param": PARAMS}, "'<wgsl>' has no binding 'param'; did you mean 'params'?"),
        ({"0:1": ramp()}, "binding 'x' (0:1) is given twice"),
        ({"workgroups": None}, "workgroups is missing"),
        ({"workgroups": -1}, "workgroups: expected a whole number from 0 to 4294967295, not -1"),
        ({"workgroups": 2**32}, "workgroups: expected a whole number"),
        ({"workgroups": (2.0,)}, "workgroups: expected a whole number"),
        ({"workgroups": (1, 1, 1, 1)}, "workgroups: expected one to three numbers"),
        ({"timeout": 0}, "the timeout must be a positive number of seconds"),
    ],
)
def test_a_wrong_argument(axpy, method, change, message):
    y = np.zeros(8, np.float32)
    arguments = {"workgroups": 2, "y": y, "params": PARAMS, "x": ramp()} | change
    assert refusal(getattr(axpy, method), **arguments).startswith(message)
    assert not y.any()


def test_a_missing_binding(axpy):
    assert (
        refusal(axpy, 2, params=PARAMS, y=ramp())
        == "binding 'x' (0:1) is missing: 'axpy' needs a buffer of array<f32>"
    )


def test_the_error_is_pythons_usual_one_too():
    assert issubclass(lanework.ArgumentError, TypeError)
    assert issubclass(lanework.ArgumentError, ValueError)


def test_integers_are_not_taken_for_others():
    kernel = copier("alias T = array<u32, 2>;")
    assert refusal(kernel, 1, source=np.int32([1, 2]), sink=np.uint32([0, 0])).endswith(
        "to pass its bits, view it as uint32"
    )


def test_structs_in_another_layout_are_not_misread():
    kernel = copier("struct P { at: vec3f } struct Q { p: vec3f, v: vec3f } alias T = array<Q, 4>;")
    right = np.zeros(4, kernel.bindings["sink"].dtype())
    assert "the 32 bytes of one Q" in refusal(kernel, 1, source=np.zeros((4, 6), np.float32), sink=right)
    packed = np.zeros(4, [("p", "f4", 3), ("v", "f4", 3)])
    assert "kernel.bindings['sink'].dtype()" in refusal(kernel, 1, source=right, sink=packed)
    assert "the field 'p' holds 2 values" in refusal(
        kernel, 1, source=np.zeros(4, [("p", "f4", 2), ("v", "f4", 3)]), sink=right
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": b"fn f() {}"}, "source: expected WGSL or HLSL text or a path, not a bytes"),
        ({"entry": "main"}, "'<wgsl>' has no entry point 'main'"),
        ({"device": "gpu"}, "unknown device 'gpu'"),
        ({"overrides": {"ofset": 1}}, "'<wgsl>' has no override 'ofset'; did you mean 'offset'?"),
        ({"overrides": {"offset": "1"}}, "override 'offset': expected a number or a bool, not '1'"),
        ({"overrides": {"offset": np.complex64(1)}}, "override 'offset': expected a number"),
        ({"overrides": [1]}, "overrides: expected a dict"),
        ({"subgroup_size": -1}, "subgroup_size: expected a power of two"),
    ],
)
def test_a_wrong_argument_of_compile(arguments, message):
    assert refusal(lanework.compile, **{"source": AXPY} | arguments).startswith(message)


def reader(declarations):
    return lanework.compile(
        f"{declarations} @group(0) @binding(0) var<storage> x: T;"
        "@compute @workgroup_size(1) fn main() { _ = &x; }"
    )


@pytest.mark.parametrize(
    ("declarations", "wrong", "right"),
    [
        ("alias T = array<mat3x3f>;", (4, 9), (4, 12)),
        ("struct P { p: vec3f, v: vec3f } alias T = array<P>;", (2, 4, 6), (2, 4, 2, 4)),
        ("struct P { v: vec3f } alias T = array<P>;", (2, 4, 3), (2, 4, 4)),
        ("struct P { a: f32, b: f32 } alias T = array<P>;", (4, 3), (4, 6)),
        ("struct T { n: f32, v: array<vec3f> }", (4, 3), (12,)),
        ("alias T = mat2x2f;", (3, 3), (2, 2)),
    ],
)
def test_a_shape_that_belies_the_layout(declarations, wrong, right):
    kernel = reader(declarations)
    kernel(1, x=np.zeros(right, np.float32))
    assert refusal(kernel, 1, x=np.zeros(wrong, np.float32)).startswith("binding 'x': the array")


def test_an_array_that_its_struct_would_lengthen():
    kernel = reader("struct T { n: vec4f, m: u32, v: array<f32> }")
    assert refusal(kernel, 1, x={"n": [0] * 4, "m": 0, "v": [1, 2]}).endswith("T needs at least 3")
    assert "'v' is too short" in refusal(kernel.bindings["x"].dtype, 2)


def test_masked_elements(axpy):
    masked, y = np.ma.masked_equal(ramp(), 3), np.zeros(8, "f4")
    record = np.ma.array(np.ones((), [("a", "f4"), ("n", "u4")]), mask=(True, False))
    for change in ({"x": masked}, {"y": masked}, {"params": record}, {"params": {"a": np.ma.masked, "n": 8}}):
        with pytest.raises(
            lanework.ArgumentError, match=f"binding '{next(iter(change))}': .* masked elements"
        ):
            axpy(2, **{"params": PARAMS, "x": ramp(), "y": y} | change)
    with pytest.raises(lanework.ArgumentError, match=r"x: .* masked elements"):
        lanework.ops.layer_norm(masked)
    axpy(2, params=PARAMS, x=np.ma.masked_equal(ramp(), -1), y=y)
    assert y.tolist() == (2 * ramp()).tolist()

"""Values for HLSL's buffers, laid out by its packing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanework


def kernel_of(tmp_path, declarations, body):
    path = tmp_path / "k.hlsl"
    path.write_text(f"{declarations}\n[numthreads(1, 1, 1)] void main() {{ {body} }}")
    return lanework.compile(path, device="interp")


def test_a_dict_or_a_structured_array_fills_a_constant_buffer(tmp_path):
    declarations = "cbuffer C { uint16_t n; float list[2]; float2x3 m; }; RWBuffer<float> y;"
    kernel = kernel_of(tmp_path, declarations, "y[0] = n + list[1] + m[0][2];")
    values = {"n": 100, "list": [10, 20], "m": [[1, 2], [3, 4], [5, 6]]}
    record = np.array(tuple(values.values()), [("n", "u2"), ("list", "f4", 2), ("m", "f4", (3, 2))])
    for constants in (values, record):
        y = np.zeros(1, np.float32)
        kernel(workgroups=1, C=constants, y=y)
        assert y[0] == 125


def test_no_dtype_has_a_member_in_padding(tmp_path):
    kernel = kernel_of(tmp_path, "cbuffer C { float list[2]; float after; };", "float x = after;")
    with pytest.raises(lanework.ArgumentError, match="the padding of 'list' holds the next member"):
        kernel.bindings["C"].dtype()


def test_a_structured_buffer_is_tight(tmp_path):
    kernel = kernel_of(tmp_path, "RWStructuredBuffer<float3> v;", "v[0] = v[1].zyx;")
    v = np.arange(6, dtype=np.float32).reshape(2, 3)
    kernel(workgroups=1, v=v)
    assert_array_equal(v[0], [5, 4, 3])


def test_a_byte_address_buffer_takes_any_narrow_type(tmp_path):
    kernel = kernel_of(tmp_path, "RWByteAddressBuffer v;", "v.Store<half>(4, v.Load<half>(0));")
    v = np.float16([1, 2, 3])
    kernel(workgroups=1, v=v)
    assert_array_equal(v, [1, 2, 1])
    with pytest.raises(
        lanework.ArgumentError, match="takes none from RWByteAddressBuffer that are wider than 32 bits"
    ):
        kernel(workgroups=1, v=np.zeros(2))


def test_64_bit_scalars_are_exact_in_arrays_and_dicts(tmp_path):
    kernel = kernel_of(
        tmp_path,
        "cbuffer P { uint64_t big; int64_t low; double third; };"
        "RWStructuredBuffer<uint64_t> n; RWStructuredBuffer<int64_t> i; RWStructuredBuffer<double> x;",
        "n[0] += big; i[0] = low + 1; x[0] = x[0] * third;",
    )
    n, i, x = np.ones(1, np.uint64), np.zeros(1, np.int64), np.array([0.1])
    kernel(1, P={"big": 2**64 - 3, "low": -(2**63), "third": 1 / 3}, n=n, i=i, x=x)
    assert (int(n[0]), int(i[0]), float(x[0])) == (2**64 - 2, 1 - 2**63, 0.1 * (1 / 3))
    assert kernel.bindings["P"].dtype() == np.dtype(
        {"names": ["big", "low", "third"], "formats": ["u8", "i8", "f8"], "itemsize": 32}
    )
    with pytest.raises(lanework.ArgumentError, match="at big: u64 cannot hold 18446744073709551616"):
        kernel(1, P={"big": 2**64, "low": 0, "third": 0}, n=n, i=i, x=x)
    with pytest.raises(lanework.ArgumentError, match="aligned to 8 bytes"):
        kernel(1, P={"big": 0, "low": 0, "third": 0}, n=np.zeros(4, np.uint32)[1:3].view(np.uint64), i=i, x=x)


def test_an_array_without_the_padding_of_a_constant_buffer_is_repacked(tmp_path):
    kernel = kernel_of(tmp_path, "cbuffer P { float w[3]; }; RWStructuredBuffer<float> y;", "y[0] = w[2];")
    y = np.zeros(1, np.float32)
    kernel(1, P=np.float32([1, 2, 3]), y=y)
    assert y[0] == 3

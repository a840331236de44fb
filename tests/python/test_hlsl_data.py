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
    with pytest.raises(lanework.ArgumentError, match="takes none that are wider than 32 bits"):
        kernel(workgroups=1, v=np.zeros(2))

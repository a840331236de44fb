"""Data for HLSL's buffers, laid out by its packing."""

import json

import numpy as np

from program import Outcome, lanework, shader


def run(declarations: str, body: str, *arguments: str) -> Outcome:
    source = f"{declarations}\n[numthreads(1, 1, 1)] void main() {{ {body} }}"
    return lanework("run", shader(source, "k.hlsl"), "--device", "interp", "--workgroups", "1", *arguments)


def test_json_fills_a_constant_buffer() -> None:
    declarations = """cbuffer C { bool on; int16_t step; float list[2]; float after; float2x3 m; };
                      RWStructuredBuffer<float3> y;"""
    body = "y[0] = m[1]; y[1] = float3(on ? step : 0, list[1], after);"
    constants = {"on": True, "step": -3, "list": [1, 2], "after": 3, "m": [[1, 2], [3, 4], [5, 6]]}
    outcome = run(
        declarations, body, "--bind", f"C={json.dumps(constants)}", "--bind", "y=zeros:2", "--print", "y"
    )
    assert outcome.json() == [[2, 4, 6], [-3, 2, 3]]


def test_an_array_is_spread_over_rows() -> None:
    np.save("list.npy", np.float32([1, 2, 3]))
    declarations = "cbuffer C { float list[3]; }; RWBuffer<float> y;"
    outcome = run(
        declarations, "y[0] = list[2];", "--bind", "C=list.npy", "--bind", "y=zeros:1", "--print", "y"
    )
    assert outcome.json() == [3]


def test_a_structured_array_goes_in_and_comes_out() -> None:
    items = np.array([((1, 2, 3), 65535)], [("at", "f4", 3), ("id", "u2")])
    np.save("items.npy", items)
    declarations = "struct Item { float3 at; uint16_t id; }; RWStructuredBuffer<Item> v;"
    run(declarations, "v[0].at.z = v[0].id--;", "--bind", "v=items.npy", "--save", "v=out.npy").text()
    assert np.load("out.npy").tobytes() == np.array([((1, 2, 65535), 65534)], items.dtype).tobytes()


def test_a_byte_address_buffer_takes_any_narrow_type() -> None:
    arguments = (
        "RWByteAddressBuffer v;",
        "v.Store(0, v.Load<float>(4));",
        "--bind",
        "v=v.npy",
        "--save",
        "v=out.npy",
    )
    np.save("v.npy", np.float32([1, 2]))
    run(*arguments).text()
    assert np.load("out.npy").tolist() == [2, 2]
    np.save("v.npy", np.float64([1, 2]))
    assert "the array holds float64 values" in run(*arguments).refusal()
    np.save("v.npy", np.array([(1, 3.0)], [("id", "u4"), ("x", "f4")]))
    run(*arguments).text()
    assert np.load("out.npy")["id"].view("f4").tolist() == [3]
    np.save("v.npy", np.array([(1, 3.0)], [("id", "u4"), ("x", ">f4")]))
    assert "the field 'x' is big-endian" in run(*arguments).refusal()


def test_a_short_integer_must_fit() -> None:
    outcome = run("RWBuffer<int16_t> v;", "v[0]++;", "--bind", "v=[32768]")
    assert outcome.refusal().endswith("i16 cannot hold 32768")


def test_64_bit_scalars_keep_every_digit() -> None:
    source = "struct S { uint64_t u; int64_t i; double d; }; RWStructuredBuffer<S> v;"
    given = 'v=[{"u": 18446744073709551613, "i": -9007199254740993, "d": 0.1}]'
    body = "v[0].u++; v[0].i *= 3; v[0].d += 0.2;"
    printed = run(source, body, "--bind", given, "--print", "v", "--save", "v=out.npy").text()
    assert printed == '[{"u": 18446744073709551614, "i": -27021597764222979, "d": 0.30000000000000004}]\n'
    assert np.load("out.npy").tolist() == [(2**64 - 2, -27021597764222979, 0.1 + 0.2)]
    rounded = 'v=[{"u": 1e19, "i": 0, "d": 0}]'
    assert "u64 cannot hold 1e+19; write it as an integer" in run(source, body, "--bind", rounded).refusal()


def test_fields_may_come_in_any_order_and_with_padded_rows() -> None:
    source = "cbuffer P { uint n; float2 w[2]; }; RWStructuredBuffer<float> y;"
    np.save("p.npy", np.array([([[1, 2, 0, 0], [3, 4, 0, 0]], 5)], [("w", "f4", (2, 4)), ("n", ">u4")]))
    bound = ("--bind", "P=p.npy", "--bind", "y=zeros:1", "--print", "y")
    assert run(source, "y[0] = n * 10 + w[1].y;", *bound).text() == "[54]\n"

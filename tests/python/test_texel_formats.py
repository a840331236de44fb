"""Loads and stores in every format, against NumPy."""

from functools import cache

import numpy as np
import pytest

import lanework
from texture_references import FORMATS, PACKED, Format, run

WGSL_LOAD = """
@group(0) @binding(0) var t: texture_2d<{wgsl}>;
@group(0) @binding(1) var<storage, read_write> values: array<vec4<{wgsl}>>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
  values[id.x] = textureLoad(t, vec2(id.x % 64, id.x / 64), 0);
}}"""
WGSL_STORE = """
@group(0) @binding(0) var t: texture_storage_2d<{name}, write>;
@group(0) @binding(1) var<storage> values: array<vec4<{wgsl}>>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
  textureStore(t, vec2(id.x % 64, id.x / 64), values[id.x]);
}}"""
HLSL = "[numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) "
HLSL_LOAD = (
    "Texture2D<{hlsl}4> t; RWStructuredBuffer<{hlsl}4> values;"
    + HLSL
    + "{{ values[i] = t[uint2(i % 64, i / 64)]; }}"
)
HLSL_STORE = (
    "RWTexture2D<{hlsl}4> t; StructuredBuffer<{hlsl}4> values;"
    + HLSL
    + "{{ t[uint2(i % 64, i / 64)] = values[i]; }}"
)
BUFFER_LOAD = "Buffer<{hlsl}4> t; RWStructuredBuffer<{hlsl}4> values;" + HLSL + "{{ values[i] = t[i]; }}"
BUFFER_STORE = "RWBuffer<{hlsl}4> t; StructuredBuffer<{hlsl}4> values;" + HLSL + "{{ t[i] = values[i]; }}"

SOME = ["r8unorm", "rgb8snorm", "rg16float", "rgba16sint", "rgb32float", "rgb10a2uint", "bgra8unorm-srgb"]
IN_WGSL = [
    "rgba8unorm",
    "rgba8snorm",
    "rgba8uint",
    "rgba16sint",
    "rgba16float",
    "r32float",
    "rg32uint",
    "bgra8unorm",
]
LOADS = {"wgsl": (WGSL_LOAD, FORMATS), "hlsl": (HLSL_LOAD, SOME), "buffer": (BUFFER_LOAD, SOME)}
STORES = {
    "hlsl": (HLSL_STORE, [name for name in FORMATS if name != "rgb9e5ufloat"]),
    "wgsl": (WGSL_STORE, IN_WGSL),
    "buffer": (BUFFER_STORE, SOME),
}


@cache
def compiled(source, device):
    return lanework.compile(source, device=device)


def kernel_for(template, format_, device):
    wgsl, hlsl = {"f4": ("f32", "float"), "u4": ("u32", "uint"), "i4": ("i32", "int")}[format_.read_as]
    return compiled(template.format(wgsl=wgsl, hlsl=hlsl, name=format_.name), device)


def cases(table):
    return [(way, name) for way, (_, names) in table.items() for name in names]


def texture_of(stored, way, name):
    return lanework.Texture(stored if way == "buffer" else stored.reshape(-1, 64, stored.shape[-1]), name)


@pytest.mark.parametrize(("way", "name"), cases(LOADS))
def test_a_load_gives_the_nearest_float(device, way, name):
    """Every code of 8 or 16 bits is tried."""
    format_, rng = Format(name), np.random.default_rng(0)
    size = format_.dtype.itemsize
    if size == 4:
        codes = rng.integers(0, 2**32, (16384 if name in PACKED else 256, format_.channels))
    else:
        count = -(-(256**size) // (64 * format_.channels)) * 64
        codes = rng.permutation(count * format_.channels).reshape(count, -1)
    stored = codes.astype(f"u{size}").view(format_.dtype)
    values = np.zeros((len(stored), 4), format_.read_as)
    kernel = kernel_for(LOADS[way][0], format_, device)
    values = run(kernel, len(stored) // 64, t=texture_of(stored, way, name), values=values)
    np.testing.assert_array_equal(values, format_.decode(stored).astype(format_.read_as))


def values_to_store(format_, rng):
    shape = (512, 4)
    if format_.read_as != "f4":
        return rng.integers(0, 2**32, shape).astype("u4").view(format_.read_as) >> rng.integers(
            0, 32, shape
        ).astype(format_.read_as)
    values = rng.uniform(-1.2, 1.2, shape) * 2.0 ** rng.integers(-26, 19, shape)
    values[256:] = rng.uniform(-1.2, 1.2, (256, 4))
    ties = [1 + 2.0**-bits * odd for bits in (6, 7, 11) for odd in (1, 3)]
    special = [0, -0.0, 1, -1, 0.5, np.inf, -np.inf, np.nan, 65504, 65520, 65024, 3e38, 2**-14, 2**-20, *ties]
    values[: len(special)] = np.array(special)[:, None]
    return values.astype("f4")


@pytest.mark.parametrize(("way", "name"), cases(STORES))
def test_a_store_rounds_and_clamps(device, way, name):
    format_ = Format(name)
    values = values_to_store(format_, np.random.default_rng(1))
    blank = texture_of(np.full((len(values), format_.channels), 85, format_.dtype), way, name)
    stored = run(kernel_for(STORES[way][0], format_, device), len(values) // 64, t=blank, values=values)
    stored = stored.reshape(len(values), -1)
    codes, expected = format_.fields(stored), format_.encode(values)
    if format_.kind == "ufloat":
        is_nan = np.isnan(values[:, :3])
        np.testing.assert_array_equal(np.isnan(format_.decode(stored)[:, :3]), is_nan)
        np.testing.assert_array_equal(codes[~is_nan], expected[~is_nan])
    elif "norm" in format_.kind:  # The product is rounded to an f32 first.
        np.testing.assert_allclose(codes, expected, rtol=1e-6 if "srgb" in name else 1e-7, atol=0.5)
    else:
        np.testing.assert_array_equal(codes, expected)


@pytest.mark.parametrize(
    "name", ["rgba8unorm", "rgba8unorm-srgb", "rgba8snorm", "rgba16unorm", "rgba16snorm"]
)
def test_a_store_gives_back_the_code_that_was_loaded(device, name):
    format_ = Format(name)
    codes = np.maximum(
        np.arange(256**format_.dtype.itemsize).astype(format_.dtype),
        -int(format_.largest[0]) * ("snorm" in name),
    )
    codes = codes.reshape(-1, 64, 4)
    values = format_.decode(codes).astype("f4")
    kernel = kernel_for(HLSL_STORE, format_, device)
    assert (run(kernel, len(codes), t=lanework.Texture(0 * codes, name), values=values) == codes).all()


def test_a_typed_buffer_with_no_format_is_plain_data(device):
    x = np.arange(256, dtype="f4")
    kernel = kernel_for(BUFFER_LOAD, Format("r32float"), device)
    assert (run(kernel, 1, t=x, values=0 * x) == x).all()


OUTSIDE = {
    "wgsl": """
@group(0) @binding(0) var source: texture_2d_array<u32>;
@group(0) @binding(1) var<storage> at: array<vec4i>;
@group(0) @binding(2) var<storage, read_write> loaded: array<vec4u>;
@group(0) @binding(3) var volume: texture_storage_3d<r32uint, write>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
  let p = at[id.x];
  loaded[id.x] = textureLoad(source, p.xy, p.z, p.w);
  if p.w == 0 { textureStore(volume, p.xyz, vec4(id.x + 1)); }
}""",
    "hlsl": """
Texture2DArray<uint4> source; StructuredBuffer<int4> at; RWStructuredBuffer<uint4> loaded;
RWTexture3D<uint> volume;
[numthreads(1, 1, 1)] void main(uint i : SV_DispatchThreadID) {
  loaded[i] = source.Load(at[i]);
  if (at[i].w == 0) volume[at[i].xyz] = i + 1;
}""",
}


@pytest.mark.parametrize("language", OUTSIDE)
def test_outside_a_texture_loads_give_zero_and_stores_are_dropped(device, language):
    rng = np.random.default_rng(2)
    levels = [rng.integers(1, 256, (2, h, w, 4), "u1") for h, w in ((3, 5), (1, 2), (1, 1))]
    tried = [-(2**31), -1, 0, 1, 2, 3, 5, 2**30, 2**31 - 1]
    at = np.stack(np.meshgrid(*[tried] * 4), -1).reshape(-1, 4).astype("i4")
    expected, volume = np.zeros(at.shape, "u4"), np.zeros((2, 3, 5), "u4")
    kernel = lanework.compile(OUTSIDE[language], device=device)
    got = run(kernel, len(at), source=lanework.Texture(levels), at=at, loaded=expected + 7, volume=volume)
    for i, (x, y, z, level) in enumerate(at):
        if 0 <= level < 3 and all(0 <= a < n for a, n in zip((z, y, x), levels[level].shape, strict=False)):
            expected[i] = levels[level][z, y, x]
            volume[z, y, x] += (i + 1) * (level == 0)
    np.testing.assert_array_equal(got[0], expected)
    np.testing.assert_array_equal(got[1], volume)


def test_atomics_on_texels(device):
    source = """
    StructuredBuffer<int3> items; RWTexture2D<uint> counts; RWTexture2D<int> least;
    RWStructuredBuffer<uint> ranks;
    [numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) {
      InterlockedAdd(counts[items[i].xy], 1, ranks[i]);
      InterlockedMin(least[items[i].xy], items[i].z);
    }"""
    items = np.random.default_rng(3).integers((-1, -1, -999), (6, 4, 999), (4096, 3), "i4")
    counts, least = np.zeros((3, 5), "u4"), np.zeros((3, 5), "i4")
    kernel = lanework.compile(source, device=device)
    got = run(kernel, 64, items=items, counts=counts, least=least, ranks=np.ones(4096, "u4"))
    for y, x in np.ndindex(3, 5):
        own = (items[:, :2] == (x, y)).all(1)
        assert (got[0][y, x], got[1][y, x]) == (own.sum(), items[own, 2].min())
        assert sorted(got[2][own]) == list(range(own.sum()))

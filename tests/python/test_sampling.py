"""Sampling, gathering and comparing in WGSL and HLSL, against NumPy."""

import itertools
from functools import cache

import numpy as np
import pytest

import lanework
from texture_references import COMPARISONS, Format, Sample, run

COUNT = 96
MODES = ["clamp-to-edge", "repeat", "mirror-repeat", "clamp-to-border", "mirror-once"]
FILTERS = ["nearest", "linear"]
LINEAR = {"magFilter": "linear", "minFilter": "linear", "mipmapFilter": "linear"}
OFFSET = (-8, 7, 3)
# Each dimension's name in HLSL, its layers, and its other extents with the width last.
DIMENSIONS = {
    "1d": ("1D", 1, (11,)),
    "1d_array": ("1DArray", 3, (11,)),
    "2d": ("2D", 1, (6, 11)),
    "2d_array": ("2DArray", 3, (6, 11)),
    "3d": ("3D", 1, (5, 3, 9)),
    "cube": ("Cube", 6, (5, 5)),
    "cube_array": ("CubeArray", 18, (5, 5)),
}
CALLS = {
    "level": ("textureSampleLevel(t, s, {at}, lod{offset})", "t.SampleLevel(s, {at}, lod{offset})"),
    "gradients": ("textureSampleGrad(t, s, {at}, dx, dy{offset})", "t.SampleGrad(s, {at}, dx, dy{offset})"),
    "gather": ("textureGather(1, t, s, {at}{offset})", "t.GatherGreen(s, {at}{offset})"),
    "compare": (
        "textureSampleCompareLevel(t, s, {at}, depth{offset})",
        "t.SampleCmpLevelZero(s, {at}, depth{offset})",
    ),
    "gather_compare": (
        "textureGatherCompare(t, s, {at}, depth{offset})",
        "t.GatherCmp(s, {at}, depth{offset})",
    ),
}
WGSL = """
@group(0) @binding(0) var t: {texture};
@group(0) @binding(1) var s: {sampler};
@group(0) @binding(2) var<storage> queries: array<array<vec4f, 4>>;
@group(0) @binding(3) var<storage, read_write> results: array<vec4f>;
@compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {{
  let q = queries[id.x];
  let p = q[0].{axes}; let dx = q[1].{axes}; let dy = q[2].{axes};
  let layer = i32(q[3].x); let lod = q[3].y; let depth = q[3].z;
  results[id.x] = vec4f({call});
}}"""
HLSL = """
{texture} t; {sampler} s; StructuredBuffer<float4> queries; RWStructuredBuffer<float4> results;
[numthreads(32, 1, 1)] void main(uint i : SV_DispatchThreadID) {{
  float{rank} p = queries[4 * i].{axes}, dx = queries[4 * i + 1].{axes}, dy = queries[4 * i + 2].{axes};
  float layer = queries[4 * i + 3].x, lod = queries[4 * i + 3].y, depth = queries[4 * i + 3].z;
  results[i] = {call};
}}"""


def rank_of(dimension):
    return 3 if "cube" in dimension else len(DIMENSIONS[dimension][2])


@cache
def kernel_for(device, language, dimension, call, has_offset):
    rank, compares, is_array = rank_of(dimension), "compare" in call, "array" in dimension
    if language == "wgsl":
        texture = f"texture_depth_{dimension}" if compares else f"texture_{dimension}<f32>"
        sampler, vector, at = "sampler_comparison" if compares else "sampler", "vec", "p, layer"
    else:
        texture = f"Texture{DIMENSIONS[dimension][0]}<{'float' if compares else 'float4'}>"
        sampler, vector = "SamplerComparisonState" if compares else "SamplerState", "int"
        at = f"float{rank + 1}(p, layer)"
    offset = f", {vector}{rank}({', '.join(map(str, OFFSET[:rank]))})" if has_offset else ""
    text = CALLS[call][language == "hlsl"].format(at=at if is_array else "p", offset=offset)
    template = WGSL if language == "wgsl" else HLSL
    source = template.format(texture=texture, sampler=sampler, rank=rank, axes="xyz"[:rank], call=text)
    return lanework.compile(source, device=device)


def random_levels(rng, dimension, format_, count):
    """Each has a first axis of layers. Floats take few values, so that comparisons find them equal."""
    _, layers, extents = DIMENSIONS[dimension]
    shapes = [(layers, *(max(n >> level, 1) for n in extents), format_.channels) for level in range(count)]
    if format_.kind == "float":
        return [(rng.integers(0, 9, shape) / 8).astype(format_.dtype) for shape in shapes]
    return [rng.integers(0, 2**32, shape).astype(format_.dtype) for shape in shapes]


def random_queries(rng):
    queries = rng.uniform(-2.5, 3.5, (COUNT, 4, 4))
    queries[::2, 0] = rng.uniform(-0.2, 1.2, (COUNT // 2, 4))
    queries[:, 1:3] *= 2.0 ** rng.uniform(-7, -1, (COUNT, 1, 1))
    queries[:, 3, 0] = rng.integers(-1, 5, COUNT)
    queries[:, 3, 1] = rng.uniform(-1, 3, COUNT)
    queries[:8, 3, 1] = [0, 1, 2, 0.5, 1.5, 40, -40, 0]
    queries[:, 3, 2] = rng.integers(0, 9, COUNT) / 8
    return queries.astype("f4")


def sampled(kernel, levels, name, sampler, queries):
    texture = lanework.Texture([level if len(level) > 1 else level[0] for level in levels], name)
    results = np.zeros((len(queries), 4), "f4")
    return run(kernel, -(-len(queries) // 32), t=texture, s=sampler, queries=queries, results=results)


def assert_as_numpy(device, language, dimension, call, sampler, *, name="rgba8unorm", levels=3, offset=False):
    rng, format_, rank = np.random.default_rng(5), Format(name), rank_of(dimension)
    stored, queries = random_levels(rng, dimension, format_, levels), random_queries(rng)
    if "cube" in dimension:  # These are near edges and corners.
        queries[::2, 0] = rng.uniform(0.75, 1, (COUNT // 2, 4)) * rng.choice([-1, 1], (COUNT // 2, 4))
    decoded, expected = [format_.decode(level) for level in stored], []
    for p, dx, dy, (layer, lod, depth, _) in queries.astype(float):
        sample = Sample(decoded, sampler, "cube" in dimension, p[:rank], int(layer))
        sample.offset = OFFSET if offset else (0, 0, 0)
        sample.reference = depth if "compare" in call else None
        if "gather" in call:
            expected.append(sample.gathered(1))
        elif call == "gradients":
            expected.append(sample.with_gradients(dx[:rank], dy[:rank]))
        else:
            expected.append(sample.at_level(lod if call == "level" else 0))
    got = sampled(kernel_for(device, language, dimension, call, offset), stored, name, sampler, queries)
    np.testing.assert_allclose(got, expected, rtol=0, atol=2e-5)


def modes_from(first):
    """A different mode on each axis."""
    modes = {f"addressMode{axis}": MODES[(first + i) % len(MODES)] for i, axis in enumerate("UVW")}
    return {**modes, "borderColor": [0.25, 0.5, 0.75, 0.125]}


def in_both(dimensions):
    return [(a, b) for b in dimensions for a in ("wgsl", "hlsl") if a == "hlsl" or "1d" not in b]


@pytest.mark.parametrize("offset", [False, True])
@pytest.mark.parametrize("how", FILTERS)
@pytest.mark.parametrize("first", range(len(MODES)))
def test_address_modes(device, first, how, offset):
    sampler = {"magFilter": how, "minFilter": how, **modes_from(first)}
    assert_as_numpy(device, "wgsl", "2d", "level", sampler, levels=1, offset=offset)


@pytest.mark.parametrize("filters", list(itertools.product(FILTERS, repeat=3)))
def test_filters(device, filters):
    assert_as_numpy(device, "wgsl", "2d", "level", dict(zip(LINEAR, filters, strict=True)))


@pytest.mark.parametrize("sampler", [{"magFilter": "linear"}, {"minFilter": "linear", "lodMinClamp": 0.25}])
def test_the_level_picks_the_filter_where_there_is_only_one_level(device, sampler):
    assert_as_numpy(device, "wgsl", "2d", "level", sampler, levels=1)


def test_levels_are_clamped(device):
    assert_as_numpy(device, "wgsl", "2d", "level", {**LINEAR, "lodMinClamp": 0.75, "lodMaxClamp": 1.25})


@pytest.mark.parametrize("call", ["level", "gradients"])
@pytest.mark.parametrize(("language", "dimension"), in_both(DIMENSIONS))
def test_dimensions(device, language, dimension, call):
    sampler = {**LINEAR, **modes_from(1 if call == "level" else 3)}
    assert_as_numpy(
        device, language, dimension, call, sampler, offset=call != "level" and "cube" not in dimension
    )


@pytest.mark.parametrize("dimension", ["3d", "cube_array"])
def test_the_nearest_texel(device, dimension):
    assert_as_numpy(device, "wgsl", dimension, "level", modes_from(2))


@pytest.mark.parametrize(
    "name", ["rgba8unorm-srgb", "bgra8unorm", "rg8snorm", "rgb16float", "rgb10a2unorm", "r32float"]
)
def test_texels_are_decoded_before_they_are_filtered(device, name):
    assert_as_numpy(device, "wgsl", "2d", "level", LINEAR, name=name)


@pytest.mark.parametrize("reduction", ["minimum", "maximum"])
@pytest.mark.parametrize("dimension", ["2d", "3d"])
def test_reductions(device, dimension, reduction):
    assert_as_numpy(device, "hlsl", dimension, "level", {**LINEAR, **modes_from(0), "reduction": reduction})


@pytest.mark.parametrize("call", ["gather", "compare", "gather_compare"])
@pytest.mark.parametrize(("language", "dimension"), in_both(["2d", "2d_array", "cube", "cube_array"]))
def test_gathering_and_comparing(device, language, dimension, call):
    sampler = {
        **LINEAR,
        **modes_from(2 if dimension == "2d" else 0),
        "compare": None if call == "gather" else "less",
    }
    name = "rgba8unorm" if call == "gather" else "depth32float"
    assert_as_numpy(device, language, dimension, call, sampler, name=name, offset=dimension == "2d_array")


@pytest.mark.parametrize("how", COMPARISONS)
def test_comparisons(device, how):
    assert_as_numpy(device, "wgsl", "2d", "compare", {"compare": how}, name="depth32float", levels=1)


@pytest.mark.parametrize("width", [3, 49, 1000, 1920])
def test_the_corner_of_a_texel_is_in_it(device, width):
    queries = np.zeros((-(-width // 32) * 32, 4, 4), "f4")
    queries[:width, 0, 0] = np.arange(width, dtype="f4") / np.float32(width)
    row = np.arange(width, dtype="f4").reshape(1, 1, width, 1)
    got = sampled(kernel_for(device, "wgsl", "2d", "level", False), [row], None, {}, queries)
    assert (got[:width, 0] == np.arange(width)).all()


@pytest.mark.parametrize(
    ("dimension", "call", "sampler"),
    [
        *(("2d", "level", {"filter": how, "addressMode": mode}) for mode in MODES for how in FILTERS),
        ("3d", "gradients", {**LINEAR, "addressMode": "repeat"}),
        ("2d_array", "gather", {"addressMode": "mirror-repeat"}),
        ("cube_array", "gradients", LINEAR),
        ("cube", "level", {}),
    ],
)
def test_wild_coordinates_stay_inside_the_texture(device, dimension, call, sampler):
    """The texture has one colour, so any other comes from outside it. A NaN weight may give NaN."""
    rng = np.random.default_rng(6)
    wild = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 2**24 + 2, 1e-45, -1e-9, 0, 1, 0.3]
    queries = rng.choice(wild, (1024, 4, 4)).astype("f4")
    levels = [np.full_like(level, 51) for level in random_levels(rng, dimension, Format("rgba8unorm"), 3)]
    kernel = kernel_for(device, "wgsl", dimension, call, False)
    got = sampled(kernel, levels, None, {**sampler, "borderColor": [0.2] * 4}, queries)
    is_excused = np.isnan(got).all(1) & ~np.isfinite(queries[:, 0, : rank_of(dimension)]).all(1)
    np.testing.assert_allclose(got[~is_excused], 0.2, rtol=1e-6)


@pytest.mark.parametrize("mode", MODES)
def test_far_coordinates_follow_the_address_mode(device, mode):
    levels = random_levels(np.random.default_rng(7), "2d", Format("rgba8unorm"), 1)
    queries = np.zeros((32, 4, 4), "f4")
    queries[:, 0, :2] = np.random.default_rng(8).choice(
        [2**20 + 0.375, -(2**21) - 1.25, 2**40, -(2**40)], (32, 2)
    )
    sampler = {**LINEAR, "addressModeU": mode, "addressModeV": mode}
    decoded = [Format("rgba8unorm").decode(levels[0])]
    expected = [Sample(decoded, sampler, False, p).at_level(0) for p in queries[:, 0, :2].astype(float)]
    got = sampled(kernel_for(device, "wgsl", "2d", "level", False), levels, None, sampler, queries)
    np.testing.assert_allclose(got, expected, rtol=0, atol=2e-5)

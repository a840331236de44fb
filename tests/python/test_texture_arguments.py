"""What a call takes for textures, samplers and arrays of resources, and what it refuses."""

import pickle

import numpy as np
import pytest

import lanework
from kernels import refusal
from lanework import Texture

COPY = """
@group(0) @binding(0) var t: texture_2d<f32>;
@group(0) @binding(1) var s: sampler;
@group(0) @binding(2) var o: texture_storage_2d<rgba32float, write>;
@compute @workgroup_size(4, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
  textureStore(o, id.xy, textureSampleLevel(t, s, (vec2f(id.xy) + 0.5) / vec2(4, 2), 9));
}"""
PIXELS = np.arange(32, dtype="u1").reshape(2, 4, 4)


@pytest.fixture(scope="module")
def copy():
    return lanework.compile(COPY, device="interp")


def blank():
    return np.zeros((2, 4, 4), "f4")


@pytest.mark.parametrize(
    ("dtype", "largest"), [("u1", 255), ("i1", 127), ("u2", 65535), ("i2", 32767), ("f2", 1), ("f4", 1)]
)
def test_the_array_gives_the_format(copy, dtype, largest):
    for channels in np.s_[0, :1, :2, :3, :4]:
        o, t = blank(), PIXELS.astype(dtype)[..., channels]
        copy(1, t=t, s={}, o=o)
        expected = blank() + np.array([0, 0, 0, 1])
        expected[..., channels] = t.astype(float) / largest
        assert (o == expected.astype("f4")).all()


def test_each_library_gives_textures_and_levels(library):
    kernel = lanework.compile(COPY, device=library.device)
    wide = library.array(np.arange(64).reshape(2, 8, 4), "uint8")
    o = library.array(blank())
    kernel(1, t=wide[:, ::2], s={}, o=o)
    np.testing.assert_allclose(o.tolist(), np.array(wide[:, ::2].tolist()) / 255, rtol=1e-6)
    kernel(1, t=Texture([wide[:, ::2], wide[:1, :2], wide[1:, 7:]]), s={"mipmap_filter": "linear"}, o=o)
    np.testing.assert_allclose(o[0, 0].tolist(), np.arange(60, 64) / 255, rtol=1e-6)


def test_a_misaligned_input_is_copied(copy):
    t = np.frombuffer(b"." + PIXELS.tobytes(), "u1")[1:].reshape(PIXELS.shape)
    o = blank()
    copy(1, t=t, s={}, o=o)
    assert (np.round(o * 255) == PIXELS).all()


def test_a_kernel_and_a_texture_pickle(copy):
    kernel, t = pickle.loads(pickle.dumps((copy, Texture(PIXELS, "bgra8unorm"))))
    o = blank()
    assert kernel.check(1, t=t, s={"borderColor": np.ones(4), "max_anisotropy": 4}, o=o) == []
    assert (np.round(o * 255) == PIXELS[..., [2, 1, 0, 3]]).all()


def test_bindings_describe_textures(copy):
    t, s, o = copy.bindings.values()
    assert t.texture == lanework.TextureType("2d", "f32", False, "rgba32float", False)
    assert (s.texture, s.is_sampler, s.is_comparison) == (None, True, False)
    assert (o.texture.requires_format, o.writable, o.is_sampler) == (True, True, False)


def test_an_export_takes_what_a_call_would_learn(copy):
    options = [
        {},
        {"formats": {"t": "r8unorm"}},
        {"samplers": {"s": {"filter": "linear"}}},
        {"mipmapped": ["t"]},
    ]
    assert len({copy.export("ir", **given) for given in options}) == len(options)
    assert "is not a sampler" in refusal(copy.explain, samplers={"t": {}})


def test_lists_and_dicts_bind_arrays_and_structs_of_resources(library):
    source = """
    struct Pair { StructuredBuffer<float> x; RWStructuredBuffer<float> y; };
    Texture2D<float> images[3]; Pair pair;
    [numthreads(1, 1, 1)] void main() {
      pair.y[0] = pair.x[0] + images[0][uint2(0, 0)] + images[2][uint2(0, 0)];
    }"""
    kernel = lanework.compile(source, device=library.device)
    images = [library.array([[value]]) for value in (1, 10, 100)]
    pair = {"x": library.array([1000]), "y": library.array([0])}
    kernel(1, images=images, pair=pair)
    assert pair["y"].tolist() == [1101]
    assert refusal(kernel, 1, images=images[:2], pair=pair) == (
        "'images' is an array of resources, so expected a list of 3, not of 2"
    )
    assert "expected a dict" in refusal(kernel, 1, images=images, pair=images)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("t", PIXELS.astype("f8"), "holds float64 values, but texture_2d<f32> needs float32 or float16"),
        ("t", PIXELS.astype(">u2"), "byte-swapped"),
        ("t", PIXELS.ravel(), "the shape (32,), but texture_2d<f32> needs (height, width, channels)"),
        ("t", np.zeros((3, 8, 8), "u1"), "with 1 to 4 channels"),
        ("t", PIXELS[:0], "height must be from 1"),
        ("t", [[1.0]], "expected an array or a lanework.Texture for texture_2d<f32>, not a list"),
        ("t", Texture([[1.0]]), "expected an array, not a list"),
        ("t", Texture(PIXELS, "rgba8unrom"), "did you mean 'rgba8unorm'?"),
        ("t", Texture(PIXELS, "rgba8uint"), "cannot have the format 'rgba8uint'"),
        (
            "t",
            Texture(PIXELS, "rg16float"),
            "4 channels of uint8, but the format 'rg16float' needs 2 of float16",
        ),
        ("t", Texture([PIXELS, PIXELS]), "level 1 is 4x2 in 'rgba8unorm', but must be 2x1"),
        ("t", Texture([PIXELS, blank()[:1, :2]]), "level 1: the array has 4 channels of float32"),
        ("t", Texture([PIXELS[:1, :1]] * 2), "has from 1 to 1 level, not 2"),
        ("o", PIXELS, "the format 'rgba32float' needs 4 of float32"),
        ("o", blank()[:, ::2], "expected a C-contiguous array"),
        ("o", np.broadcast_to(blank(), (2, 4, 4)), "read-only"),
        ("o", np.frombuffer(bytearray(129), "f4", offset=1).reshape(2, 4, 4), "misaligned"),
        ("o", Texture([blank(), blank()[:1, :2]]), "is given 2 levels"),
        ("s", "linear", "expected a sampler, as a dict"),
        ("s", {"filtre": "linear"}, "no member 'filtre'; did you mean 'filter'?"),
        ("s", {"filter": "cubic"}, "the choices are 'nearest' and 'linear'"),
        ("s", {"magFilter": "linear", "mag_filter": "linear"}, "'magFilter' is given twice"),
        ("s", {"borderColor": [1, 2]}, "needs a list of 4 numbers"),
        ("s", {"lodMinClamp": "1"}, "needs a number"),
        ("s", {"lodMinClamp": np.nan}, "must be finite"),
        ("s", {"lodMinClamp": 2, "lodMaxClamp": 1}, "cannot be clamped from 2 to 1"),
        ("s", {"compare": "less"}, "cannot have 'compare'"),
    ],
)
def test_a_bad_argument_is_refused(copy, name, value, message):
    text = refusal(copy, 1, **{"t": PIXELS, "s": {}, "o": blank(), name: value})
    assert text.startswith(f"binding '{name}'")
    assert message in text


def test_what_is_missing_is_named(copy):
    assert "'s' (0:1) is missing: 'main' needs a sampler" in refusal(copy, 1, t=PIXELS, o=blank())
    assert refusal(Texture, []).startswith("levels: ")
    assert refusal(Texture, PIXELS, 8).startswith("format: ")

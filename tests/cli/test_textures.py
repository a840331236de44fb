"""Textures and samplers on the command line. tests/python checks what kernels compute with them."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import pictures
from pictures import chunk
from program import Outcome, lanework, run, shader

COPY = """\
// lanework: --workgroups 1 --bind t=zeros:4x2 --bind s={} --bind o=zeros:4x2 --bind b=zeros
@group(0) @binding(0) var t: texture_2d<f32>;
@group(0) @binding(1) var s: sampler;
@group(0) @binding(2) var o: texture_storage_2d<rgba32float, write>;
@group(0) @binding(3) var<uniform> b: f32;
@compute @workgroup_size(4, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
  textureStore(o, id.xy, textureSampleLevel(t, s, (vec2f(id.xy) + 0.5) / vec2(4, 2), b));
}"""
RNG = np.random.default_rng(0)
PIXELS = RNG.integers(0, 256, (9, 11, 4), "u1")


def hold(source: str, *words: str, type_: str = "texture_2d<f32>", device: str = "interp") -> Outcome:
    """Binds a texture to a kernel that leaves it alone."""
    text = f"@group(0) @binding(0) var t: {type_}; @compute @workgroup_size(1) fn main() {{ _ = t; }}"
    return run(text, "--workgroups", "1", "--bind", f"t={source}", *words, device=device)


def texels_of(png: bytes, *words: str, **options: str) -> NDArray[Any]:
    Path("in.png").write_bytes(png)
    hold("in.png", "--save", "t=out.npy", *words, **options).text()
    return np.asarray(np.load("out.npy"))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("channels", "bits"), [(1, 1), (1, 2), (1, 4), *((n, b) for n in (1, 2, 3, 4) for b in (8, 16))]
)
def test_every_kind_of_png_is_read_as_rgba(channels: int, bits: int, interlaced: bool) -> None:
    samples = np.random.default_rng(1).integers(0, 2**bits, (9, 11, channels))
    got = texels_of(pictures.encode(samples, bits, interlaced, chunk(b"gAMA", (20000).to_bytes(4, "big"))))
    largest = 65535 if bits == 16 else 255
    opaque = np.dstack([samples * (largest // (2**bits - 1)), np.full((9, 11), largest)])
    assert np.iinfo(got.dtype).max == largest
    assert (got == opaque[..., {1: [0, 0, 0, 1], 2: [0, 0, 0, 1]}.get(channels, [0, 1, 2, 3])]).all()


@pytest.mark.parametrize("bits", [1, 2, 8])
def test_a_palette_and_transparency(bits: int) -> None:
    palette = PIXELS.reshape(-1, 4)[: min(2**bits, 7)]
    indices = PIXELS[..., :1] % len(palette)
    chunks = chunk(b"PLTE", palette[:, :3].tobytes()) + chunk(b"tRNS", palette[:, 3].tobytes())
    assert (texels_of(pictures.encode(indices, bits, chunks=chunks)) == palette[indices[..., 0]]).all()
    grey = texels_of(pictures.encode(indices, bits, chunks=chunk(b"tRNS", b"\0\1")))
    assert ((grey[..., 3] == 0) == (indices[..., 0] == 1)).all()


@pytest.mark.parametrize(
    ("type_", "name", "expected"),
    [
        ("texture_2d<f32>", "rgba32float", (PIXELS / 255).astype("f4")),
        ("texture_2d<f32>", "rg16unorm", PIXELS[..., :2].astype("u2") * 257),
        ("texture_2d<f32>", "bgra8unorm-srgb", PIXELS[..., [2, 1, 0, 3]]),
        ("texture_2d<u32>", "", PIXELS),
        ("texture_2d<i32>", "", PIXELS.astype("i4")),
        ("texture_depth_2d", "", PIXELS[..., :1]),
        ("texture_2d_array<f32>", "", PIXELS[None]),
        ("texture_storage_2d<r32uint, read>", "", PIXELS[..., :1].astype("u4")),
    ],
)
def test_a_png_is_converted_by_value(device: str, type_: str, name: str, expected: NDArray[Any]) -> None:
    words = ["--format", f"t={name}"] if name else []
    got = texels_of(pictures.encode(PIXELS), *words, type_=type_, device=device)
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(
    ("name", "array", "expected"),
    [
        ("rgba8unorm", PIXELS, PIXELS),
        ("bgra8unorm-srgb", PIXELS, PIXELS[..., [2, 1, 0, 3]]),
        ("r8unorm", PIXELS[..., 0], PIXELS[..., :1]),
        ("rg8unorm", PIXELS[..., :2], PIXELS[..., :3] * [1, 1, 0]),
        ("rgb16unorm", PIXELS[..., :3].astype(">u2") * 200, PIXELS[..., :3].astype("u2") * 200),
        (
            "rgba32float",
            (PIXELS / 127.5 - 128 / 255).astype("f4"),
            np.clip(2 * PIXELS.astype(int) - 128, 0, 255),
        ),
    ],
)
def test_saving_a_png(device: str, name: str, array: NDArray[Any], expected: NDArray[Any]) -> None:
    np.save("in.npy", np.asfortranarray(array))
    hold(
        "in.npy", "--format", f"t={name}", "--save", "t=out.PNG", "--save", "t=out.npy", device=device
    ).text()
    np.testing.assert_array_equal(pictures.decode("out.PNG"), expected)
    np.testing.assert_array_equal(np.load("out.npy"), array)


GOOD = pictures.encode(PIXELS)
BAD_FILES = {
    "empty": (b"", "it is not a PNG file"),
    "jpeg": (b"\xff\xd8\xff\xe0" + bytes(20), "it is not a PNG file, but a JPEG"),
    "cut": (GOOD[:100], "it is cut short"),
    "no end": (GOOD[:-12], "it is cut short"),
    "flipped": (GOOD[:100] + bytes([GOOD[100] ^ 1]) + GOOD[101:], "it is damaged"),
    "no width": (pictures.header(0, 1) + GOOD[33:], "it is damaged"),
    "huge": (pictures.header(2**31 - 1, 2**31 - 1) + GOOD[33:], "over the limit"),
    "long": (pictures.header(1, 2**25) + GOOD[33:], "over the limit"),
    "hollow": (
        pictures.header(8192, 8192, 16) + chunk(b"IDAT", zlib.compress(bytes(99))) + GOOD[-12:],
        "it is damaged",
    ),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_png_is_named_and_replaces_nothing(case: str) -> None:
    content, reason = BAD_FILES[case]
    Path("in.png").write_bytes(content)
    Path("out.png").write_text("old")
    message = hold("in.png", "--save", "t=out.png").refusal()
    assert message.startswith("binding 't': 'in.png': ")
    assert reason in message
    assert Path("out.png").read_text() == "old"


@pytest.mark.parametrize(
    ("type_", "size", "shape"),
    [
        ("texture_1d<u32>", "5", (5, 4)),
        ("texture_3d<i32>", "5x3x2", (2, 3, 5, 4)),
        ("texture_cube<f32>", "3x3", (6, 3, 3, 4)),
        ("texture_depth_2d_array", "5x3x2", (2, 3, 5, 1)),
        ("texture_storage_2d<rgba8snorm, read>", "5x3", (3, 5, 4)),
    ],
)
def test_what_is_printed_is_read_back(type_: str, size: str, shape: tuple[int, ...]) -> None:
    text = hold(
        f"random:{size}", "--print", "t", "--save", "t=a.npy", "--save", "t=a.bin", type_=type_
    ).text()
    array = np.load("a.npy")
    assert (array.shape, array.tobytes()) == (shape, Path("a.bin").read_bytes())
    assert (np.array(json.loads(text), array.dtype) == array).all()
    assert len(np.unique(array)) > 9
    assert hold(text, "--print", "t", type_=type_).text() == text


def test_samplers_and_levels(device: str) -> None:
    Path("s.json").write_text('{"filter": "linear", "min_filter": "nearest"}')
    levels = [
        "--bind",
        "t@1=[[4, 8]]",
        "--bind",
        "0:0@2=zeros:1x1",
        "--bind",
        "t=[[1, 1, 1, 1], [3, 3, 3, 3]]",
    ]
    words = ["--bind", "s=s.json", "--bind", "b=0.5", "--print", "o", "--save", "t@1=one.npy"]
    got = np.array(run(COPY, *levels, *words, device=device).json())
    assert got[..., 0].tolist() == [[2.5, 2.5, 4.5, 4.5], [3.5, 3.5, 5.5, 5.5]]
    assert np.load("one.npy").tolist() == [[[4], [8]]]


def test_a_level_is_shared(device: str) -> None:
    words = ["--bind", "t=random:8x4", "--bind", "t@1=zeros:4x2", "--bind", "o=same:t@1"]
    lines = run(COPY, *words, "--print", "o", "--print", "t@1", device=device).text().splitlines()
    assert lines[0] == lines[1]
    assert np.array(json.loads(lines[0])).all()


def test_a_typed_buffer_converts_once_it_has_a_format(device: str) -> None:
    text = """// lanework: --workgroups 1 --format y=r16float --bind y=zeros:2 --print y
    Buffer<float> x; RWBuffer<float> y;
    [numthreads(2, 1, 1)] void main(uint i : SV_DispatchThreadID) { y[i] = x[i]; }"""
    command = ["run", shader(text, "k.hlsl"), "--device", device]
    Path("x.bin").write_bytes(b"\0\xff")
    assert lanework(*command, "--bind", "x=[0.5, 2]").json() == [[0.5], [2]]
    assert lanework(*command, "--bind", "x=x.bin", "--format", "x=r8unorm").json() == [[0], [1]]


def test_the_other_commands() -> None:
    path = shader(COPY)
    assert (
        lanework("run", path)
        .text()
        .startswith("o: texture_storage_2d<rgba32float, write>, 4x2 texels of rgba32float\n")
    )
    assert lanework("bench", path, "--runs", "1", "--json").json()["buffer_bytes"] == 260
    assert lanework("check", path).status == 0
    assert lanework("check", path, "--workgroups", "1,1,2", "--bind", "t=same:o").status == 1
    assert "textureStore" in lanework("trace", path, "--invocation", "1").text()
    assert "t: texture_2d<f32>, read, by default rgba32float\n" in lanework("reflect", path).text()
    t, s, o, b = lanework("reflect", path, "--json").json()["bindings"]
    assert (t["texture"]["dimension"], o["texture"]["requires_format"]) == ("2d", True)
    assert (s["sampler"], "texture" in b) == ({"comparison": False}, False)


@pytest.mark.parametrize("command", [["compile", "--to", "ir"], ["explain", "--json"]])
def test_compiling_takes_what_a_run_would_learn(command: list[str]) -> None:
    options = [[], ["--format", "t=r8unorm"], ["--bind", 's={"filter": "linear"}'], ["--mipmapped", "t"]]
    texts = {lanework(*command, shader(COPY), *words).text() for words in options}
    assert len(texts) == len(options) or (command[0] == "explain" and len(texts) > 1)
    assert "takes only samplers" in lanework(*command, "k.wgsl", "--bind", "t=zeros:1x1").refusal()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--bind t=zeros:16", "binding 't': texture_2d<f32> needs zeros:WxH, not 'zeros:16'"),
        ("--bind t=zeros:0x4", "a texture's width must be from 1"),
        ("--bind t=random:9999999x9999999", "over the limit"),
        ("--bind t=a.jpg", "expected a .png, .npy or .json file"),
        ("--bind t=[[1,2],[3]]", "at [1]: expected a list of 2 values"),
        ("--bind t@2=zeros:1x1", "level 1 of binding 't' (0:0) is missing"),
        ("--bind t@1=zeros:3x1", "binding 't': level 1 is 3x1 in 'rgba32float', but must be 2x1"),
        ("--bind t@x=zeros:3x1", "'t@x': expected a level"),
        ("--bind t@1=same:o", "levels lie together"),
        ("--bind b@1=zeros", "f32 has no levels"),
        ("--bind o@1=zeros:2x1", "is given 2 levels"),
        ("--bind t=same:b", "texture_2d<f32> cannot share 'b', which is f32"),
        ("--bind b=a.png", "'a.png' is a picture, but f32 is not a texture"),
        ("--bind s=linear", "binding 's': expected a sampler such as"),
        ('--bind s={"adressMode":"repeat"}', "did you mean 'addressMode'?"),
        ("--format t=rgba8uint", "binding 't' (0:0) cannot have the format 'rgba8uint'"),
        ("--format o=rgba8unorm", "needs 'rgba32float'"),
        ("--format t=bc7-rgba-unorm", "compressed formats are not"),
        ("--format b=r32float", "f32 is not a texture"),
        (
            "--format t=r8snorm --save t=a.png",
            "--save t: a PNG cannot hold the format 'r8snorm'; use a .npy file",
        ),
        ("--save t@1=a.npy", "--save t@1: there is no level 1"),
        ("--save b=a.png", "expected a .npy or .bin file"),
        ("--print s", "'s' is a sampler"),
    ],
)
def test_a_mistake_is_named(words: str, message: str) -> None:
    assert message in run(COPY, *words.split()).refusal()


def test_a_missing_sampler_is_named() -> None:
    message = run(COPY.replace("--bind s={}", "")).refusal()
    assert message.startswith("binding 's' (0:1) is missing")
    assert message.endswith("""--bind s='{"filter": "linear"}'""")


@pytest.mark.parametrize("words", ["--bind t=a.png", "-I folder", "-Ifolder"])
def test_a_comment_names_no_file(words: str) -> None:
    assert "it can name no f" in run(COPY.replace("--bind t=zeros:4x2", words)).refusal()


def test_arrays_of_resources_counters_and_a_shared_sampler() -> None:
    text = """// lanework: --workgroups 1 --bind images[0]=[[1,3]] --bind images[1]=[[10,30]]
    // lanework: --bind a={"filter": "linear"} --bind b=same:a --bind sums=zeros:2 --bind sums_counter=1
    Texture2D<float> images[2]; SamplerState a, b; AppendStructuredBuffer<float> sums;
    [numthreads(1, 1, 1)] void main() {
      sums.Append(images[0].SampleLevel(a, 0.5, 0) + images[1].SampleLevel(b, 0.5, 0));
    }"""
    assert lanework("run", shader(text, "k.hlsl"), "--print", "sums").json() == [0, 22]
    assert lanework("compile", "k.hlsl", "--to", "ir").text()

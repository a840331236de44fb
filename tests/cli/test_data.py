"""Sources, --save and --print."""

import io
import json
import os
import resource
import signal
import stat
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from program import PROGRAM, Outcome, lanework, run, shader

TYPES = """\
enable f16;
struct Params { width: u32, scale: vec2f, turn: mat2x3f }
struct Particle { position: vec3f, id: i32, mass: f16 }
struct Cloud { count: atomic<u32>, particles: array<Particle> }
struct Wrapped { data: array<f32> }
struct Counted { count: u32, values: array<f32> }
struct Wide { head: vec4f, rest: array<f32> }
"""
PARAMS = {"width": 640, "scale": [1.5, 2], "turn": [[1, 2, 3], [4, 5, 6]]}
PARTICLE = [("position", "<f4", (3,)), ("id", "<i4"), ("mass", "<f2")]
PARTICLES = [
    {"position": [1, 2, 3], "id": -4, "mass": 0.5},
    {"position": [5, 6, 7], "id": 8, "mass": 9},
]


def holder(type_name: str) -> str:
    """A shader that leaves its one binding as it is."""
    return f"""{TYPES}@group(0) @binding(0) var<storage, read_write> v: {type_name};
               @compute @workgroup_size(1) fn main() {{ _ = &v; }}"""


def bind(type_name: str, source: str, *arguments: str) -> Outcome:
    return run(holder(type_name), "--workgroups", "1", "--bind", f"v={source}", *arguments)


def value(type_name: str, source: str, *arguments: str) -> Any:
    return bind(type_name, source, "--print", "v", *arguments).json()


def saved(type_name: str, source: str) -> NDArray[Any]:
    assert bind(type_name, source, "--save", "v=out.npy").text() == ""
    return np.asarray(np.load("out.npy"))


def npy(array: NDArray[Any]) -> str:
    np.save("in.npy", array)
    return "in.npy"


def raw(data: bytes, name: str = "in.bin") -> str:
    Path(name).write_bytes(data)
    return name


def particles(dtype: Any) -> NDArray[Any]:
    array = np.zeros(len(PARTICLES), dtype)
    for name in PARTICLES[0]:
        array[name] = [particle[name] for particle in PARTICLES]
    return array


def test_json_is_laid_out_by_the_type() -> None:
    bind("Params", json.dumps(PARAMS), "--save", "v=out.bin").text()
    expected = np.array([0, 0, 1.5, 2, 1, 2, 3, 0, 4, 5, 6, 0], np.float32)
    expected.view(np.uint32)[0] = 640
    assert Path("out.bin").read_bytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("type_name", "source", "expected"),
    [
        ("i32", "-7", -7),
        ("u32", "4294967295.0", 4294967295),
        ("array<vec4u>", "[1, 2, 3, 4, 5, 6, 7, 8]", [[1, 2, 3, 4], [5, 6, 7, 8]]),
        ("mat2x3f", "[1, 2, 3, 4, 5, 6]", [[1, 2, 3], [4, 5, 6]]),
        ("Wrapped", "[1, 2]", {"data": [1, 2]}),
        ("Wrapped", '{"data": [1, 2]} // a comment', {"data": [1, 2]}),
        ("Cloud", json.dumps({"particles": PARTICLES, "count": 2}), {"count": 2, "particles": PARTICLES}),
    ],
)
def test_json_forms(type_name: str, source: str, expected: Any) -> None:
    assert value(type_name, source) == expected


def test_printed_floats_read_back_exactly() -> None:
    numbers = np.random.default_rng(0).integers(0, 2**32, 2000, dtype=np.uint32).view(np.float32)
    numbers[np.isnan(numbers)] = np.nan
    numbers[:5] = np.array([np.inf, -np.inf, np.nan, -0.0, np.finfo(np.float32).max])
    printed = bind("array<f32>", npy(numbers), "--print", "v").text()
    assert printed.startswith("[Infinity, -Infinity, NaN, -0.0, 3.4028235e+38, ")
    assert saved("array<f32>", raw(printed.encode(), "in.json")).tobytes() == numbers.tobytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_files_as_people_save_them(encoding: str) -> None:
    text = json.dumps(PARAMS, indent=2).replace("\n", "\r\n")
    assert value("Params", raw(text.encode(encoding), "my params.JSON")) == PARAMS


@pytest.mark.parametrize(
    ("type_name", "source", "message"),
    [
        ("Params", json.dumps(PARAMS | {"widht": 1}), "Params has no member 'widht'; did you mean 'width'?"),
        ("Params", '{"scale": [1, 2]}', "Params also needs 'width' and 'turn'"),
        ("Params", "3", "expected an object with 'width', 'scale' and 'turn' for Params, not 3"),
        ("Params", '{"width": 1, "width": 2}', "the member 'width' is given twice"),
        ("Params", json.dumps(PARAMS | {"width": -1}), "at width: u32 cannot hold -1"),
        ("Params", json.dumps(PARAMS | {"width": 1.5}), "at width: u32 cannot hold 1.5"),
        ("Params", json.dumps(PARAMS | {"width": "1"}), 'at width: expected a number for u32, not "1"'),
        ("Params", json.dumps(PARAMS | {"scale": 1}), "at scale: expected a list for vec2<f32>, not 1"),
        (
            "Params",
            json.dumps(PARAMS | {"turn": [[1, 2, 3], [4, 5]]}),
            "at turn[1]: expected a list of 3 values for vec3<f32>, not 2",
        ),
        (
            "Cloud",
            json.dumps({"count": 1, "particles": [PARTICLES[0] | {"mass": 7e4}]}),
            "at particles[0].mass: f16 cannot hold 70000.0",
        ),
        (
            "array<vec2u>",
            "[1, 2, 3]",
            "expected a list of a multiple of 2 values for array<vec2<u32>>, not 3",
        ),
        ("array<i32>", "[1, null]", "at [1]: expected a number for i32, not null"),
        (
            "array<f32>",
            "[" * 50_000 + "]" * 50_000,
            "at [0]: expected a number for f32, not a list of 1 value",
        ),
        ("array<f32>", "[]", "too small: 0 elements given, but array<f32> needs at least 1"),
        ("array<f32>", "zeros:0", "too small: 0 elements given, but array<f32> needs at least 1"),
        ("Wide", "zeros:3", "too small: 3 elements given, but Wide needs at least 4"),
        ("array<f32, 8>", "random:7", "too small: 7 elements given, but array<f32, 8> needs 8"),
        ("array<f32>", "zeros", "array<f32> needs a number of elements, as in zeros:1024"),
        ("array<f32>", "zeros:-1", "expected a number of elements after 'zeros:'"),
        (
            "array<f32>",
            f"random:{2**62}",
            f"too large: {2**62} elements of 4 bytes are over the limit of 4 GiB a binding",
        ),
        (
            "array<f32>",
            "a.csv",
            "expected a .npy, .bin or .json file, zeros:N, random:N, same:TARGET or JSON, not 'a.csv'",
        ),
        ("array<f32>", "absent.npy", "cannot read 'absent.npy': No such file or directory"),
    ],
    ids=lambda text: text[:24],
)
def test_a_source_that_does_not_fit(type_name: str, source: str, message: str) -> None:
    assert bind(type_name, source).refusal() == f"binding 'v': {message}"


def test_broken_json_names_the_place() -> None:
    message = bind("Params", raw(b'{\n  "width": 1,,\n}', "in.json")).refusal()
    assert message.startswith("binding 'v': 'in.json': invalid JSON: parse error at line 2, column 14")


def test_zeros_counts_elements() -> None:
    assert value("array<vec3i>", "zeros:2") == [[0, 0, 0]] * 2
    assert len(value("Cloud", "zeros:3")["particles"]) == 3
    assert value("array<u32, 2>", "zeros") == value("array<u32, 2>", "zeros:2") == [0, 0]


@pytest.mark.parametrize(
    ("scalar", "low", "high"), [("f32", -1, 1), ("f16", -1, 1), ("u32", 0, 2**32), ("i32", -(2**31), 2**31)]
)
def test_random_fills_its_range(scalar: str, low: int, high: int) -> None:
    parts = (saved(f"array<{scalar}>", "random:50000").astype(np.float64) - low) / (high - low)
    assert 0 <= parts.min() < 0.001
    assert 0.999 < parts.max() < 1
    assert parts.mean() == pytest.approx(0.5, abs=0.01)


def test_random_repeats_by_seed() -> None:
    first = value("Cloud", "random:4")
    assert first == value("Cloud", "random:4", "--seed", "0") != value("Cloud", "random:4", "--seed", "1")


def test_a_file_that_ends_inside_a_word_is_padded() -> None:
    assert value("array<u32>", raw(bytes([1, 0, 0, 0, 2, 1]))) == [1, 258]
    assert value("array<vec2u>", raw(bytes([1, 0, 0, 0, 2, 1]))) == [[1, 258]]


@pytest.mark.parametrize(
    ("type_name", "data", "sizes"),
    [
        ("array<vec2<u32>>", np.array([1, 2, 3], np.uint32), (12, 16, 8)),
        ("array<vec3<f32>>", np.arange(1, 10, dtype=np.float32), (36, 48, 16)),
        ("array<f32>", bytes(6), (6, 8, 4)),
        ("Counted", bytes(10), (10, 12, 4)),
        ("array<vec4<u32>>", bytes(18), (18, 32, 16)),
    ],
)
def test_a_file_that_ends_inside_an_element(type_name: str, data: Any, sizes: tuple[int, int, int]) -> None:
    given, needed, each = sizes
    refusal = bind(type_name, raw(data) if isinstance(data, bytes) else npy(data)).refusal()
    assert refusal.endswith(
        f"it ends inside an element: it has {given} bytes, but {type_name} needs {needed}, "
        f"as its elements take {each} each"
    )


def test_an_array_that_would_be_misread() -> None:
    assert "too small: 28 bytes" in bind("mat2x3f", npy(np.arange(7, dtype=np.float32))).refusal()
    assert "Params mixes types" in bind("Params", npy(np.ones(12, np.float32))).refusal()
    assert "Params mixes types" in bind("Params", npy(np.ones(12, np.uint32))).refusal()
    assert "Params mixes types" in bind("Params", npy(np.ones(6, np.float64))).refusal()
    assert "not make up the 16 bytes" in bind("array<vec3f>", npy(np.ones((2, 6), np.float32))).refusal()
    assert "the array has 32 bytes, but vec4" in bind("vec4f", npy(np.ones((2, 4), np.float32))).refusal()
    assert value("Params", npy(np.zeros(48, np.uint8))) == value("Params", "zeros")


@pytest.mark.parametrize(
    ("type_name", "size", "least"), [("array<u32>", 0, 4), ("Params", 40, 48), ("Cloud", 16, 48)]
)
def test_a_file_that_is_too_small(type_name: str, size: int, least: int) -> None:
    assert bind(type_name, raw(bytes(size))).refusal() == (
        f"binding 'v': 'in.bin': too small: {size} bytes given, but {type_name} needs at least {least}"
    )


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize(("scalar", "code"), [("f32", "f4"), ("f16", "f2"), ("i32", "i4"), ("u32", "u4")])
def test_npy_keeps_its_values_and_shape(scalar: str, code: str, endian: str, order: Any) -> None:
    array = np.arange(24).reshape(2, 3, 4).astype(endian + code, order=order)
    result = saved(f"array<vec2<{scalar}>>", npy(array))
    assert result.dtype == "<" + code
    assert result.flags.c_contiguous
    np.testing.assert_array_equal(result, array)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("type_name", ["array<u32>", "array<vec3u>"])
def test_npy_larger_than_the_windows(type_name: str, order: Any) -> None:
    array = np.arange(601 * 211 * 3).reshape(601, 211, 3).astype(">u4", order=order)
    np.testing.assert_array_equal(saved(type_name, npy(array)).ravel(), array.ravel())


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_versions(version: tuple[int, int]) -> None:
    file = io.BytesIO()
    np.lib.format.write_array(file, np.array([1, 2], np.int32), version)
    assert value("array<i32>", raw(file.getvalue(), "IN.NPY")) == [1, 2]


def test_rows_of_three_are_padded() -> None:
    assert value("array<vec3f>", npy(np.arange(6, dtype=np.float32).reshape(2, 3))) == [[0, 1, 2], [3, 4, 5]]
    assert value("array<vec3f>", npy(np.arange(8, dtype=np.float32).reshape(2, 4))) == [[0, 1, 2], [4, 5, 6]]


@pytest.mark.parametrize(
    ("type_name", "shape"),
    [
        ("Wrapped", (5,)),
        ("array<vec4f>", (5, 4)),
        ("array<mat2x3f>", (5, 2, 3)),
        ("vec3f", (3,)),
        ("f32", ()),
    ],
)
def test_saved_shapes(type_name: str, shape: tuple[int, ...]) -> None:
    assert saved(type_name, "random:5").shape == shape
    assert value(type_name, "out.npy") == value(type_name, "random:5")


@pytest.mark.parametrize(
    "dtype",
    [
        np.dtype(PARTICLE),
        np.dtype(PARTICLE).newbyteorder(">"),
        np.dtype(
            {
                "names": ["position", "id", "mass"],
                "formats": ["3f4", "i4", "f2"],
                "offsets": [0, 16, 24],
                "itemsize": 32,
            }
        ),
    ],
)
def test_structured_arrays(dtype: Any) -> None:
    assert value("array<Particle>", npy(particles(dtype))) == PARTICLES
    np.testing.assert_array_equal(saved("array<Particle>", "in.npy"), particles(PARTICLE), strict=True)


def test_a_struct_that_ends_in_an_array_is_one_record() -> None:
    cloud = saved("Cloud", json.dumps({"count": 2, "particles": PARTICLES}))
    assert cloud["count"] == 2
    np.testing.assert_array_equal(cloud["particles"], particles(PARTICLE))
    assert value("Cloud", "out.npy") == {"count": 2, "particles": PARTICLES}


def test_narrow_integers_are_packed_with_a_note() -> None:
    outcome = bind("array<u32>", npy(np.array([1, 1, 0, 0, 2], np.uint8)), "--print", "v")
    assert (outcome.status, outcome.out) == (0, "[257, 2]\n")
    assert outcome.err == "lanework: note: binding 'v': 'in.npy': its uint8 values are packed 4 to a u32\n"


@pytest.mark.parametrize(
    ("type_name", "array", "message"),
    [
        ("array<f32>", np.zeros(4), "the array holds float64 values, but array<f32> needs float32"),
        ("array<f32>", np.zeros(4, np.uint8), "the array holds uint8 values, but array<f32> needs float32"),
        (
            "array<u32>",
            np.zeros(4, np.int32),
            "the array holds int32 values, but array<u32> needs uint32; to pass its bits, view it as uint32",
        ),
        (
            "array<vec3f>",
            np.zeros((4, 3)),
            "the array holds float64 values, but array<vec3<f32>> needs float32",
        ),
        (
            "array<Particle>",
            np.zeros((8, 20), np.uint8),
            "the array's last axes do not make up the 32 bytes of one Particle; "
            "expected a structured array, or one in that layout",
        ),
        (
            "array<Particle>",
            np.zeros((32, 1), np.uint8).repeat(2, 0),
            "the array's last axes do not make up the 32 bytes of one Particle; "
            "expected a structured array, or one in that layout",
        ),
        ("array<f32>", np.array(["a"]), "it does not hold numbers"),
        ("array<f32>", np.array([{}]), "it does not hold numbers"),
        (
            "array<f32>",
            np.zeros((0, 4), np.float32),
            "too small: 0 bytes given, but array<f32> needs at least 4",
        ),
        (
            "array<f32>",
            np.zeros(2, PARTICLE),
            "the array holds structured values, but array<f32> needs float32",
        ),
        (
            "array<Particle>",
            np.zeros(2, PARTICLE[1:]),
            "the array has the fields 'id' and 'mass', but Particle has 'position', 'id' and 'mass'",
        ),
        (
            "array<Particle>",
            np.zeros(2, [("position", "f4", (4,)), *PARTICLE[1:]]),
            "the field 'position' holds 4 values, but vec3<f32> needs 3",
        ),
    ],
)
def test_npy_of_the_wrong_type(type_name: str, array: NDArray[Any], message: str) -> None:
    assert bind(type_name, npy(array)).refusal() == f"binding 'v': 'in.npy': {message}"


def test_damaged_npy() -> None:
    good = Path(npy(np.zeros(4, np.float32))).read_bytes()
    for data, message in [
        (b"", "it is not a .npy file, as numpy.save writes them"),
        (good[:20], "it ends inside its header"),
        (good[:-1], "it is cut short: its header promises 16 bytes of data, but 15 follow"),
        (good.replace(b"(4,)", b"(-4)"), "its header is damaged: expected a number"),
        (
            good.replace(b"(4,)", b"(99999999999, 99999999999)"),
            "its header describes an impossibly large array",
        ),
    ]:
        assert bind("array<f32>", raw(data, "in.npy")).refusal() == f"binding 'v': 'in.npy': {message}"


def test_summary() -> None:
    assert bind("array<f32>", "[1, 2, 3, 4, 5, 6, 7, 8, 9, NaN, Infinity]").text() == (
        "v: array<f32>, 11 elements\n"
        "  [1, 2, 3, 4, 5, 6, 7, 8, ...]\n"
        "  min 1, max 9, mean 5, 1 NaN, 1 infinite\n"
    )


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent/b.npy", "cannot write 'absent/b.npy': No such file or directory"),
        ("b.txt", "--save v: expected a .npy or .bin file, not 'b.txt'"),
        ("old.bin", "--save is given twice for 'old.bin'"),
    ],
)
def test_one_bad_save_leaves_the_other_file(path: str, message: str) -> None:
    raw(b"old", "old.bin")
    assert bind("u32", "1", "--save", "v=old.bin", "--save", f"v={path}").refusal() == message
    assert Path("old.bin").read_bytes() == b"old"


def test_a_failed_write_leaves_the_file() -> None:
    def limit_files() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    raw(b"old", "old.bin")
    words = ["--device", "interp", "--workgroups", "1", "--bind", "v=zeros:1000", "--save", "v=old.bin"]
    done = subprocess.run(
        [PROGRAM, "run", shader(holder("array<f32>")), *words],
        preexec_fn=limit_files,
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (2, b"lanework: error: cannot write 'old.bin': File too large\n")
    assert Path("old.bin").read_bytes() == b"old"
    assert sorted(os.listdir()) == ["k.wgsl", "old.bin"]


def test_saving_keeps_a_link_and_the_mode() -> None:
    Path(raw(b"\7\0\0\0", "real.bin")).chmod(0o640)
    Path("link.bin").symlink_to("real.bin")
    bind("array<u32>", "[1, 2]", "--save", "0:0=link.bin").text()
    assert Path("link.bin").is_symlink()
    assert np.fromfile("real.bin", np.uint32).tolist() == [1, 2]
    assert stat.S_IMODE(Path("real.bin").stat().st_mode) == 0o640


def test_files_are_streamed() -> None:
    def extra_bytes(count: int) -> int:
        words = ["--workgroups", "1", "--bind", f"v={npy(np.ones(count, np.float32))}", "--save", "v=out.npy"]
        figures = lanework(
            "bench", shader(holder("array<f32>")), "--device", "interp", "--json", *words
        ).json()
        return int(figures["peak_memory_bytes"] - figures["buffer_bytes"])

    assert extra_bytes(32 << 20) - extra_bytes(1) < 64 << 20


def test_the_number_of_rows_does_not_make_up_for_their_size() -> None:
    source = "struct P { p: vec3f, m: f32 } @group(0) @binding(0) var<storage, read_write> v: array<P>;"
    Path("k.wgsl").write_text(source + "@compute @workgroup_size(1) fn main() { v[0].m += 1; }")
    np.save("v.npy", np.zeros((1000, 3), np.float32))
    assert (
        "do not make up the 16 bytes of one P"
        in lanework("run", "k.wgsl", "--workgroups", "1", "--bind", "v=v.npy").refusal()
    )


def test_data_of_several_axes_fills_the_array_at_the_end_of_a_struct() -> None:
    source = "struct T { size: vec4f, d: array<f32> } @group(0) @binding(0) var<storage, read_write> v: T;"
    Path("k.wgsl").write_text(source + "@compute @workgroup_size(1) fn main() { v.size.x = v.d[7]; }")
    values = np.arange(8, dtype=np.float32).reshape(2, 4)
    records = np.array((0, values), [("size", "f4", 4), ("d", "f4", (2, 4))])
    for array in (records, np.vstack([np.zeros((1, 4), np.float32), values])):
        np.save("v.npy", array)
        lanework("run", "k.wgsl", "--workgroups", "1", "--bind", "v=v.npy", "--save", "v=out.bin").text()
        assert np.fromfile("out.bin", np.float32)[0] == 7

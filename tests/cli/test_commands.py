"""Commands, options, exit statuses, and shaders as files."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from program import DOUBLE, PROGRAM, lanework, run, shader

ARGUMENTS = ["--workgroups", "1", "--bind", "x=[1,2,3,4]", "--bind", "y=zeros:4"]
DEFAULTS = (
    "// lanework: --workgroups 1 --set 3=10 --bind 0:0=[1, 2]\n  //lanework: --bind 'y=zeros:2' --print y\n"
)
ENDLESS = """// lanework: --workgroups 3 --bind y=zeros:2
@group(0) @binding(0) var<storage, read_write> y: array<atomic<u32>>;
@compute @workgroup_size(2) fn spin() { while atomicLoad(&y[0]) == 0 { atomicAdd(&y[1], 1); } }
"""


def test_help_and_version() -> None:
    assert re.fullmatch(r"lanework \d+\.\d+\.\d+\n", lanework("--version").text())
    for command in ["run", "bench", "validate", "reflect", "explain", "compile", "devices"]:
        assert f"\n  {command} " in lanework("--help").text()
        assert f"Usage: lanework {command}" in lanework(command, "--help").text()
    assert lanework().status == 2


def test_run(device: str) -> None:
    assert run(DOUBLE, *ARGUMENTS, device=device).text() == "y: array<f32>, 4 elements\n  [2, 4, 6, 8]\n"
    printed = run(DOUBLE, *ARGUMENTS, "--set", "factor=-0.5", "--print", "0:1", "--print", "x", device=device)
    assert printed.text() == "[-0.5, -1, -1.5, -2]\n[1, 2, 3, 4]\n"


def test_workgroups_have_three_axes(device: str) -> None:
    text = """@group(0) @binding(0) var<storage, read_write> n: vec3u;
              @compute @workgroup_size(1) fn main(@builtin(num_workgroups) all: vec3u) { n = all; }"""
    for given, expected in [("2", [2, 1, 1]), ("2, 3", [2, 3, 1]), ("2,3,4", [2, 3, 4]), ("0", [0, 0, 0])]:
        assert (
            run(text, "--workgroups", given, "--bind", "n=zeros", "--print", "n", device=device).json()
            == expected
        )


def test_subgroup_size() -> None:
    text = """enable subgroups; // A comment that follows code gives no defaults. // lanework: --nonsense
              // lanework: --workgroups 1 --bind n=zeros --print n
              @group(0) @binding(0) var<storage, read_write> n: u32;
              @compute @workgroup_size(1) fn main(@builtin(subgroup_size) size: u32) { n = size; }"""
    assert run(text).json() == 32
    assert run(text, "--subgroup-size", "8").json() == 8


def test_random_bindings_differ_and_ignore_their_order() -> None:
    prints = ["--workgroups", "0", "--print", "x", "--print", "y"]
    x, y = run(DOUBLE, "--bind", "x=random:4", "--bind", "y=random:4", *prints).text().splitlines()
    assert x != y
    assert run(DOUBLE, "--bind", "y=random:4", "--bind", "x=random:4", *prints).text().splitlines() == [x, y]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (ARGUMENTS[2:], "--workgroups X[,Y[,Z]] is required"),
        (ARGUMENTS[:4], "binding 'y' (0:1) is missing: expected data for array<f32>, as in --bind y=zeros:N"),
        ([*ARGUMENTS, "--bind", "z=zeros:1"], "'k.wgsl' has no binding 'z'; the bindings are 'x' and 'y'"),
        (
            [*ARGUMENTS, "--print", "1:0"],
            "'k.wgsl' has no binding '1:0'; the bindings are 'x (0:0)' and 'y (0:1)'",
        ),
        ([*ARGUMENTS, "--print", "0:y"], "'0:y' is neither a variable's name nor GROUP:BINDING"),
        ([*ARGUMENTS, "--bind", "0:1=zeros:1"], "--bind is given twice for 'y'"),
        ([*ARGUMENTS, "--entry", "mian"], "'k.wgsl' has no entry point 'mian'; did you mean 'main'?"),
        ([*ARGUMENTS, "--set", "size=1"], "'k.wgsl' has no override 'size'; the only one is 'factor'"),
        ([*ARGUMENTS, "--set", "3=1,5"], "--set factor: expected a number, true or false, not '1,5'"),
        ([*ARGUMENTS, "--set", "3=1e39"], "override 'factor' has type f32, which cannot hold 1e+39"),
        (["--device", "cuad"], "unknown device 'cuad'; did you mean 'cuda'?"),
        (["--bind", "x"], "--bind: expected TARGET=SOURCE, not 'x'"),
        (["--workgroup", "1"], "unknown option '--workgroup'; did you mean '--workgroups'?"),
        (["more.wgsl"], "unexpected argument 'more.wgsl'"),
        (["--timeout", "0"], "--timeout: expected a positive number of seconds, not '0'"),
        (["--threads", "-1"], "--threads: expected a whole number from 0 to 4294967295, not '-1'"),
        *(
            (
                ["--workgroups", bad],
                f"--workgroups: expected X[,Y[,Z]] in whole numbers up to 4294967295, not '{bad}'",
            )
            for bad in ["1,2,3,4", "1,", "-1", "8x8", "4294967296"]
        ),
        (
            [*ARGUMENTS, "--workgroups", "4294967295,4294967295,2"],
            "4294967295,4294967295,2 workgroups are over the limit of 2^62 a dispatch",
        ),
    ],
)
def test_a_wrong_call(arguments: list[str], message: str) -> None:
    assert run(DOUBLE, *arguments).refusal() == message


def test_an_unknown_command() -> None:
    assert lanework("rnu", "k.wgsl").refusal() == "unknown command 'rnu'; did you mean 'run'?"
    assert lanework("run").refusal() == "FILE is required; see --help"


def test_comments_give_defaults_that_options_replace() -> None:
    assert run(DEFAULTS + DOUBLE).json() == [10, 20]
    assert run(DEFAULTS + DOUBLE, "--bind", "x=[3,4]").json() == [30, 40]
    assert run(DEFAULTS + DOUBLE, "--set", "factor=3").json() == [3, 6]
    assert run(DEFAULTS + DOUBLE, "--workgroups", "0").json() == [0, 0]
    assert run(DEFAULTS + DOUBLE, "--print", "x").json() == [1, 2]
    assert run("// lanework: is the tool that runs this\n" + DEFAULTS + DOUBLE).json() == [10, 20]


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("--bind x=x.npy", "it can name no file, such as 'x.npy'"),
        ("--save y=y.npy", "it can name no file, so it cannot hold --save"),
        ("--bind z=zeros:1", "'k.wgsl' has no binding 'z'; the bindings are 'x' and 'y'"),
        ("--prnit y", "unknown option '--prnit'; did you mean '--print'?"),
    ],
)
def test_a_wrong_comment(comment: str, message: str) -> None:
    outcome = run(f"// lanework: {comment}\n{DOUBLE}", *ARGUMENTS)
    assert outcome.refusal() == f"the '// lanework:' comment in 'k.wgsl': {message}"
    assert os.listdir() == ["k.wgsl"]


def test_a_timeout_ends_an_endless_kernel_and_saves_nothing(device: str) -> None:
    Path("y.npy").write_bytes(b"old")
    outcome = run(ENDLESS, "--timeout", "0.1", "--save", "y=y.npy", device=device)
    assert outcome.refusal(status=1) == "'spin' timed out after 0.1 s"
    assert Path("y.npy").read_bytes() == b"old"
    assert sorted(os.listdir()) == ["k.wgsl", "y.npy"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_shaders_as_people_save_them(encoding: str, newline: str) -> None:
    def save(text: str) -> str:
        Path("mein Shäder.WGSL").write_bytes(("\ufeff" + text.replace("\n", newline)).encode(encoding))
        return "mein Shäder.WGSL"

    text = (DEFAULTS + DOUBLE).replace("factor", "Größe𠮷")
    assert lanework("run", save(text), "--device", "interp", "--set", "Größe𠮷=5").json() == [5, 10]
    assert lanework("validate", save("\n\nconst é = x;")).err.startswith("mein Shäder.WGSL:3:11: error: ")


def test_files_that_are_no_shaders() -> None:
    Path("folder.wgsl").mkdir()
    Path("odd.wgsl").write_bytes(b"\xff\xfea\0\0\xd8b\0")
    for path, message in [
        ("absent.wgsl", "cannot read 'absent.wgsl': No such file or directory"),
        ("folder.wgsl", "cannot read 'folder.wgsl': Is a directory"),
        ("odd.wgsl", "'odd.wgsl' is not valid UTF-16LE at byte 4"),
        (
            "k.glsl",
            "cannot load 'k.glsl': expected a .wgsl, .hlsl, .hlsli, .comp, .compute or .tileirbc file, "
            "or else to be told its language",
        ),
    ]:
        assert lanework("validate", path).refusal() == message


def test_a_huge_file_is_refused_unread() -> None:
    os.truncate(shader(""), 64 << 30)
    outcome = lanework("validate", "k.wgsl")
    assert (outcome.status, outcome.err) == (
        1,
        "k.wgsl: error: the source is larger than the limit of 16 MiB\n",
    )


def test_validate_goes_on_and_gives_the_worst_status() -> None:
    good, bad = shader(DOUBLE, "good.wgsl"), shader("const a = b;", "bad.wgsl")
    outcome = lanework("validate", bad, good)
    assert (outcome.status, outcome.out) == (1, "good.wgsl: valid\n")
    assert re.fullmatch(r"bad\.wgsl:1:11: error: .*\n    1 \| const a = b;\n      \| {11}\^\n", outcome.err)
    assert lanework("validate", "absent.wgsl", bad).status == 2


def test_a_warning_is_shown_and_is_no_failure() -> None:
    outcome = lanework("validate", shader("diagnostic(off, no_such_rule);"))
    assert outcome.status == 0
    assert outcome.err.startswith("k.wgsl:1:17: warning: ")


def test_only_a_compute_entry_point_runs() -> None:
    fragment = "@fragment fn shade() -> @location(0) vec4f { return vec4f(); }\n"
    assert run(fragment + DEFAULTS + DOUBLE).json() == [10, 20]
    assert run(fragment, "--workgroups", "1").err == (
        "k.wgsl: error: there is no entry point to run: "
        "no function has WGSL's @compute or HLSL's [numthreads]\n"
    )
    assert run(fragment, "--workgroups", "1", "--entry", "shade").status == 1


REFLECTED = """
struct Item { position: vec3f, id: u32 }
struct List { count: u32, items: array<Item> }
@group(1) @binding(2) var<storage, read_write> list: List;
@group(0) @binding(0) var image: texture_2d<f32>;
@id(4) override width: u32;
@compute @workgroup_size(width, 2) fn main() { list.count = 1; }
"""


def test_reflect() -> None:
    assert lanework("reflect", shader(REFLECTED)).text().splitlines() == [
        "entry point main: compute, workgroup size override x 2 x 1; uses list",
        "binding 1:2 list: List, storage, read_write, 16 bytes and 16 bytes an element",
        "binding 0:0 image: texture_2d<f32>, read, by default rgba32float",
        "override width: u32, id 4, no default",
        "struct Item: 16 bytes, aligned to 16",
        "       0  position: vec3<f32>",
        "      12  id: u32",
        "struct List: 16 bytes and 16 bytes an element, aligned to 16",
        "       0  count: u32",
        "      16  items: array<Item>",
    ]


def test_reflect_as_json() -> None:
    found = lanework("reflect", shader(REFLECTED), "--json").json()
    assert found["entry_points"] == [
        {
            "name": "main",
            "stage": "compute",
            "workgroup_size": [None, 2, 1],
            "bindings": ["list"],
            "overrides": ["width"],
        }
    ]
    place = {"name": "list", "group": 1, "binding": 2, "space": "storage", "access": "read_write"}
    assert found["bindings"][0] == place | {"type": "List", "size": 32, "align": 16, "runtime_sized": True}
    assert found["overrides"] == [{"name": "width", "id": 4, "type": "u32", "has_default": False}]
    assert [member["offset"] for member in found["structs"][0]["members"]] == [0, 12]


@pytest.mark.parametrize(
    ("target", "sign"),
    [("wgsl", "@compute"), ("hlsl", "[numthreads"), ("cuda", "__global__"), ("ir", "main"), ("asm", ".text")],
)
def test_compile(target: str, sign: str) -> None:
    text = lanework("compile", shader(DOUBLE), "--to", target).text()
    assert sign in text
    assert lanework("compile", "k.wgsl", "--to", target, "-o", "out.txt").text() == ""
    assert Path("out.txt").read_text() == text
    assert lanework("compile", "k.wgsl", "--to", target, "--set", "factor=3").text() != text


def test_compile_refusals() -> None:
    shader(DOUBLE)
    assert lanework("compile", "k.wgsl").refusal() == "--to is required; see --help"
    assert lanework("compile", "k.wgsl", "--to", "msl").refusal() == (
        "--to: 'msl' is not supported; expected object, wgsl, hlsl, cuda, ir or asm"
    )
    assert lanework("compile", "k.wgsl", "--to", "ir", "-o", "./k.wgsl").refusal() == (
        "-o would overwrite the shader, 'k.wgsl'"
    )


def test_bench_saves_the_result_of_one_dispatch(device: str) -> None:
    words = ["--device", device, "--json", "--runs", "3", "--save", "y=y.npy", *ARGUMENTS]
    figures = lanework("bench", shader(DOUBLE.replace("] = factor", "] += factor")), *words).json()
    assert 0 < figures["min_ms"] <= figures["median_ms"] <= figures["max_ms"]
    assert figures["compile_ms"] > 0
    assert (figures["runs"], figures["buffer_bytes"]) == (3, 32)
    assert figures["clock"] == ("device" if device == "cuda" else "host")
    assert np.load("y.npy").tolist() == [2, 4, 6, 8]


def test_devices_says_why_one_is_absent() -> None:
    devices = dict(line.split(maxsplit=1) for line in lanework("devices").text().splitlines())
    assert list(devices) == ["cpu", "cuda", "interp"]
    if devices["cuda"].startswith("absent: "):
        assert run(DOUBLE, *ARGUMENTS, device="cuda").refusal() == devices["cuda"].removeprefix("absent: ")


def test_without_llvm_only_the_cpu_device_is_absent(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LANEWORK_LLVM_PLUGIN", "./absent.so")
    message = run(DEFAULTS + DOUBLE, device="cpu").refusal()
    assert message.startswith("the cpu device needs LLVM 19 or later")
    assert f"cpu     absent: {message}\n" in lanework("devices").text()
    assert run(DEFAULTS + DOUBLE).json() == [10, 20]


def cache_entries() -> list[Path]:
    return sorted(Path(os.environ["XDG_CACHE_HOME"]).glob("lanework/kernels/*/*"))


def test_the_cache_tells_kernels_apart() -> None:
    """The buffers end inside a workgroup, so each kernel needs both its fast and its general version."""
    assert run(DEFAULTS + DOUBLE, "--no-cache", device="cpu").json() == [10, 20]
    assert cache_entries() == []
    for _ in range(2):
        assert run(DEFAULTS + DOUBLE, device="cpu").json() == [10, 20]
        assert run(DEFAULTS + DOUBLE, "--strict", device="cpu").json() == [10, 20]
        assert run(DEFAULTS + DOUBLE, "--set", "factor=3", device="cpu").json() == [3, 6]
        assert run(DEFAULTS + DOUBLE.replace("*", "+"), device="cpu").json() == [11, 12]
        assert len(cache_entries()) == 2 * 4


def test_a_damaged_or_unwritable_cache_is_no_error(monkeypatch: pytest.MonkeyPatch) -> None:
    run(DEFAULTS + DOUBLE, device="cpu").text()
    entry = cache_entries()[0]
    size = entry.stat().st_size
    os.truncate(entry, size // 2)
    assert run(DEFAULTS + DOUBLE, device="cpu").json() == [10, 20]
    assert entry.stat().st_size == size
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))
    assert run(DEFAULTS + DOUBLE, device="cpu").json() == [10, 20]


def test_a_fresh_copy_of_the_plugin_finds_the_cache(monkeypatch: pytest.MonkeyPatch) -> None:
    run(DEFAULTS + DOUBLE, device="cpu").text()
    entries = sorted(cache_entries())
    monkeypatch.setenv(
        "LANEWORK_LLVM_PLUGIN", shutil.copy(PROGRAM.parent / "liblanework-llvm.so", "./copy.so")
    )
    run(DEFAULTS + DOUBLE, device="cpu").text()
    assert sorted(cache_entries()) == entries != []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_partial_file(number: signal.Signals) -> None:
    os.mkfifo("unread.bin")  # It holds the program up once the first file is written.
    saves = ["--save", "x=x.npy", "--save", "y=unread.bin"]
    with subprocess.Popen(
        [PROGRAM, "run", shader(DOUBLE), "--device", "interp", *ARGUMENTS, *saves],
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as program:
        while not list(Path().glob(".lanework-*")):
            assert program.poll() is None
            time.sleep(0.001)
        program.send_signal(number)
    assert program.returncode == -number
    assert sorted(path.name for path in Path().iterdir()) == ["k.wgsl", "unread.bin"]


@pytest.mark.parametrize("stream", ["/dev/stdout", "/dev/fd/1"])
def test_a_redirected_stream_keeps_what_others_write(stream: str) -> None:
    with Path("log").open("wb", buffering=0) as log:
        log.write(b"before")
        call = [PROGRAM, "run", shader(DOUBLE), "--device", "interp", *ARGUMENTS, "--save", "y=link.bin"]
        Path("link.bin").symlink_to(stream)
        subprocess.run(call, stdout=log, check=True)
        log.write(b"after")
    assert Path("log").read_bytes() == b"before" + np.float32([2, 4, 6, 8]).tobytes() + b"after"


def test_a_low_memory_limit_is_named_as_such() -> None:
    done = subprocess.run(
        [PROGRAM, "run", shader(DEFAULTS + DOUBLE)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (30 << 20, 30 << 20)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert done.stderr.startswith("lanework: error: out of memory")

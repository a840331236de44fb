"""`lanework compile --to object`: its files, and what it refuses."""

import os
from pathlib import Path

import pytest

from objects import command, compile_object
from program import DOUBLE, lanework, shader

INCLUDER = """#include "parts/with space.h"
#include <found.hlsli>
RWStructuredBuffer<int> y;
[numthreads(1, 1, 1)] void main() { y[0] = A + B; }"""


def refusal(*options):
    return lanework("compile", shader(DOUBLE), "--to", "object", *options).refusal()


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def includer():
    for path, text in {"parts/with space.h": "#define A 1", "f:ar/found.hlsli": "#define B 2"}.items():
        Path(path).parent.mkdir()
        Path(path).write_text(text)
    return ["compile", shader(INCLUDER, "k.hlsl"), "--to", "object", "-I", "f:ar"]


def symbols(*options):
    return set(command("nm", "--just-symbols", *options, "kernel.o").split())


def test_an_object_exports_one_symbol_and_needs_only_the_c_library(architecture):
    compile_object(DOUBLE, "--target", architecture, "--name", "twice")
    assert symbols("--defined-only", "--extern-only") == {"twice"}
    libc = {"clock_gettime", "free", "getauxval", "malloc", "memcpy", "memset", "sysconf"}
    assert symbols("--undefined-only") <= libc
    assert "GNU-stack" in command("readelf", "--sections", "--wide", "kernel.o")
    assert {"x86_64": "IBT, SHSTK", "aarch64": "BTI"}[architecture] in command(
        "readelf", "--notes", "kernel.o"
    )


def test_an_object_goes_into_a_shared_library_with_no_text_relocation():
    compile_object(DOUBLE)
    command("cc", "-shared", "-nostdlib", "-Wl,-z,text,--no-undefined,--fatal-warnings", "kernel.o", "-lc")


@pytest.mark.parametrize(
    ("options", "sets"),
    [
        (["--target", "x86-64"], {"sse2", "avx2", "avx512"}),
        (["--target", "AVX-512, sse2"], {"sse2", "avx512"}),
        (["--target=avx2", "--target=sse2", "--target=avx2"], {"sse2", "avx2"}),
        (["--target", "arm64"], {"aarch64"}),
    ],
)
def test_the_target_chooses_the_code(options, sets):
    compile_object(DOUBLE, *options)
    assert {name.split(".")[1] for name in symbols() if name.startswith("kernel.")} == sets


def test_the_output_depends_on_neither_the_run_nor_the_jit_s_limit(monkeypatch):
    compile_object(DOUBLE)
    first = files()
    monkeypatch.setenv("LANEWORK_MAX_ISA", "sse2")
    compile_object(DOUBLE)
    assert files() == first


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *[(name, "it is no C identifier") for name in ["", "3d", "my-kernel", "a b", "flou_é", "a*/b"]],
        *[(name, "reserves") for name in ["int", "class", "main", "_start", "lanework_run", "pid_t"]],
        *[(name, "the C library has") for name in ["memset", "exp", "select", "atexit", "uint"]],
    ],
)
def test_a_bad_name_is_refused(name, cause):
    message = refusal("--name", name, "-o", "k.o")
    assert message.startswith(f"the function cannot be called '{name}': ")
    assert cause in message
    assert os.listdir() == ["k.wgsl"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "avx3", "-o", "k.o"], "unknown target 'avx3'; did you mean 'avx2'?"),
        (["--target", "", "-o", "k.o"], "unknown target ''"),
        (["--target", "avx2,aarch64", "-o", "k.o"], "one object cannot hold code for both 'avx2' and"),
        ([], "--to object needs -o with a plain file"),
        (["-o", "-"], "--to object needs -o with a plain file"),
        (["-o", "/dev/null"], "--to object needs -o with a plain file"),
        (["-o", "k.h"], "-o and the header are both 'k.h'"),
        (["-o", "k.o", "--depfile", "./k.o"], "-o and --depfile are both './k.o'"),
        (["-o", "k.wgsl"], "-o would overwrite the shader, 'k.wgsl'"),
        (["-o", "absent/k.o"], "cannot write 'absent/k.o': No such file or directory"),
        (["-o", "k.o", "--depfile", ""], "cannot write '': No such file or directory"),
        (["-o", "my-kernel.o"], "the function cannot be called 'my-kernel'"),
    ],
)
def test_a_bad_call_is_refused(options, message):
    assert refusal(*options).startswith(message)
    assert files() == {"k.wgsl": DOUBLE.encode()}


@pytest.mark.parametrize("option", ["--name", "--target"])
def test_an_object_s_options_are_refused_for_text(option):
    message = lanework("compile", shader(DOUBLE), "--to", "ir", option, "sse2").refusal()
    assert message == f"{option} is only for --to object"


def test_a_failed_run_leaves_the_files_as_they_were():
    compile_object(DOUBLE, "--depfile", "kernel.d")
    shader(DOUBLE + "oops", "kernel.wgsl")
    before = files()
    assert (
        lanework("compile", "kernel.wgsl", "--to=object", "-o", "kernel.o", "--depfile=kernel.d").status == 1
    )
    assert files() == before


def test_the_object_stays_if_its_header_cannot_be_written():
    Path("k.o").write_text("old")
    Path("k.h").mkdir()
    assert refusal("-o", "k.o") == "cannot write 'k.h': Is a directory"
    Path("k.h").rmdir()
    Path("k.h").symlink_to("/dev/full")
    assert refusal("-o", "k.o") == "cannot write 'k.h': No space left on device"
    assert files() == {"k.wgsl": DOUBLE.encode(), "k.o": b"old"}


def test_the_header_never_replaces_the_object_through_a_dangling_link():
    Path("k.h").symlink_to("k.o")
    assert refusal("-o", "k.o") == "-o and the header are both 'k.h'"


def test_the_header_never_replaces_an_included_file():
    call = includer()
    before = files()
    message = lanework(*call, "--name", "k", "-o", "parts/with space.o").refusal()
    assert message == "the header would overwrite an input of the shader, 'parts/with space.h'"
    assert files() == before


def test_the_header_never_replaces_one_that_was_written_by_hand():
    Path("k.h").write_text("void k(float* x);")
    assert refusal("-o", "k.o") == "the header would overwrite 'k.h', which lanework did not write"
    assert files() == {"k.wgsl": DOUBLE.encode(), "k.h": b"void k(float* x);"}


def test_the_depfile_has_real_folders():
    Path("deep/shaders").mkdir(parents=True)
    Path("link").symlink_to("deep/shaders")
    Path("deep/value.h").write_text("static const int a = 1;")
    shader('#include "../value.h"\n[numthreads(1, 1, 1)] void main() {}', "link/k.hlsl")
    rule = lanework("compile", "link/k.hlsl", "--to=wgsl", "-o", "k.wgsl", "--depfile=-").text()
    assert f" {Path.cwd()}/deep/value.h\n" in rule


def test_make_follows_the_depfile():
    lanework(*includer(), "-o", "k.o", "--depfile", "k.d").text()
    Path("Makefile").write_text("k.o:\n\ttouch k.o\ninclude k.d\n")
    command("make", "--question")
    for name in ["k.hlsl", "parts/with space.h", "f:ar/found.hlsli"]:
        command("make", "--question", "--what-if", Path(name).absolute(), status=1)

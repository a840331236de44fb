"""HLSL's includes and macros, through each command."""

import json
from pathlib import Path

import pytest

from program import DOUBLE, lanework, shader

MAIN = """\
// lanework: --workgroups 1 --bind y=zeros:4 -D FACTOR=3
#include "lib/store.hlsli"
[numthreads(4, 1, 1)]
void main(uint i : SV_DispatchThreadID) {
  Store(i, FACTOR * i + BASE);
}
"""

STORE = """\
#include "base.hlsli"
RWStructuredBuffer<uint> y;
#ifndef SLOT
#define SLOT(i) i
#endif

void Store(uint i, uint value) {
  y[SLOT(i)] = value;
}
"""


@pytest.fixture(autouse=True)
def _shaders():
    Path("src/lib").mkdir(parents=True)
    shader(MAIN, "src/k.hlsl")
    shader(STORE, "src/lib/store.hlsli")
    shader("#define BASE 10", "src/lib/base.hlsli")


def results(*arguments):
    return lanework("run", "src/k.hlsl", "--print", "y", *arguments).json()


def test_the_command_line_defines_over_the_comment(device):
    assert results("--device", device) == [10, 13, 16, 19]
    assert results("--device", device, "-D", "FACTOR=5", "-DSLOT(i)=3 - i") == [25, 20, 15, 10]
    assert results("--device", device, "-DFACTOR") == [10, 11, 12, 13]


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "bench --runs=1",
        "check",
        "trace --invocation=0",
        "validate",
        "reflect",
        "explain",
        "compile --to=wgsl",
    ],
)
def test_each_command_takes_definitions(command):
    shader(MAIN + "#ifndef READY\n#error not ready\n#endif", "src/k.hlsl")
    refused = lanework(*command.split(), "src/k.hlsl")
    assert (refused.status, refused.err.splitlines()[0]) == (1, "src/k.hlsl:8:1: error: #error not ready")
    assert lanework(*command.split(), "-D", "READY", "src/k.hlsl").text()


def test_the_cache_notices_a_change_in_an_included_file():
    assert results()[0] == 10
    shader("#define BASE 20", "src/lib/base.hlsli")
    assert results()[0] == 20


@pytest.mark.parametrize(
    "data",
    [
        "\ufeff// é\r\n#define BASE \\\r\n 7\r\n".encode(),
        "// é\r#define BASE\u00a07\r".encode("utf-16"),
        "// © é\n#define BASE 7".encode("cp1252"),
    ],
)
def test_an_included_file_may_come_from_any_editor(data):
    Path("src/lib/base.hlsli").write_bytes(data)
    assert results()[0] == 7


def test_an_include_follows_a_link_to_a_folder():
    Path("src/lib").rename("elsewhere")
    Path("src/lib").symlink_to("../elsewhere")
    shader('#include "../top.hlsli"', "elsewhere/base.hlsli")
    shader("#define BASE 1", "top.hlsli")
    shader("#define BASE 2", "src/top.hlsli")
    assert results()[0] == 1


def test_an_error_names_its_file_macro_and_inclusion():
    shader(STORE.replace("SLOT(i) i", "SLOT(i) i + offset"), "src/lib/store.hlsli")
    outcome = lanework("validate", "src/k.hlsl")
    assert outcome.status == 1
    assert outcome.err.startswith("src/lib/store.hlsli:8:5: error: ")
    assert outcome.err.splitlines()[1:7] == [
        "    8 |   y[SLOT(i)] = value;",
        "      |     ^~~~~~~",
        "src/lib/store.hlsli:4:9: note: in the expansion of this macro",
        "    4 | #define SLOT(i) i + offset",
        "      |         ^~~~",
        "note: included from src/k.hlsl:2",
    ]


def test_a_missing_file_says_where_it_was_sought():
    Path("src/lib/base.hlsli").unlink()
    lines = lanework("validate", "src/k.hlsl").err.splitlines()
    assert lines[0] == "src/lib/store.hlsli:1:1: error: cannot find 'base.hlsli'"
    assert lines[-1] == "note: there is no 'src/lib/base.hlsli' or 'src/base.hlsli'"
    Path("src/lib/base.hlsli").mkdir()
    assert (
        "cannot include 'src/lib/base.hlsli': it is not a plain file"
        in lanework("validate", "src/k.hlsl").err
    )


def test_a_finding_names_its_files():
    (race,) = json.loads(
        lanework("check", "src/k.hlsl", "--json", "-DSLOT(i)=i & 0", "--bind=y=zeros:1").out
    )["findings"]
    assert (race["kind"], race["file"], race["line"]) == ("race", "src/lib/store.hlsli", 8)
    assert race["events"][0]["path"] == [
        {"function": "Store", "file": "src/lib/store.hlsli", "line": 8},
        {"function": "main", "file": "src/k.hlsl", "line": 5},
    ]
    assert "called from main(), src/k.hlsl:5" in race["text"]


def test_a_trace_names_an_included_file():
    line = lanework("trace", "src/k.hlsl", "--invocation=2", "--line=8").text()
    assert [part.strip() for part in line.split("|")] == ["store.hlsli:8", "y[SLOT(i)] = value;", "y[2] = 16"]


def test_an_explanation_lists_included_lines_under_their_file():
    listing = lanework("explain", "src/k.hlsl", "--lanes=4").text()
    assert "\nsrc/lib/store.hlsli:\n  8 vector  │   y[SLOT(i)] = value;\n" in listing


def test_cuda_is_tied_to_the_included_file():
    assert '#line 8 "src/lib/store.hlsli"' in lanework("compile", "src/k.hlsl", "--to=cuda").text()


def test_bad_definitions_are_refused():
    assert lanework("validate", "src/k.hlsl", "-D", "=1").refusal() == "cannot define '': it is not a name"
    assert lanework("validate", shader(DOUBLE), "-DN").refusal() == (
        "cannot define macros for 'k.wgsl': WGSL has none, but it has overrides"
    )
    assert lanework("run", shader("// lanework: -DN\n" + DOUBLE)).refusal().endswith("-D is only for HLSL")


@pytest.mark.parametrize("name", ["k.hlsli", "k.comp", "k.COMPUTE", "k.txt"])
def test_other_extensions_and_search_folders(name: str) -> None:
    for folder, value in ("a", 1), ("b", 2):
        Path(folder).mkdir()
        shader(f"#define VALUE {value}", f"{folder}/value.h")
    text = """// lanework: --workgroups 1 --bind y=zeros:1 --print y -DSCALE=10
    #include <value.h>
    RWStructuredBuffer<int> y; [numthreads(1, 1, 1)] void main() { y[0] = SCALE * VALUE; }"""
    words = [shader(text, name), *(["--language", "hlsl"] if name == "k.txt" else [])]
    assert lanework("run", "-Ia", "-I", "b", *words).json() == [10]
    assert lanework("run", "-I", "b", *words, "-Ia").json() == [20]
    assert lanework("validate", "-I", "b", *words).text() == f"{name}: valid\n"
    assert "expected wgsl or hlsl" in lanework("reflect", name, "--language", "glsl").refusal()

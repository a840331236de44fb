"""lanework explain. SSE2 and NEON both have four lanes, so these outputs hold on every machine."""

# ruff: noqa: RUF001

import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from program import DOUBLE, PROGRAM, ROOT, lanework, shader

EVERY_VERDICT = """\
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>, 16>;
@group(0) @binding(3) var<uniform> n: u32;
var<workgroup> tile: array<f32, 64>;
override taps = 3u;

fn tap(i: u32) -> f32 { return x[i]; }

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32) {
  var sum = tap(lane * n);
  for (var i = 0u; i < taps; i++) { sum += tap(lane + 100 * i); }
  for (var i = 0u; i < n; i++) { sum *= sum; }
  tile[lane] = sum;
  workgroupBarrier();
  // Of a long run
  // of lines
  // with no verdict
  // only
  // the first
  // and
  // the last
  // are shown.
  y[u32(sum)] = tile[63 - lane];
  if sum > 0 { atomicAdd(&counts[u32(sum) % 16], 1); }
}
"""

LISTING = """\
'main' runs in gangs of 8 invocations, in 2 registers of 4 lanes
  This many lanes were asked for.
  A workgroup's 8 gangs take turns between barriers.
  This is the fast version, for workgroups that pass the hoisted checks.
  The others, such as those at an edge, run a general one with gangs of 8.

  ⋮         │
  5         │ var<workgroup> tile: array<f32, 64>;
  6         │ override taps = 3u;
  7         │
  8 gather  │ fn tap(i: u32) -> f32 { return x[i]; }
            │   ↳ vector load from x ×3, bounds check hoisted
            │   ↳ gather from x, bounds check hoisted
            │     because the index has a stride that is known only at run time (line 12)
  9         │
 10         │ @compute @workgroup_size(64)
 11         │ fn main(@builtin(local_invocation_index) lane: u32) {
 12 vector  │   var sum = tap(lane * n);
            │     ↳ scalar load from n, bounds check removed
 13 vector  │   for (var i = 0u; i < taps; i++) { sum += tap(lane + 100 * i); }
 14 vector  │   for (var i = 0u; i < n; i++) { sum *= sum; }
            │     ↳ uniform branch
 15 vector  │   tile[lane] = sum;
            │     ↳ vector store to tile, bounds check removed
 16         │   workgroupBarrier();
 17         │   // Of a long run
 18         │   // of lines
  ⋮         │
 22         │   // and
 23         │   // the last
 24         │   // are shown.
 25 scatter │   y[u32(sum)] = tile[63 - lane];
            │     ↳ scatter to y, bounds check kept
            │       because the index is loaded from 'x' (line 8)
            │     ↳ shuffle load from tile, bounds check removed
 26 serial  │   if sum > 0 { atomicAdd(&counts[u32(sum) % 16], 1); }
            │     ↳ masked branch
            │     ↳ serial atomic on counts, bounds check removed
            │       because the lanes may name different places
 27         │ }

accesses: 1 scalar, 4 vector, 1 shuffle, 1 serial, 1 scatter, 1 gather
branches: 1 uniform, 1 masked
"""


@pytest.fixture(autouse=True)
def _four_lanes_and_no_llvm(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LANEWORK_MAX_ISA", "sse2")
    monkeypatch.setenv("LANEWORK_LLVM_PLUGIN", "./absent.so")


def test_the_listing() -> None:
    assert lanework("explain", shader(EVERY_VERDICT), "--lanes", "8").text() == LISTING


def test_json() -> None:
    explanation = lanework("explain", shader(EVERY_VERDICT), "--json", "--lanes=8", "--set", "taps=5").json()
    remarks = explanation.pop("remarks")
    assert explanation == {
        "entry": "main",
        "lanes": 8,
        "register_lanes": 4,
        "notes": [line.strip() for line in LISTING.split("\n\n")[0].splitlines()[1:]],
    }
    load = {"line": 8, "column": 32, "topic": "load", "variable": "x", "bounds_check": "hoisted"}
    load |= {"file": "k.wgsl", "source": Path("k.wgsl").read_text().splitlines()[7]}
    stride = "the index has a stride that is known only at run time"
    assert [remark for remark in remarks if remark["variable"] == "x"] == [
        load | {"count": 5, "verdict": "vector", "reason": None, "reason_file": None, "reason_line": None},
        load
        | {"count": 1, "verdict": "gather", "reason": stride, "reason_file": "k.wgsl", "reason_line": 12},
    ]
    assert {remark["topic"] for remark in remarks} == {"arithmetic", "load", "store", "atomic", "branch"}


@pytest.mark.parametrize(
    ("size", "body", "lanes", "why"),
    [
        ("64", "y[id.x] = subgroupAdd(1.0);", 32, "The gang is the subgroup, since the kernel has subgroup"),
        ("4", "y[id.x] = 1; workgroupBarrier();", 4, "The gang is the whole workgroup."),
        ("1", "y[id.y] = 1;", 1, "A workgroup has one invocation"),
        ("1", "y[id.x] = 1;", None, "neighbouring workgroups along x run as one"),
    ],
)
def test_the_reason_for_the_gang(size: str, body: str, lanes: int | None, why: str) -> None:
    source = f"""enable subgroups;
        @group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size({size}) fn main(@builtin(global_invocation_id) id: vec3u) {{ {body} }}"""
    explanation = lanework("explain", shader(source), "--json").json()
    assert why in " ".join(explanation["notes"])
    assert lanes in (None, explanation["lanes"])


def test_a_kernel_that_does_nothing() -> None:
    assert lanework("explain", shader("@compute @workgroup_size(1) fn idle() { }")).text() == (
        "'idle' runs in gangs of 1 invocation, in scalar registers\n"
        "  A workgroup has one invocation, and cannot share a gang with its neighbours.\n"
        "\n"
        "No operation is left after optimisation.\n"
    )


def test_source_is_cut_and_cannot_steer_a_terminal() -> None:
    text = lanework("explain", shader(DOUBLE + "//\t\x1b[2J" + "é" * 200)).text()
    assert "\n  5         │ //     [2J" + "é" * 93 + "…\n" in text


def on_a_terminal(**environment: str) -> str:
    reader, terminal = pty.openpty()
    command = [str(PROGRAM), "explain", shader(DOUBLE)]
    subprocess.run(command, stdout=terminal, env=os.environ | environment, check=True)
    os.close(terminal)
    text = b""
    # A terminal hands its text over in pieces, and then fails with EIO.
    with os.fdopen(reader, "rb", buffering=0) as output, contextlib.suppress(OSError):
        while piece := output.read(4096):
            text += piece
    return text.decode().replace("\r", "")


def test_only_a_terminal_gets_colours() -> None:
    plain = lanework("explain", shader(DOUBLE)).text()
    coloured = on_a_terminal(TERM="xterm", NO_COLOR="")
    assert "\x1b[32m↳ vector\x1b[0m" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    assert on_a_terminal(TERM="xterm", NO_COLOR="1") == plain


def test_refusals() -> None:
    assert lanework("explain", shader(DOUBLE), "--lanes", "3").refusal() == (
        "the number of lanes must be a power of two up to 128, not 3"
    )
    outcome = lanework("explain", shader("fn main( {"))
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err.startswith("k.wgsl:1:10: error: ")


def test_the_example_in_the_docs(monkeypatch: pytest.MonkeyPatch) -> None:
    page = (ROOT / "docs/explain.md").read_text(encoding="utf-8")
    source, listing = re.findall(r"```(?:wgsl|text)\n(.*?)```", page, re.DOTALL)
    monkeypatch.setenv("LANEWORK_MAX_ISA", "avx2")
    if lanework("explain", shader(source), "--json").json()["register_lanes"] != 8:
        pytest.skip("the processor lacks AVX2")
    assert lanework("explain", "k.wgsl").text() == listing


def test_a_table_in_a_register_is_not_called_a_gather(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LANEWORK_MAX_ISA", "avx2")
    text = "const levels = array(3f, 1, 4, 1, 5, 9, 2, 6);" + DOUBLE.replace(
        "x[id.x]", "levels[u32(x[id.x]) % 8]"
    )
    explanation = lanework("explain", shader(text.replace("(4)", "(64)")), "--json").json()
    if explanation["register_lanes"] != 8:
        pytest.skip("the processor lacks AVX2")
    loads = [remark["verdict"] for remark in explanation["remarks"] if remark["topic"] == "load"]
    assert sorted(loads) == ["shuffle", "vector"]


def test_a_load_that_rests_on_a_divisor_is_not_called_scalar() -> None:
    def load_of(index: str) -> dict[str, str]:
        text = "@group(0) @binding(2) var<uniform> n: u32;" + DOUBLE.replace("x[id.x]", f"x[{index}]")
        remarks = lanework("explain", shader(text.replace("(4)", "(64)")), "--lanes", "8", "--json").json()[
            "remarks"
        ]
        return next(remark for remark in remarks if remark["variable"] == "x")

    assert load_of("id.x * 32 / n")["verdict"] == "gather"
    assert "only if they get the same quotient" in load_of("id.x * 32 / n")["reason"]
    assert load_of("id.x % n")["verdict"] == "vector"
    assert "if they get different quotients" in load_of("id.x % n")["reason"]
    assert (load_of("id.x / 32")["verdict"], load_of("id.x / 32")["reason"]) == ("scalar", None)

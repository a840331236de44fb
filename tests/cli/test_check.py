"""check and trace, from outside."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from program import DOUBLE, PROGRAM, ROOT, lanework, shader

GEMM = Path(os.environ.get("LANEWORK_SHARED", ROOT.parent / "shared")) / "seeds/tfjs_gemm.wgsl"
DATA = ["--workgroups=1", "--bind=x=[1,2,3,4]"]
ENDLESS = """@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(2) fn main() { while y[0] < 2 { y[0] = 1; } }"""


def findings(*arguments, status):
    outcome = lanework("check", "--json", *arguments)
    assert (outcome.status, outcome.err) == (status, "")
    return json.loads(outcome.out)["findings"]


def check_gemm(text, m, k, n, status):
    uniforms = np.zeros(32, np.int32)
    for start, (rows, columns) in {4: (m, k), 12: (k, n), 20: (m, n)}.items():
        uniforms[start : start + 6] = [1, rows, columns, 0, rows * columns, columns]
    uniforms[26:29] = [m, n, k]
    uniforms.tofile("uniforms.bin")
    binds = [
        f"A=random:{m * k // 4}",
        f"B=random:{k * n // 4}",
        f"result=zeros:{m * n // 4}",
        "uniforms=uniforms.bin",
    ]
    workgroups = f"--workgroups={-(-n // 32)},{-(-m // 32)}"
    return findings(shader(text), workgroups, *(f"--bind={bind}" for bind in binds), status=status)


@pytest.fixture
def gemm():
    if not GEMM.exists():
        pytest.skip("shared/seeds is absent")
    return GEMM.read_text(encoding="utf-8")


def test_the_gemm_without_the_barrier_that_ends_its_loop(gemm):
    broken = "".join(gemm.rsplit("workgroupBarrier();", 1))
    found = check_gemm(broken, 32, 64, 32, status=1)
    assert [finding["message"].split("[")[0] for finding in found] == [
        "write-after-read race on mm_Asub",
        "write-after-read race on mm_Bsub",
    ]
    assert check_gemm(broken, 32, 32, 32, status=0) == []


def test_the_gemm_at_a_size_that_it_cannot_do(gemm):
    found = check_gemm(gemm, 40, 40, 40, status=1)
    assert {(finding["kind"], finding["variable"]) for finding in found} == {
        ("out-of-bounds", "A"),
        ("out-of-bounds", "B"),
        ("out-of-bounds", "result"),
        ("race", "result"),
    }
    race = next(finding for finding in found if finding["kind"] == "race")
    assert [event["action"] for event in race["events"]] == ["write", "write"]
    assert [frame["function"] for frame in race["events"][0]["path"]][-3:] == ["mm_write", "main", "_start"]


def test_the_json_of_a_finding():
    (finding,) = findings(shader(DOUBLE), *DATA, "--bind=y=zeros:3", status=1)
    assert finding.pop("text").startswith("k.wgsl:4:81: error: index 3")
    assert finding.pop("hint").startswith("test the index")
    assert finding == {
        "kind": "out-of-bounds",
        "severity": "error",
        "file": "k.wgsl",
        "line": 4,
        "column": 81,
        "message": "index 3 is out of bounds: y has 3 elements",
        "variable": "y",
        "element": "y[3]",
        "index": 3,
        "length": 3,
        "count": 1,
        "invocations": [[3, 0, 0]],
        "events": [
            {
                "action": "write",
                "file": "k.wgsl",
                "line": 4,
                "column": 81,
                "element": "y[3]",
                "invocation": [3, 0, 0],
                "local_invocation": [3, 0, 0],
                "workgroup": [0, 0, 0],
                "path": [{"function": "main", "file": "k.wgsl", "line": 4}],
            }
        ],
    }


def test_warnings_leave_the_status_fine_and_outputs_are_written():
    out = lanework("check", shader(DOUBLE), *DATA, "--bind=y=zeros:5", "--print=y", "--device=cuda").text()
    assert out.endswith("k.wgsl: 0 errors and 1 warning in 1 workgroup\n[2, 4, 6, 8, 0]\n")


def test_two_bindings_of_one_buffer():
    assert lanework("run", shader(DOUBLE), *DATA, "--bind=y=same:x", "--print=x").json() == [2, 4, 6, 8]
    assert findings(shader(DOUBLE), *DATA, "--bind=y=same:0:0", status=0) == []
    (race,) = findings(shader(DOUBLE.replace("x[id.x]", "x[3 - id.x]")), *DATA, "--bind=y=same:x", status=1)
    assert "'y' and 'x' are bound to the same memory" in race["text"]


def test_an_endless_kernel_ends_with_its_findings():
    outcome = lanework(
        "check", shader(ENDLESS), "--workgroups=1", "--bind=y=zeros:1", "--timeout=0.2", "--json"
    )
    assert (outcome.status, outcome.err) == (
        1,
        "lanework: error: 'main' timed out after 0.2 s, so there may be more to find\n",
    )
    report = json.loads(outcome.out)
    assert (report["finished"], report["findings"][0]["kind"]) == (False, "race")


def test_a_million_faults_make_a_short_report():
    outcome = lanework("check", shader(DOUBLE), "--workgroups=250001", "--bind=x=zeros:4", "--bind=y=zeros:4")
    assert outcome.out.count("this happened 1000000 times") == 2
    assert outcome.out.count("\n") < 20


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [PROGRAM, "check", shader(ENDLESS), "--workgroups=3", "--bind=y=zeros:1", "--timeout=60"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        shown = os.read(ours, 100)
        process.kill()
    os.close(ours)
    assert shown.startswith(b"\rchecking: 0 of 3 workgroups (0%)")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trace --bind=y=zeros:4", "--invocation is required; see --help"),
        (
            "trace --bind=y=zeros:4 --invocation=4",
            "there is no invocation 4,0,0: the dispatch has 4 by 1 by 1",
        ),
        ("trace --bind=y=zeros:4 --invocation=-1", "--invocation: expected X[,Y[,Z]] in whole numbers"),
        ("trace --bind=y=zeros:4 --invocation=0 --line=99", "there is no line 99: 'k.wgsl' has 4 lines"),
        ("check --bind=y=zeros:4 --json --print=y", "--json and --print would share standard output"),
        ("check --bind=y=zeros:4 --device=gpu", "unknown device 'gpu'"),
        ("check --bind=y=same:y", "binding 'y': 'same:y' needs 'y' to be bound to data of its own"),
        ("check --bind=y=same:z", "binding 'y': 'k.wgsl' has no binding 'z'"),
    ],
)
def test_a_bad_call(words, message):
    assert lanework(*words.split(), shader(DOUBLE), *DATA).refusal().startswith(message)


def test_a_line_that_never_runs():
    outcome = lanework("trace", shader(DOUBLE), *DATA, "--bind=y=zeros:4", "--invocation=1", "--line=2")
    assert (outcome.status, outcome.out) == (0, "")
    assert "runs no statement that starts on line 2" in outcome.err


def test_the_manual_shows_what_the_commands_print():
    """Each `console` block is run, and each `diff` block applied, in order."""
    manual = (ROOT / "docs/check.md").read_text(encoding="utf-8")
    example = Path(shutil.copy(ROOT / "examples/racy_scan.wgsl", "."))
    blocks = re.findall(r"```(console|diff)\n(.*?)```", manual, re.DOTALL)
    assert len(blocks) >= 4
    for kind, block in blocks:
        if kind == "console":
            command, expected = block.split("\n", 1)
            assert lanework(*shlex.split(command.removeprefix("$ lanework "))).out == expected
            continue
        before, after = (
            "".join(line[1:] for line in block.splitlines(keepends=True) if line[0] != other)
            for other in "+-"
        )
        source = example.read_text(encoding="utf-8")
        assert before in source
        example.write_text(source.replace(before, after), encoding="utf-8")

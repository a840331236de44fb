"""The suite's kernels pass the checker, and fail it once they are broken. `-s` shows the counts."""

import json
import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

from bench.case import ROOT, Buffers, Case, error_of
from bench.job import Job
from bench.on_lanework import Lanework
from bench.suite import KERNELS
from bench.suite.seeds import swiglu

PROGRAM = Path(os.environ.get("LANEWORK_PROGRAM", ROOT / "build/lanework")).resolve()
# The small SwiGLU has one chunk, and so no use for the barrier between two.
CASES = [swiglu(5, 1056) if kernel.small.name == "swiglu_q4_0" else kernel.small for kernel in KERNELS]

# A legal mutant takes a neighbouring element, in bounds and behind a barrier: it computes something else,
# but the same in any order. An unordered one has only atomics on both sides of the missing barrier.
UNFLAGGED = {
    "reduce_tree": {"index legal": 1},
    "prefix_sum": {"index legal": 4},
    "bitonic_sort": {"index legal": 1},
    "histogram": {"index legal": 1, "barrier unordered": 1},
    "matvec_f16": {"index legal": 1},
    "softmax": {"index legal": 1, "index harmless": 1},
    "swiglu_q4_0": {"index legal": 33},
    "tfjs_gemm": {"index legal": 3},
}

Mutant = tuple[str, int, int, str]
"""Its kind; and the start, the end and the replacement of a piece of the source."""


def closing_bracket(source: str, opening: int) -> int:
    depth = 0
    for position in range(opening, len(source)):
        depth += {"[": 1, "]": -1}.get(source[position], 0)
        if depth == 0:
            return position
    raise ValueError


def mutants_of(source: str) -> Iterator[Mutant]:
    code = re.sub(r"//.*", lambda comment: " " * len(comment[0]), source)
    for barrier in re.finditer(r"(workgroup|storage)Barrier\(\)", code):
        yield "barrier", *barrier.span(), ""
    for name in re.findall(r"var<workgroup> (\w+)", code):
        for use in re.finditer(rf"\b{name}(?=\[)", code):
            opening = use.end()
            while code[opening] == "[":
                closing = closing_bracket(code, opening)
                yield "index", opening + 1, closing, f"({code[opening + 1 : closing]}) + 1"
                opening = closing + 1


def run(verb: str, job: Job, source: str, *options: str) -> tuple[subprocess.CompletedProcess[str], Buffers]:
    files = job.output_files("mutant")
    saves = [f"--save=0:{binding}={path}" for binding, path in files.items()]
    command = Lanework(PROGRAM, "interp").command(verb, job, "--strict", *saves, *options)
    shader = job.folder / "mutant.wgsl"
    shader.write_text(source, encoding="utf-8")
    command[2] = str(shader)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done, job.take_outputs(files) if all(path.exists() for path in files.values()) else {}


def verdict_on(job: Job, source: str) -> str:
    done, outputs = run("check", job, source, "--json")
    if not done.stdout:
        assert "out of bounds" in done.stderr, done.stderr
        return "flagged"
    if json.loads(done.stdout)["findings"]:
        return "flagged"
    # The interpreter steps all invocations together; this runs each alone from one barrier to the next.
    _, in_turn = run("run", job, source, "--device=cpu", "--lanes=1", "--no-cache")
    if not error_of(in_turn, outputs) <= job.case.tolerance:
        return "unordered"
    return "harmless" if error_of(outputs, job.expected) <= job.case.tolerance else "legal"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_kernel_is_clean_and_its_mutants_are_not(case: Case, tmp_path: Path) -> None:
    if not case.shader.exists():
        pytest.skip("shared/seeds is absent")
    job = Job(case, tmp_path)
    source = case.shader.read_text(encoding="utf-8")
    done, outputs = run("check", job, source, "--json")
    assert json.loads(done.stdout)["findings"] == []
    assert error_of(outputs, job.expected) <= case.tolerance

    counts = Counter(
        f"{kind} {verdict_on(job, source[:start] + replacement + source[end:])}"
        for kind, start, end, replacement in mutants_of(source)
    )
    print(case.name, dict(counts))
    assert {verdict: n for verdict, n in counts.items() if "flagged" not in verdict} == UNFLAGGED.get(
        case.name, {}
    )

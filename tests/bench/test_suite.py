"""The suite's kernels, at their small sizes, and the benchmark from end to end."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bench.case import ROOT, Case
from bench.figures import Figures
from bench.machine import Probe
from bench.measure import Benchmark, Method
from bench.on_lanework import Lanework, output_of
from bench.suite import KERNELS
from bench.suite.seeds import HLSL_MATMUL
from bench.suite.streams import saxpy

PROGRAM = Path(os.environ.get("LANEWORK_PROGRAM", ROOT / "build/lanework")).resolve()
SHADERS = sorted((ROOT / "bench/kernels").glob("*.wgsl"))
CHECK_ONLY = Method(rounds=0, batch=1)


def measure(case: Case, folder: Path, method: Method = CHECK_ONLY, device: str = "cpu") -> Figures:
    probe = Probe(PROGRAM.with_name("bench_probe"))
    return next(Benchmark(Lanework(PROGRAM, device), [], probe, method, folder).measure([case]))


def bench(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "bench", "--no-peer", "--lanework", str(PROGRAM), *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "case", [kernel.small for kernel in (*KERNELS, HLSL_MATMUL)], ids=lambda case: case.name
)
def test_a_kernel_matches_its_reference(case: Case, device: str, tmp_path: Path) -> None:
    if not case.shader.exists():
        pytest.skip("shared/seeds is absent")
    if device == "cuda" and "cuda    absent" in output_of(PROGRAM, "devices"):
        pytest.skip("there is no GPU")
    figures = measure(case, tmp_path, device=device)
    assert figures.failures == []
    assert figures.errors["lanework"] <= case.tolerance


@pytest.mark.parametrize("shader", SHADERS, ids=lambda shader: shader.stem)
def test_a_shader_is_in_the_suite_and_runs_on_its_defaults(shader: Path) -> None:
    assert shader in [kernel.cpu.shader for kernel in KERNELS]
    assert output_of(PROGRAM, "run", shader, "--device", "interp")


def test_every_dispatch_is_within_the_limit_of_webgpu() -> None:
    assert max(max(case.workgroups) for kernel in KERNELS for case in kernel) <= 65535


def test_a_right_result_is_timed_beside_its_rooflines_in_every_round(tmp_path: Path) -> None:
    figures = measure(saxpy(1000), tmp_path, Method(rounds=2, batch=1, runs=1))
    assert {name: len(times) for name, times in figures.rounds_ms.items()} == {
        "fma": 2,
        "copy": 2,
        "lanework": 2,
    }
    assert list(tmp_path.iterdir()) == []


def test_a_wrong_result_gets_no_time(tmp_path: Path) -> None:
    figures = measure(replace(saxpy(1000), workgroups=(3, 1, 1)), tmp_path, Method(rounds=1, batch=1))
    assert figures.rounds_ms == {}
    assert [failure.split(",")[0] for failure in figures.failures] == ["lanework: the error"]


def test_a_refusal_is_a_failure_of_that_case(tmp_path: Path) -> None:
    (failure,) = measure(replace(saxpy(1000), entry="absent"), tmp_path).failures
    assert "'absent'" in failure


def test_the_json_says_what_was_run(tmp_path: Path) -> None:
    done = bench("--small", "saxpy", "--json", str(tmp_path / "figures.json"), "transpose")
    assert (done.returncode, done.stderr) == (0, "")
    document = json.loads((tmp_path / "figures.json").read_text(encoding="utf-8"))
    assert [kernel["name"] for kernel in document["kernels"]] == ["saxpy", "transpose"]
    assert document["kernels"][1]["errors"] == {"lanework": 0}
    assert document["versions"]["lanework"].startswith("lanework ")


def test_a_mistyped_name_is_refused() -> None:
    done = bench("saxpy", "saxpi")
    assert done.returncode == 2
    assert done.stderr.startswith("bench: no kernel's name holds 'saxpi'; they are: saxpy, ")

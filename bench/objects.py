"""Measures ahead-of-time objects beside the JIT: their results, speed and size."""

import json
import os
import platform
import re
import statistics
import time
from pathlib import Path

import numpy as np

from bench.case import EMPTY, ROOT, Buffers, Case, error_of
from bench.job import Job
from bench.measure import Benchmark
from bench.on_lanework import Lanework, output_of

KIB = 2**10
MOST_SLOWDOWN = 1.1


class ObjectProgram:
    """A job's kernel as an object, linked into bench/driver.c. Another architecture's runs under QEMU."""

    def __init__(self, lanework: Lanework, job: Job, target: str) -> None:
        case = job.case
        self._job = job
        self.object = job.folder / f"{target}.o"
        options = [f"--entry={case.entry}", "--to=object", "--name=kernel", f"--target={target}"]
        options += [f"--format=0:{binding}={texture.format}" for binding, texture in case.textures.items()]
        options += [f"--bind=0:{binding}={json.dumps(sampler)}" for binding, sampler in case.samplers.items()]
        start = time.perf_counter()
        output_of(lanework.program, "compile", case.shader, *options, "-o", self.object)
        self.compile_ms = 1e3 * (time.perf_counter() - start)

        header = self.object.with_suffix(".h")
        parameters = re.findall(
            r"lanework_(buffer|texture) \w+, /\* 0:(\d+)", header.read_text(encoding="utf-8")
        )
        self._bindings = [int(binding) for _, binding in parameters]
        arguments = "".join(f"{kind.upper()}({i})," for i, (kind, _) in enumerate(parameters))
        is_foreign = target == "aarch64" != platform.machine()
        compiler = ["aarch64-linux-gnu-gcc", "-static"] if is_foreign else ["cc", "-fopenmp"]
        program = self.object.with_suffix("")
        sources: list[str | Path] = [ROOT / "bench/driver.c", self.object, "-include", header]
        output_of(*compiler, "-O2", *sources, f"-DARGUMENTS={arguments}", "-o", program)
        self._command = ["qemu-aarch64"] * is_foreign + [str(program)]

    def outputs(self) -> Buffers:
        self._run(0)
        return self._job.take_outputs(
            {binding: Path(f"{self._job.files[binding]}.out") for binding in self._job.expected}
        )

    def time(self, runs: int) -> float:
        return float(self._run(runs))

    def _run(self, runs: int) -> str:
        case = self._job.case
        words = [*case.workgroups, runs]
        files: list[object] = []
        for binding in self._bindings:
            files += [self._job.files[binding], *case.textures.get(binding, ())[1:]]
        return output_of(*self._command, *map(str, words + files))


def are_identical(a: Buffers, b: Buffers) -> bool:
    return all(np.array_equal(a[binding].view(np.uint8), b[binding].view(np.uint8)) for binding in a)


def compare(benchmark: Benchmark, case: Case) -> tuple[float, float] | None:
    """Prints a row. Returns the object's time over the JIT's and its size, or None if it is wrong."""
    job = Job(case, benchmark.folder)
    loaded, wanted = benchmark.lanework.load(job)
    limit = os.environ.get("LANEWORK_MAX_ISA")
    program = ObjectProgram(benchmark.lanework, job, limit or platform.machine())
    outputs = program.outputs()
    if not (error_of(outputs, job.expected) <= case.tolerance and are_identical(outputs, wanted)):
        print(f"{case.name:<26}FAILED: its results are not the JIT's")
        return None
    runs = benchmark.method.runs_for(loaded)
    rounds = [(loaded.time(runs), program.time(runs)) for _ in range(max(benchmark.method.rounds, 1))]
    jit, own = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = statistics.median(ours / theirs for theirs, ours in rounds)
    size = program.object.stat().st_size / KIB
    job.close()
    print(
        f"{case.name:<26}{jit:>9.4f}{own:>11.4f}{ratio:>7.2f}{size:>7.0f}{program.compile_ms:>12.0f}",
        flush=True,
    )
    return ratio, size


def measure(benchmark: Benchmark, cases: list[Case]) -> int:
    os.environ["LANEWORK_SPECIALIZE"] = "never"
    print(f"{'kernel':<26}{'JIT ms':>9}{'object ms':>11}{'ratio':>7}{'KiB':>7}{'compile ms':>12}")
    rows = [compare(benchmark, case) for case in cases]
    # The empty call is far quicker than the JIT's, and would flatter the mean.
    if right := [row for row, case in zip(rows, cases, strict=True) if row and case is not EMPTY]:
        ratios, sizes = zip(*right, strict=True)
        mean = statistics.geometric_mean(ratios)
        print(f"time over the JIT's: geometric mean {mean:.2f}")
        print(f"the worst: {max(ratios):.2f}, for a target of {MOST_SLOWDOWN}")
        print(f"KiB: median {statistics.median(sizes):.0f}, most {max(sizes):.0f}")
    return 0 if all(rows) else 1

"""Measures `lanework check`: time against an unchecked run, memory against the writable buffers."""

import json
import statistics
import sys

from bench.case import Case, error_of
from bench.job import BenchError, Job
from bench.measure import Benchmark
from bench.on_lanework import output_of

MIB = 2**20

# Two invocations read each element, and then one writes it: the most that the checker has to remember.
IN_PLACE = """enable f16;
@group(0) @binding(0) var<storage> x: array<{0}>;
@group(0) @binding(1) var<storage, read_write> y: array<{0}>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {{
  let sum = x[id.x] + y[id.x] + y[id.x ^ 1];
  storageBarrier();
  y[id.x] = sum;
}}"""

# Measures from a small intermediate process, because a child inherits its parent's peak memory.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def compare_time(benchmark: Benchmark, case: Case) -> float:
    """Prints a row, and returns how many times as long a check takes as a run."""
    lanework = benchmark.lanework
    job = Job(case, benchmark.folder)
    files = job.output_files("check")
    saves = [f"--save=0:{binding}={path}" for binding, path in files.items()]
    report = json.loads(output_of(*lanework.command("check", job, "--json", *saves)))
    if report["findings"] or not error_of(job.take_outputs(files), job.expected) <= case.tolerance:
        raise BenchError(f"the check of {case.name} is wrong")
    rounds = [
        (lanework.time(job, 9), lanework.time_check(job, 3), lanework.time_check(job, 1, "--threads=1"))
        for _ in range(max(benchmark.method.rounds, 1))
    ]
    run, check, alone = (statistics.median(times) for times in zip(*rounds, strict=True))
    job.close()
    print(f"{case.name:<16}{run:>9.2f}{check:>10.1f}{check / run:>8.1f}{alone:>15.1f}", flush=True)
    return float(check / run)


def compare_memory(benchmark: Benchmark) -> None:
    size = 64 * MIB
    for scalar, scalar_bytes in [("f32", 4), ("f16", 2)]:
        shader = benchmark.folder / "in_place.wgsl"
        shader.write_text(IN_PLACE.format(scalar), encoding="utf-8")
        count = size // scalar_bytes
        words = [str(shader), "--device=interp", f"--workgroups={count // 256}"]
        words += [f"--bind=x=random:{count}", f"--bind=y=random:{count}"]
        checked, plain = (
            1024
            * int(output_of(sys.executable, "-c", PEAK, benchmark.lanework.program, verb, *words).split()[-1])
            for verb in ("check", "run")
        )
        print(f"{scalar} in place: shadow memory is {(checked - plain) / size:.2f}x the writable buffer")


def measure(benchmark: Benchmark, cases: list[Case]) -> int:
    print(f"{'kernel':<16}{'run ms':>9}{'check ms':>10}{'ratio':>8}{'on one thread':>15}")
    ratios = [compare_time(benchmark, case) for case in cases if case.shader.exists()]
    print(f"geometric mean: {statistics.geometric_mean(ratios):.1f} times the run")
    compare_memory(benchmark)
    return 0

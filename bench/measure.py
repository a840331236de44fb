"""Checks cases on every implementation, then times them in turns."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import machine
from bench.case import Case, error_of
from bench.figures import Figures
from bench.job import BenchError, Job, Loaded, Runner
from bench.on_lanework import Lanework
from bench.suite.seeds import SEEDS

Timers = dict[str, Callable[[], float]]

ROUND_MS = 100
MOST_RUNS = 2000
"""The most dispatches in a round. A WebGPU query set holds at most 4096 timestamps."""


@dataclass(frozen=True)
class Method:
    rounds: int
    """How many rounds to time. They are interleaved, because a shared machine's speed drifts in seconds."""
    batch: int
    """How many cases are prepared and checked at once. Nothing else runs while one is timed."""
    runs: int | None = None
    """Dispatches in a round; by default as many as take ROUND_MS."""
    cpu_targets: bool = False
    """Whether to time thread counts, OpenBLAS and compilations too."""

    def runs_for(self, loaded: Loaded) -> int:
        return self.runs or max(1, round(ROUND_MS / max(loaded.first_ms, ROUND_MS / MOST_RUNS)))


def take_turns(timers: Timers, rounds: int, figures: Figures) -> None:
    """Runs the timers round-robin. A timer that fails is dropped, along with its earlier times."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name in list(times):
            try:
                times[name].append(timers[name]())
            except BenchError as failure:
                figures.failures.append(f"{name}: {failure}")
                del times[name]
    figures.rounds_ms |= times


@dataclass(frozen=True)
class Checked:
    job: Job
    figures: Figures
    correct: dict[str, Loaded]


@dataclass(frozen=True)
class Benchmark:
    lanework: Lanework
    peers: list[Runner]
    probe: machine.Probe | None
    method: Method
    folder: Path

    def measure(self, cases: list[Case]) -> Iterator[Figures]:
        for start in range(0, len(cases), self.method.batch):
            with ThreadPoolExecutor(self.method.batch) as pool:
                batch = list(pool.map(self._check, cases[start : start + self.method.batch]))
            for checked in batch:
                take_turns(self._timers(checked), self.method.rounds, checked.figures)
                for loaded in checked.correct.values():
                    loaded.close()
                checked.job.close()
                yield checked.figures

    def _check(self, case: Case) -> Checked:
        figures = Figures(case.name, case.size, case.least_bytes, case.least_flops, case.element_wise)
        checked = Checked(Job(case, self.folder), figures, {})
        if self.peers and checked.job.wgsl != case.shader:
            self.lanework.export(checked.job)
        runners: list[Runner] = [self.lanework, *self.peers]
        with ThreadPoolExecutor(min(self.method.batch, len(runners))) as pool:
            list(pool.map(partial(self._check_on, checked), runners))
        return checked

    @staticmethod
    def _check_on(checked: Checked, runner: Runner) -> None:
        job, figures = checked.job, checked.figures
        try:
            loaded, outputs = runner.load(job)
        except BenchError as failure:
            figures.failures.append(f"{runner.name}: {failure}")
            return
        error = figures.errors[runner.name] = error_of(outputs, job.expected)
        figures.compile_ms[runner.name] = loaded.compile_ms
        if loaded.extra_bytes is not None:
            figures.extra_bytes = loaded.extra_bytes
        if error <= job.case.tolerance:
            checked.correct[runner.name] = loaded
        else:
            figures.failures.append(
                f"{runner.name}: the error, {error:.1e}, is over {job.case.tolerance:.0e}"
            )
            loaded.close()

    def _timers(self, checked: Checked) -> Timers:
        case = checked.job.case
        timers: Timers = {
            name: partial(loaded.time, self.method.runs_for(loaded))
            for name, loaded in checked.correct.items()
        }
        if self.lanework.name not in timers:
            return timers
        if self.probe and case.least_bytes:
            timers = {"copy": partial(self.probe.copy_ms, case.least_bytes)} | timers
        if self.probe and case.least_flops:
            timers = {"fma": partial(self.probe.fma_ms, case.least_flops)} | timers
        return timers | (self._target_timers(checked) if self.method.cpu_targets else {})

    def _target_timers(self, checked: Checked) -> Timers:
        job, case = checked.job, checked.job.case
        timers: Timers = {}
        if case.compute_bound and machine.THREADS >= 2:
            runs = self.method.runs_for(checked.correct[self.lanework.name])
            timers["one_thread"] = partial(self.lanework.time, job, runs, threads=1)
            timers["two_threads"] = partial(self.lanework.time, job, runs, threads=2)
        if case.name == "tfjs_gemm" and machine.has_openblas():
            timers["openblas"] = partial(machine.openblas_ms, job)
        if case.shader.parent == SEEDS:
            timers["cached_compile"] = partial(self.lanework.cached_compile_ms, job)
            runners: list[Runner] = [self.lanework, *self.peers]
            for runner in runners:
                timers[f"{runner.name}_cold_compile"] = partial(runner.cold_compile_ms, job)
        return timers

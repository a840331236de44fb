"""Runs a case through lanework's command line."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from bench.case import Buffers
from bench.job import BenchError, Job, Loaded


def output_of(*command: str | Path, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode != 0:
        raise BenchError(done.stderr.strip() or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


class Lanework:
    name = "lanework"

    def __init__(self, program: Path, device: str) -> None:
        self.program = program
        self._device = device
        devices = dict(line.split(maxsplit=1) for line in output_of(program, "devices").splitlines())
        if devices[device].startswith("absent"):
            raise BenchError(f"lanework's {device} device is {devices[device]}")
        self.description = f"{output_of(program, '--version').strip()} on {devices[device]}"

    def load(self, job: Job) -> tuple[Loaded, Buffers]:
        files = job.output_files(self.name)
        figures = self._bench(job, 1, *(f"--save=0:{binding}={path}" for binding, path in files.items()))
        held = figures["buffer_bytes"] if self._device == "cpu" else 0
        # A kernel with textures is compiled by its first dispatch.
        late_ms = figures["first_dispatch_ms"] - figures["wall_median_ms"] if job.case.textures else 0
        loaded = Loaded(
            figures["median_ms"],
            figures["compile_ms"] + late_ms,
            lambda runs: self.time(job, runs),
            extra_bytes=figures["peak_memory_bytes"] - held,
        )
        return loaded, job.take_outputs(files)

    def time(self, job: Job, runs: int, threads: int | None = None) -> float:
        options = [f"--threads={threads}"] if threads else []
        return float(self._bench(job, runs, *options)["median_ms"])

    def time_check(self, job: Job, runs: int, *options: str) -> float:
        return float(self._bench(job, runs, "--check", *options)["median_ms"])

    def cold_compile_ms(self, job: Job) -> float:
        return float(self._bench(job, 1, "--no-cache")["compile_ms"])

    def cached_compile_ms(self, job: Job) -> float:
        """Times a compilation that hits the kernel cache. The job must have been loaded."""
        return float(self._bench(job, 1)["compile_ms"])

    def export(self, job: Job) -> None:
        output_of(
            self.program, "compile", job.case.shader, f"--entry={job.case.entry}", "--to=wgsl", "-o", job.wgsl
        )

    def command(self, verb: str, job: Job, *options: str) -> list[str]:
        case = job.case
        words = [str(self.program), verb, str(case.shader), f"--entry={case.entry}"]
        words += ["--workgroups=" + ",".join(map(str, case.workgroups))]
        for binding, path in job.files.items():
            words.append(
                f"--bind=0:{binding}={path.with_suffix('.npy') if binding in case.textures else path}"
            )
        words += [f"--bind=0:{binding}={json.dumps(sampler)}" for binding, sampler in case.samplers.items()]
        return words + list(options)

    def _bench(self, job: Job, runs: int, *options: str) -> Any:
        """Each job has a kernel cache of its own, so its first compilation is cold and no other is."""
        command = self.command("bench", job, "--json", f"--device={self._device}", f"--runs={runs}", *options)
        return json.loads(output_of(*command, environment=os.environ | {"XDG_CACHE_HOME": str(job.folder)}))

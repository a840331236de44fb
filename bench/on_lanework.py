"""Runs a case through lanework's command line."""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.case import Buffers, Case, Result


class LaneworkError(Exception):
    pass


@dataclass(frozen=True)
class Lanework:
    program: Path
    device: str

    def _call(self, *arguments: str) -> str:
        done = subprocess.run([self.program, *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise LaneworkError(done.stderr.strip() or f"lanework ended with status {done.returncode}")
        return done.stdout

    def description(self) -> str:
        lines = self._call("devices").splitlines()
        return next(line.split(maxsplit=1)[1] for line in lines if line.split()[0] == self.device)

    def run(self, case: Case, buffers: Buffers, outputs: Iterable[int]) -> Result:
        arguments = ["bench", str(case.shader), "--json", "--no-cache", "--device", self.device]
        arguments += ["--entry", case.entry, "--workgroups", ",".join(map(str, case.workgroups))]
        with tempfile.TemporaryDirectory(prefix="lanework-bench-") as folder:
            for binding, array in buffers.items():
                array.tofile(f"{folder}/{binding}.bin")
                arguments += ["--bind", f"0:{binding}={folder}/{binding}.bin"]
            saved = {binding: f"{folder}/{binding}.out.bin" for binding in outputs}
            for binding, path in saved.items():
                arguments += ["--save", f"0:{binding}={path}"]
            figures = json.loads(self._call(*arguments))
            results = {binding: np.fromfile(path, buffers[binding].dtype) for binding, path in saved.items()}
        held = figures["buffer_bytes"] if self.device != "cuda" else 0
        return Result(
            results, figures["median_ms"], figures["compile_ms"], figures["peak_memory_bytes"] - held
        )

"""A case's data on disk, where every implementation reads it, and what an implementation must offer."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from bench.case import Buffers, Case


class BenchError(Exception):
    """An implementation cannot start, or cannot run a case."""


class Job:
    def __init__(self, case: Case, parent: Path) -> None:
        self.case = case
        self.folder = Path(tempfile.mkdtemp(prefix=f"{case.name}-", dir=parent))
        self.wgsl = case.shader if case.shader.suffix == ".wgsl" else self.folder / f"{case.name}.wgsl"
        """What the peers run: the shader, or its export."""
        buffers = case.inputs(np.random.default_rng(0))
        self.expected = case.reference(buffers)
        self.dtypes = {binding: array.dtype for binding, array in buffers.items()}
        self.files = {binding: self.folder / f"{binding}.bin" for binding in buffers}
        for binding, array in buffers.items():
            with self.files[binding].open("wb") as file:
                if binding not in self.expected:  # Outputs start as zeros, so their files are sparse.
                    array.tofile(file)
                file.truncate(array.nbytes + -array.nbytes % 4)
            if binding in case.textures:
                np.save(self.files[binding].with_suffix(".npy"), array)

    def output_files(self, runner: str) -> dict[int, Path]:
        return {binding: self.folder / f"{binding}.{runner}.bin" for binding in self.expected}

    def take_outputs(self, files: dict[int, Path]) -> Buffers:
        """Memory-maps the output files and unlinks them, so they last only as long as the arrays."""
        outputs: Buffers = {
            binding: np.memmap(path, self.dtypes[binding], "r") for binding, path in files.items()
        }
        for path in files.values():
            path.unlink()
        return outputs

    def close(self) -> None:
        shutil.rmtree(self.folder)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Makes a scratch folder, in RAM if there is room: writing gigabytes to disk would disturb timings."""
    memory, room = Path("/dev/shm"), 8 * 2**30
    fits = os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > room
    return tempfile.TemporaryDirectory(prefix="lanework-bench-", dir=memory if fits else None)


@dataclass(frozen=True)
class Loaded:
    """A job that has been compiled and dispatched once."""

    first_ms: float
    """Roughly how long a dispatch takes."""
    compile_ms: float
    time: Callable[[int], float]
    """Runs the given number of dispatches, and returns their median time in milliseconds."""
    close: Callable[[], object] = lambda: None
    extra_bytes: int | None = None
    """Peak memory of the process, beyond any buffers that it holds."""


class Runner(Protocol):
    """An implementation of WGSL. `load` may be called from several threads at once."""

    name: str
    description: str

    def load(self, job: Job) -> tuple[Loaded, Buffers]:
        """Compiles the job and dispatches it once. Also returns that dispatch's outputs."""

    def cold_compile_ms(self, job: Job) -> float: ...

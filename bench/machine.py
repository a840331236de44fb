"""Baselines that do not use lanework: memory copy, multiply-add throughput, and OpenBLAS's matrix product."""

import os
import platform
import re
import statistics
import time
import timeit
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.job import Job
from bench.on_lanework import output_of

THREADS = len(os.sched_getaffinity(0))


def describe() -> dict[str, str | int]:
    processors = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    model = re.search(r"model name\s*: (.*)", processors)
    flags = set(processors.split())
    vectors = [
        name for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2"), ("asimd", "NEON")) if flag in flags
    ]
    return {
        "processor": model[1] if model else platform.machine(),
        "vectors": vectors[0] if vectors else "other",
        "threads": THREADS,
        "system": f"{platform.system()} {platform.machine()}",
    }


@dataclass(frozen=True)
class Probe:
    """Runs the program built from probe.cpp."""

    program: Path

    def copy_ms(self, moved_bytes: int) -> float:
        return 1e3 * moved_bytes / float(output_of(self.program, "copy", str(THREADS), str(moved_bytes)))

    def fma_ms(self, flops: int) -> float:
        return 1e3 * flops / float(output_of(self.program, "fma", str(THREADS)))


def has_openblas() -> bool:
    """Checks the loaded libraries, because NumPy's build information names only the BLAS interface."""
    return "openblas" in Path("/proc/self/maps").read_text(encoding="utf-8")


def openblas_ms(job: Job) -> float:
    """Times OpenBLAS on the product of the square matrices in bindings 1 and 2."""
    a, b = (np.fromfile(job.files[binding], np.float32) for binding in (1, 2))
    side = round(a.size**0.5)
    a, b = a.reshape(side, side), b.reshape(side, side)
    product = a @ b
    seconds = timeit.repeat(lambda: np.matmul(a, b, out=product), number=1, repeat=7)
    time.sleep(0.2)  # OpenBLAS's threads keep spinning for a while, which would disturb the next timing.
    return 1e3 * statistics.median(seconds)

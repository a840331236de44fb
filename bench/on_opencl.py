"""Runs a case's port in bench/opencl on Intel's OpenCL runtime, at its best vector width and unrolling."""

import statistics
import threading
import time
import warnings
from itertools import product
from typing import Any

import numpy as np
import pyopencl as cl

from bench.case import Buffers
from bench.job import BenchError, Job, Loaded

# The attributes that set the vector width.
WIDTHS = ("intel_vec_len_hint(1)", *(f"intel_reqd_sub_group_size({lanes})" for lanes in (8, 16, 32, 64)))
# The macros before a loop with a constant trip count, and before any other.
UNROLLINGS = (("", ""), ('_Pragma("unroll")', ""), ('_Pragma("unroll")', '_Pragma("unroll 4")'))
PRELUDE = """
#define KERNEL(x, y) __attribute__((reqd_work_group_size(x, y, 1), {})) kernel void run
#define UNROLL_ALL {}
#define UNROLL {}
"""


class OpenCl:
    name = "intel"

    def __init__(self) -> None:
        platforms = [platform for platform in cl.get_platforms() if "Intel" in platform.vendor]
        if not platforms:
            raise BenchError("Intel's OpenCL runtime is absent")
        self._device = platforms[0].get_devices(cl.device_type.CPU)[0]
        self.description = f"{platforms[0].name} {self._device.driver_version}"
        self._context = cl.Context([self._device])
        self._queue = cl.CommandQueue(self._context)
        self._lock = threading.Lock()
        warnings.simplefilter("ignore", cl.CompilerWarning)

    def load(self, job: Job) -> tuple[Loaded, Buffers]:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        contents = {binding: np.fromfile(path, np.uint8) for binding, path in sorted(job.files.items())}
        with self._lock:
            buffers = {at: cl.Buffer(self._context, flags, hostbuf=data) for at, data in contents.items()}
            text = job.case.opencl_port.read_text(encoding="utf-8")
            start = time.perf_counter()
            kernels = [
                self._compile(PRELUDE.format(width, *unrolling) + text, list(buffers.values()))
                for width, unrolling in product(WIDTHS, UNROLLINGS)
            ]
            compile_ms = (time.perf_counter() - start) * 1e3 / len(kernels)
            best = min(kernels, key=lambda kernel: self._time(kernel, job, 3))

            for binding in job.expected:
                cl.enqueue_copy(self._queue, buffers[binding], contents[binding])
            first_ms = self._time(best, job, 1)
            for binding in job.expected:
                cl.enqueue_copy(self._queue, contents[binding], buffers[binding])
        outputs = {binding: contents[binding].view(job.dtypes[binding]) for binding in job.expected}
        return Loaded(first_ms, compile_ms, lambda runs: self._time(best, job, runs), buffers.clear), outputs

    def cold_compile_ms(self, job: Job) -> float:
        return self.load(job)[0].compile_ms

    def _compile(self, source: str, buffers: list[Any]) -> Any:
        # -cl-fast-relaxed-math would take exp and rsqrt far past WGSL's error bounds.
        kernel = cl.Program(self._context, source).build(["-cl-mad-enable"], cache_dir=False).run
        kernel.set_args(*buffers)
        return kernel

    def _time(self, kernel: Any, job: Job, runs: int) -> float:
        size = kernel.get_work_group_info(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, self._device)
        grid = [count * length for count, length in zip(job.case.workgroups, size, strict=True)]
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            cl.enqueue_nd_range_kernel(self._queue, kernel, grid, size).wait()
            times.append((time.perf_counter() - start) * 1e3)
        return statistics.median(times)

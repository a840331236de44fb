"""Runs a case on wgpu-py: on lavapipe or an NVIDIA GPU; or on lanework's own WebGPU device."""

import logging
import re
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from bench.case import Buffers, Texture
from bench.job import BenchError, Job, Loaded

OLDEST_MESA = 26
NVIDIA = 0x10DE
RAISED_LIMITS = ("max-buffer-size", "max-storage-buffer-binding-size", "max-compute-workgroup-storage-size")

Usage = wgpu.BufferUsage
ANY_USE = Usage.STORAGE | Usage.UNIFORM | Usage.COPY_SRC | Usage.COPY_DST
ANY_TEXTURE_USE = "TEXTURE_BINDING|STORAGE_BINDING|COPY_SRC|COPY_DST"


def find_adapter(device: str) -> Any:
    """Finds the wanted adapter or fails. An old lavapipe is several times slower, so it is no fair peer."""
    logging.getLogger("wgpu").setLevel(logging.ERROR)  # Its warnings are about displays.
    set_instance_extras(backends=["Vulkan"])
    adapters = wgpu.gpu.enumerate_adapters_sync()
    for adapter in adapters:
        info = adapter.info
        if info["vendor"] == "lanework":
            return adapter
        mesa = re.search(r"Mesa (\d+)", info["description"])
        is_lavapipe = "llvmpipe" in info["device"] and mesa is not None and int(mesa[1]) >= OLDEST_MESA
        if info["backend_type"] == "Vulkan" and (
            info["vendor_id"] == NVIDIA if device == "cuda" else is_lavapipe
        ):
            return adapter
    wanted = "an NVIDIA GPU" if device == "cuda" else f"lavapipe {OLDEST_MESA} or later"
    found = ", ".join(adapter.summary for adapter in adapters) or "none"
    raise BenchError(f"wgpu finds no Vulkan adapter for {wanted}; it finds: {found}")


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1e3


@dataclass(frozen=True)
class Dispatch:
    pipeline: Any
    buffers: dict[int, Any]
    """The textures too."""
    samplers: dict[int, Any]
    workgroups: tuple[int, int, int]

    def close(self) -> None:
        for buffer in self.buffers.values():
            buffer.destroy()


class Wgpu:
    def __init__(self, device: str) -> None:
        adapter = find_adapter(device)
        self.name = "wgpu" if device == "cuda" else "lavapipe"
        if adapter.info["vendor"] == "lanework":
            self.name = "webgpu.h"
        self.description = (
            f"wgpu {wgpu.__version__} on {adapter.info['device']}, {adapter.info['description']}"
        )
        features = {"timestamp-query", "shader-f16", "subgroup", "subgroups"} & adapter.features
        limits = {name: adapter.limits[name] for name in RAISED_LIMITS}
        self._device = adapter.request_device_sync(required_features=sorted(features), required_limits=limits)
        self._fence = self._device.create_buffer(size=4, usage=Usage.MAP_READ | Usage.COPY_DST)
        self._time = self._time_by_device if device == "cuda" else self._time_by_host
        self._lock = threading.Lock()

    def load(self, job: Job) -> tuple[Loaded, Buffers]:
        with self._in_use():
            pipeline, compile_ms = self._compile(job)
            dispatch = Dispatch(pipeline, self._upload(job), self._samplers(job), job.case.workgroups)
            first_ms = self._time_by_host(dispatch, 1)
            outputs = {
                binding: np.frombuffer(
                    self._download(job, binding, dispatch.buffers[binding]), job.dtypes[binding]
                )
                for binding in job.expected
            }

        def timer(runs: int) -> float:
            with self._in_use():
                return self._time(dispatch, runs)

        return Loaded(first_ms, compile_ms, timer, dispatch.close), outputs

    def cold_compile_ms(self, job: Job) -> float:
        with self._in_use():
            return self._compile(job)[1]

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except wgpu.GPUError as error:
                raise BenchError(str(error)) from error

    def _compile(self, job: Job) -> tuple[Any, float]:
        """Times a compilation. lavapipe compiles lazily, so this includes a trivial dispatch on zeros."""
        # naga has subgroups, but refuses the directive.
        source = job.wgsl.read_text(encoding="utf-8").replace("enable subgroups;", "")
        zeros = {binding: self._device.create_buffer(size=4096, usage=ANY_USE) for binding in job.files}
        zeros |= {
            at: self._texture(texture._replace(width=1, height=1))
            for at, texture in job.case.textures.items()
        }
        start = time.perf_counter()
        stage = {"module": self._device.create_shader_module(code=source), "entry_point": job.case.entry}
        pipeline = self._device.create_compute_pipeline(layout="auto", compute=stage)
        self._time_by_host(Dispatch(pipeline, zeros, self._samplers(job), (1, 1, 1)), 1)
        return pipeline, milliseconds_since(start)

    def _texture(self, texture: Texture) -> Any:
        size = (texture.width, texture.height, 1)
        return self._device.create_texture(size=size, format=texture.format, usage=ANY_TEXTURE_USE)

    def _samplers(self, job: Job) -> dict[int, Any]:
        return {
            binding: self._device.create_sampler(
                **{re.sub("[A-Z]", r"_\g<0>", key).lower(): value for key, value in sampler.items()}
            )
            for binding, sampler in job.case.samplers.items()
        }

    @staticmethod
    def _rows(job: Job, binding: int) -> dict[str, int]:
        return {"bytes_per_row": job.files[binding].stat().st_size // job.case.textures[binding].height}

    def _download(self, job: Job, binding: int, resource: Any) -> Any:
        if binding not in job.case.textures:
            return self._device.queue.read_buffer(resource)
        return self._device.queue.read_texture({"texture": resource}, self._rows(job, binding), resource.size)

    def _upload(self, job: Job) -> dict[int, Any]:
        buffers = {}
        for binding, path in job.files.items():
            if binding in job.case.textures:
                texture = buffers[binding] = self._texture(job.case.textures[binding])
                texels = np.memmap(path, np.uint8, "c")
                self._device.queue.write_texture(
                    {"texture": texture}, texels, self._rows(job, binding), texture.size
                )
                continue
            buffers[binding] = self._device.create_buffer(size=path.stat().st_size, usage=ANY_USE)
            if binding not in job.expected:
                self._device.queue.write_buffer(buffers[binding], 0, np.memmap(path, np.uint8, "c"))
        self._submit(self._device.create_command_encoder())
        return buffers

    def _time_by_host(self, dispatch: Dispatch, runs: int) -> float:
        times = []
        for encoder in self._encoders(dispatch, runs):
            start = time.perf_counter()
            self._submit(encoder)
            times.append(milliseconds_since(start))
        return statistics.median(times)

    def _time_by_device(self, dispatch: Dispatch, runs: int) -> float:
        queries = self._device.create_query_set(type="timestamp", count=2 * runs)
        for encoder in self._encoders(dispatch, runs, queries):
            self._submit(encoder)
        stamps = self._device.create_buffer(size=16 * runs, usage=Usage.QUERY_RESOLVE | Usage.COPY_SRC)
        encoder = self._device.create_command_encoder()
        encoder.resolve_query_set(queries, 0, 2 * runs, stamps, 0)
        self._submit(encoder)
        # NVIDIA's tick is 1 ns.
        nanoseconds = np.frombuffer(self._device.queue.read_buffer(stamps), np.int64)
        return float(np.median(nanoseconds[1::2] - nanoseconds[::2])) / 1e6

    def _encoders(self, dispatch: Dispatch, runs: int, queries: Any = None) -> Iterator[Any]:
        """Yields a command encoder for each run, holding a compute pass with one dispatch."""
        resources = dispatch.samplers | {
            at: own.create_view() if isinstance(own, wgpu.GPUTexture) else {"buffer": own}
            for at, own in dispatch.buffers.items()
        }
        entries = [{"binding": at, "resource": resource} for at, resource in resources.items()]
        group = entries and self._device.create_bind_group(
            layout=dispatch.pipeline.get_bind_group_layout(0), entries=entries
        )
        for run in range(runs):
            stamps = queries and {
                "query_set": queries,
                "beginning_of_pass_write_index": 2 * run,
                "end_of_pass_write_index": 2 * run + 1,
            }
            encoder = self._device.create_command_encoder()
            compute = encoder.begin_compute_pass(timestamp_writes=stamps)
            compute.set_pipeline(dispatch.pipeline)
            if group:
                compute.set_bind_group(0, group)
            compute.dispatch_workgroups(*dispatch.workgroups)
            compute.end()
            yield encoder

    def _submit(self, encoder: Any) -> None:
        """Submits the commands and waits for them, by mapping a buffer that they clear."""
        encoder.clear_buffer(self._fence)
        self._device.queue.submit([encoder.finish()])
        self._fence.map_sync(wgpu.MapMode.READ)
        self._fence.unmap()

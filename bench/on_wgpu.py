"""Runs a case on the peer: wgpu over Vulkan, on lavapipe or on an NVIDIA GPU."""

import logging
import re
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from bench.case import Buffers, Case, Result

# As `lanework bench` does.
FEWEST_RUNS = 5
MOST_RUNS = 10_000
ENOUGH_SECONDS = 0.5

OLDEST_MESA = 26
NVIDIA = 0x10DE


def find_adapter(device: str) -> Any:
    """Never falls back: an old lavapipe is several times slower, and no fair peer."""
    logging.getLogger("wgpu").setLevel(logging.ERROR)  # Its warnings are about displays.
    set_instance_extras(backends=["Vulkan"])
    adapters = wgpu.gpu.enumerate_adapters_sync()
    for adapter in adapters:
        info = adapter.info
        mesa = re.search(r"Mesa (\d+)", info["description"])
        is_lavapipe = "llvmpipe" in info["device"] and mesa is not None and int(mesa[1]) >= OLDEST_MESA
        if info["backend_type"] == "Vulkan" and (
            info["vendor_id"] == NVIDIA if device == "cuda" else is_lavapipe
        ):
            return adapter
    wanted = "an NVIDIA GPU" if device == "cuda" else f"lavapipe {OLDEST_MESA} or later"
    found = ", ".join(adapter.summary for adapter in adapters) or "none"
    raise SystemExit(f"bench: wgpu finds no Vulkan adapter for {wanted}; it finds: {found}")


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


class Wgpu:
    def __init__(self, device: str) -> None:
        self._adapter = find_adapter(device)
        features = {"timestamp-query", "shader-f16", "subgroups", "subgroup"} & self._adapter.features
        self._device = self._adapter.request_device_sync(required_features=sorted(features))
        self._queries = self._device.create_query_set(type="timestamp", count=2) if device == "cuda" else None
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        self._stamps = self._device.create_buffer(size=16, usage=usage)
        self._fence = self._device.create_buffer(
            size=4, usage=wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
        )

    def description(self) -> str:
        info = self._adapter.info
        return f"wgpu {wgpu.__version__} on {info['device']}, {info['description']}"

    def run(self, case: Case, buffers: Buffers, outputs: Iterable[int]) -> Result:
        # naga has subgroups, but refuses the directive.
        source = case.shader.read_text(encoding="utf-8").replace("enable subgroups;", "")
        start = time.perf_counter()
        module = self._device.create_shader_module(code=source)
        pipeline = self._device.create_compute_pipeline(
            layout="auto", compute={"module": module, "entry_point": case.entry}
        )
        compile_ms = (time.perf_counter() - start) * 1e3
        # lavapipe compiles at the first dispatch.
        compile_ms += self._dispatch(pipeline, self._upload(pipeline, buffers)[1], (1, 1, 1))

        uploaded, group = self._upload(pipeline, buffers)
        self._dispatch(pipeline, group, case.workgroups)
        results = {
            binding: np.frombuffer(self._device.queue.read_buffer(uploaded[binding]), buffers[binding].dtype)
            for binding in outputs
        }

        times: list[float] = []
        end = time.perf_counter() + ENOUGH_SECONDS
        while len(times) < FEWEST_RUNS or (time.perf_counter() < end and len(times) < MOST_RUNS):
            wall_ms = self._dispatch(pipeline, group, case.workgroups)
            times.append(wall_ms if self._queries is None else self._device_ms())
        return Result(results, statistics.median(times), compile_ms)

    def _upload(self, pipeline: Any, buffers: Buffers) -> tuple[dict[int, Any], Any]:
        """The buffers, and their bind group."""
        usages = wgpu.BufferUsage
        usage = usages.STORAGE | usages.UNIFORM | usages.COPY_SRC | usages.COPY_DST
        uploaded = {}
        for binding, array in buffers.items():
            data = array.tobytes() + bytes(-array.nbytes % 4)
            uploaded[binding] = self._device.create_buffer(size=len(data), usage=usage)
            self._device.queue.write_buffer(uploaded[binding], 0, data)
        self._submit(self._device.create_command_encoder())
        entries = [
            {"binding": binding, "resource": {"buffer": buffer}} for binding, buffer in uploaded.items()
        ]
        return uploaded, self._device.create_bind_group(
            layout=pipeline.get_bind_group_layout(0), entries=entries
        )

    def _dispatch(self, pipeline: Any, group: Any, workgroups: tuple[int, int, int]) -> float:
        """The milliseconds from submitting to the end."""
        encoder = self._device.create_command_encoder()
        stamps = {
            "query_set": self._queries,
            "beginning_of_pass_write_index": 0,
            "end_of_pass_write_index": 1,
        }
        compute = encoder.begin_compute_pass(timestamp_writes=None if self._queries is None else stamps)
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(*workgroups)
        compute.end()
        if self._queries is not None:
            encoder.resolve_query_set(self._queries, 0, 2, self._stamps, 0)
        return milliseconds(lambda: self._submit(encoder))

    def _submit(self, encoder: Any) -> None:
        """Waits too: a buffer can be mapped only once the work that touches it has ended."""
        encoder.clear_buffer(self._fence)
        self._device.queue.submit([encoder.finish()])
        self._fence.map_sync(wgpu.MapMode.READ)
        self._fence.unmap()

    def _device_ms(self) -> float:
        begin, end = np.frombuffer(self._device.queue.read_buffer(self._stamps), np.uint64)
        return int(end - begin) / 1e6  # NVIDIA's timestamps count nanoseconds.

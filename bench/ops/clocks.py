"""Each clock takes some calls that do the same work, and gives their output and the time of one."""

import itertools
import statistics
import time
from collections import deque
from typing import Any

import torch

from bench.ops.contest import Call


class HostClock:
    TURN_SECONDS = 0.04
    SAMPLE_SECONDS = 0.0002
    PAUSE_SECONDS = 0.02
    """For the threads of the last library to stop spinning."""

    def __init__(self, calls: list[Call]) -> None:
        self._calls = itertools.cycle(calls)
        self.output = next(self._calls)()
        self._is_long = False

    def us(self) -> float:
        time.sleep(self.PAUSE_SECONDS)
        if not self._is_long:
            self._seconds(1)  # Wakes its threads, and fills the caches.
        samples = [self._seconds(1)]
        self._is_long = samples[0] > self.TURN_SECONDS
        end = time.perf_counter() + self.TURN_SECONDS - samples[0]
        while time.perf_counter() < end:
            samples.append(self._seconds(1 + int(self.SAMPLE_SECONDS / samples[-1])))
        return 1e6 * statistics.median(samples)

    def _seconds(self, count: int) -> float:
        calls = list(itertools.islice(self._calls, count))
        start = time.perf_counter()
        for call in calls:
            call()
        return (time.perf_counter() - start) / count


class GraphClock:
    """Replays a CUDA graph between two events, so that the host's time does not count."""

    FEWEST_CALLS = 12

    def __init__(self, calls: list[Call]) -> None:
        self._calls = calls  # A graph does not keep its inputs alive.
        self._count = len(calls) * -(-self.FEWEST_CALLS // len(calls))
        stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            calls[0]()  # Compiling and loading cannot be captured.
        torch.cuda.synchronize()
        # Keeping some outputs makes them rotate too.
        self._outputs: deque[Any] = deque(maxlen=len(calls))
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):
            self._graph.capture_begin()
            try:
                self._outputs.extend(calls[i % len(calls)]() for i in range(self._count))
            finally:
                self._graph.capture_end()
        self._graph.replay()
        torch.cuda.synchronize()
        self.output = self._outputs[-1]

    def us(self) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        self._graph.replay()  # Keeps the GPU busy while the timed one is queued.
        start.record()
        self._graph.replay()
        end.record()
        end.synchronize()
        return 1e3 * float(start.elapsed_time(end)) / self._count

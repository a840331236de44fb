"""Checks and times the cases, in a process that a fault may end."""

import gc
import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

# NumPy comes first: PyTorch pins this thread to a core, and OpenBLAS's threads would inherit that.
import numpy as np
import torch

import lanework
from bench.ops import cases
from bench.ops.clocks import GraphClock, HostClock
from bench.ops.contest import Contest
from bench.ops.records import Result, Settings, Timing


def describe(device: str) -> dict[str, str]:
    machine = {"lanework": lanework.__version__, "PyTorch": torch.__version__, "NumPy": np.__version__}
    if device == "cuda":
        return {"GPU": torch.cuda.get_device_name(0), **machine}
    machine["ggml"] = "absent"
    if find_spec("ggml"):
        import ggml

        machine["ggml"] = ggml.ggml_version().decode()
    return {"threads": str(torch.get_num_threads()), **machine}


def error_of(output: Any, expected: Any) -> float:
    found = torch.as_tensor(output)
    if found.shape != expected.shape:
        raise ValueError(f"the output's shape is {tuple(found.shape)}, not {tuple(expected.shape)}")
    return float((found - expected).abs_().max() / expected.abs().max())


def failure_of(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:400]


def measure(contest: Contest, settings: Settings, timings: dict[str, Timing]) -> None:
    clocks: dict[str, HostClock | GraphClock] = {}
    for name, contender in contest.contenders.items():
        timing = timings[name] = Timing()
        try:
            clock = (GraphClock if settings.device == "cuda" else HostClock)(contender.calls())
            if contender.tolerance is not None:
                timing.error = error_of(clock.output, contest.expected)
                if not timing.error <= contender.tolerance:
                    raise ValueError("the result is wrong")
            clock.output = None
            clocks[name] = clock
        except Exception as error:
            timing.failure = failure_of(error)
    for _ in range(settings.rounds):
        for name, clock in clocks.items():
            timings[name].rounds_us.append(clock.us())


def still_works(device: str) -> bool:
    """A fault on a GPU, or a capture that failed, spoils all later work."""
    try:
        return bool(torch.rand(1, device=device).item() >= 0)
    except RuntimeError:
        return False


def run(settings: Settings, done: set[str], send: Callable[[object], None]) -> None:
    """Sends the machine's description; each case's result, empty and then filled; and None."""
    torch.set_float32_matmul_precision("highest")
    send(describe(settings.device))
    for case in cases.on_cuda() if settings.device == "cuda" else cases.on_cpu():
        if case.name in done or not re.search(settings.only, case.name):
            continue
        result = Result(case.name, case.targets)
        send(result)
        compiles = settings.compiled is not None and bool(re.search(settings.compiled, case.name))
        try:
            torch.manual_seed(0)
            measure(case.contest(settings.device, compiles), settings, result.timings)
        except Exception as error:
            result.failure = failure_of(error)
        send(result)
        if result.has_failed and not still_works(settings.device):
            return
        gc.collect()
        torch.cuda.empty_cache()
    send(None)

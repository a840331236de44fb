"""Checks, then times, whole models through ONNX Runtime Web, beside its native CPU provider and Dawn."""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from bench.models.cases import Case, all_cases
from bench.models.runners import Native, Runner, Web

# The npm package and the build of each column.
WEB = {"lanework": ("lanework", "webgpu"), "jsep": ("lanework", "all"), "dawn": ("webgpu", "webgpu")}
ROUNDS = 5
SECONDS_A_ROUND = 0.4
# Long enough for lanework to specialise a model's hot kernels.
SECONDS_TO_WARM_UP = 8


def warm_up(runner: Runner) -> None:
    end = time.monotonic() + SECONDS_TO_WARM_UP
    while time.monotonic() < end:
        runner.run()


def time_round(runner: Runner) -> float:
    """The median of some runs in a row, after one that warms the caches."""
    count = round(SECONDS_A_ROUND * 1e3 / runner.run())
    return statistics.median(runner.run() for _ in range(max(count, 1)))


def measure(name: str, case: Case, columns: list[str]) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        runners: dict[str, Runner] = {"native": Native(case)}
        for column in (one for one in columns if one != "jsep" or case.runs_on_jsep):
            runners[column] = stack.enter_context(closing(Web(case, *WEB[column], folder / column)))
            warm_up(runners[column])
        rounds = [[time_round(runner) for runner in runners.values()] for _ in range(ROUNDS)]
        times = [statistics.median(own) for own in zip(*rounds, strict=True)]
        expected = runners["native"].result()
        for (column, runner), milliseconds in zip(runners.items(), times, strict=True):
            error = np.linalg.norm(runner.result() - expected) / np.linalg.norm(expected)
            figures = (
                f"{milliseconds:>9.1f}{times[0] / milliseconds:>8.2f}{runner.first_ms:>11.0f}{error:>8.0e}"
            )
            print(f"{name:<20}{column:<10}{figures if error <= case.tolerance else f'wrong by {error:.0e}'}")


def main() -> None:
    cases = all_cases()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=cases, default=cases, metavar="MODEL", help="%(choices)s"
    )
    parser.add_argument("--on", nargs="+", choices=WEB, default=WEB)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    os.environ["LANEWORK_DEVICE"] = options.device
    print(f"{'model':<20}{'on':<10}{'ms':>9}{'ratio':>8}{'first run':>11}{'error':>8}", flush=True)
    for name in options.only:
        measure(name, cases[name], list(options.on))


main()

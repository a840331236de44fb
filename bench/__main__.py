"""Checks every case against its reference on lanework and on the peer, times both, and prints a table."""

import argparse
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import numpy as np

from bench.case import ROOT, Buffers, Case, Result, error_of
from bench.on_lanework import Lanework, LaneworkError
from bench.suite import KERNELS

COLUMNS = ["ms", "peer ms", "ratio", "error", "peer error", "compile ms", "peer compile ms", "extra MiB"]


class Runner(Protocol):
    def description(self) -> str: ...
    def run(self, case: Case, buffers: Buffers, outputs: Iterable[int]) -> Result: ...


class Table:
    """In Markdown, printed a row at a time."""

    def __init__(self, cases: list[Case], with_peer: bool) -> None:
        self._name_width = max(len(case.name) for case in cases)
        self._widths = {name: max(len(name), 7) for name in COLUMNS if with_peer or not is_about_peer(name)}
        self.add("case", {name: name for name in COLUMNS})
        self.add(
            "-" * self._name_width, {name: "-" * (width - 1) + ":" for name, width in self._widths.items()}
        )

    def add(self, name: str, cells: dict[str, str]) -> None:
        row = [cells.get(column, "").rjust(width) for column, width in self._widths.items()]
        print("|", " | ".join([name.ljust(self._name_width), *row]), "|", flush=True)


def is_about_peer(column: str) -> bool:
    return column == "ratio" or column.startswith("peer")


class Benchmark:
    def __init__(self, lanework: Runner, peer: Runner | None) -> None:
        self._runners = {"": lanework} | ({"peer ": peer} if peer else {})
        self.ratios: list[float] = []
        self.failures: list[str] = []

    def measure(self, case: Case) -> dict[str, str]:
        """The cells of the case's row. A wrong result gets no time."""
        buffers = case.inputs(np.random.default_rng(0))
        expected = case.reference(buffers)
        cells = {}
        times = []
        for prefix, runner in self._runners.items():
            try:
                result = runner.run(case, buffers, expected)
            except LaneworkError as failure:
                self.failures.append(f"{case.name}: {failure}")
                continue
            error = error_of(result.outputs, expected)
            cells[f"{prefix}error"] = f"{error:.1e}"
            cells[f"{prefix}compile ms"] = f"{result.compile_ms:.0f}"
            if result.extra_bytes is not None:
                cells[f"{prefix}extra MiB"] = f"{result.extra_bytes / 2**20:.0f}"
            if not error <= case.tolerance:
                self.failures.append(
                    f"{case.name}: the {prefix}error, {error:.1e}, is over {case.tolerance:.0e}"
                )
            else:
                cells[f"{prefix}ms"] = f"{result.median_ms:.4g}"
                times.append(result.median_ms)
        if len(times) == 2:
            self.ratios.append(times[1] / times[0])
            cells["ratio"] = f"{self.ratios[-1]:.2f}x"
        return cells


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="run only the cases whose names hold one of these"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--small", action="store_true", help="use the tests' small sizes")
    parser.add_argument("--no-peer", action="store_true", help="check and time lanework alone")
    parser.add_argument(
        "--lanework",
        type=Path,
        default=ROOT / "build/lanework",
        metavar="PROGRAM",
        help="use this one; build nothing",
    )
    return parser.parse_args()


def choose_cases(size: str, names: list[str]) -> list[Case]:
    sized: list[Case] = [getattr(kernel, size) for kernel in KERNELS]
    cases = [case for case in sized if any(name in case.name for name in names or [""])]
    for shader in sorted({case.shader for case in cases if not case.shader.exists()}):
        print(f"skipped: {shader} is absent")
    return [case for case in cases if case.shader.exists()]


def main() -> int:
    arguments = parse_arguments()
    cases = choose_cases("small" if arguments.small else arguments.device, arguments.names)
    if not cases:
        sys.exit("bench: there is no case to run")
    if not arguments.lanework.is_file():
        sys.exit(f"bench: {arguments.lanework} is absent")

    lanework = Lanework(arguments.lanework.resolve(), arguments.device)
    print(f"lanework: {lanework.description()}")
    peer = None
    if not arguments.no_peer:
        from bench.on_wgpu import Wgpu  # Only now, so that --no-peer needs no wgpu.

        peer = Wgpu(arguments.device)
        print(f"peer: {peer.description()}")
    print()

    benchmark = Benchmark(lanework, peer)
    table = Table(cases, peer is not None)
    for case in cases:
        table.add(case.name, benchmark.measure(case))
    if benchmark.ratios:
        print(f"\ngeometric mean: {statistics.geometric_mean(benchmark.ratios):.2f}x")
    for failure in benchmark.failures:
        print(f"FAILED {failure}", file=sys.stderr)
    return 1 if benchmark.failures else 0


if __name__ == "__main__":
    sys.exit(main())

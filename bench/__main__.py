"""Checks each kernel against its reference on lanework and on the peers, then times them."""

import argparse
import datetime
import os
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bench import checker, cliffs, machine, objects, report
from bench.case import EMPTY, ROOT, Case
from bench.figures import Figures
from bench.job import BenchError, Runner, scratch_folder
from bench.measure import Benchmark, Method
from bench.on_dawn import Dawn
from bench.on_lanework import Lanework
from bench.suite import KERNELS
from bench.suite.seeds import HLSL_MATMUL
from bench.suite.tile_seeds import TILE_SEEDS
from bench.targets import against_intel, measured_targets


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="run only the kernels whose names hold one of these")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--no-peer", action="store_true", help="check and time lanework alone")
    peers.add_argument(
        "--peer",
        action="append",
        choices=["wgpu", "dawn", "intel"],
        help="by default wgpu, and on cuda Dawn as well",
    )
    add("--rounds", type=positive, metavar="N", help="by default 5, 3 with --no-peer NAME, or 1 on cuda")
    add("--small", action="store_true", help="only check, at the tests' small sizes")
    add("--checker", action="store_true", help="measure `lanework check` instead")
    add("--objects", action="store_true", help="measure ahead-of-time objects beside the JIT instead")
    add("--cliffs", action="store_true", help="time pairs of an easy and a hard kernel instead")
    add("--json", type=Path, metavar="FILE", help="write all the figures here too")
    add(
        "--lanework",
        type=Path,
        default=ROOT / "build/lanework",
        metavar="PROGRAM",
        help="use this one; build nothing",
    )
    arguments = parser.parse_intermixed_args()
    if "intel" in (arguments.peer or []) and (len(arguments.peer) > 1 or arguments.device != "cpu"):
        parser.error("the peer intel runs alone, and on cpu")
    if arguments.objects and arguments.device != "cpu":
        parser.error("objects run on cpu")
    if arguments.json and (arguments.json.is_dir() or not os.access(arguments.json.parent, os.W_OK)):
        parser.error(f"cannot write {arguments.json}")
    return arguments


def choose_cases(size: str, names: list[str], with_all_seeds: bool) -> list[Case]:
    kernels = KERNELS + [HLSL_MATMUL] * (with_all_seeds or HLSL_MATMUL.cpu.name in names)
    kernels += TILE_SEEDS * with_all_seeds
    cases: list[Case] = [getattr(kernel, size) for kernel in kernels] + [EMPTY] * (size == "cpu")
    for name in names:
        if not any(name in case.name for case in cases):
            raise BenchError(
                f"no kernel's name holds '{name}'; they are: {', '.join(case.name for case in cases)}"
            )
    cases = [case for case in cases if any(name in case.name for name in names or [""])]
    for case in cases:
        if not case.shader.exists():
            print(f"skipped: {case.shader} is absent")
    if not (cases := [case for case in cases if case.shader.exists()]):
        raise BenchError("there is no kernel to run")
    return cases


def choose_method(arguments: argparse.Namespace) -> Method:
    if arguments.small:
        return Method(rounds=0, batch=machine.THREADS)
    if arguments.device == "cuda":  # A GPU's speed is steady.
        return Method(arguments.rounds or 1, batch=min(machine.THREADS, 9), runs=100)
    is_tuning = arguments.no_peer and arguments.names
    cpu_targets = not is_tuning and arguments.peer != ["intel"]
    return Method(arguments.rounds or (3 if is_tuning else 5), batch=1, cpu_targets=cpu_targets)


def start_peers(arguments: argparse.Namespace) -> list[Runner]:
    names = arguments.peer or (["wgpu", "dawn"] if arguments.device == "cuda" else ["wgpu"])
    peers: list[Runner] = []
    if arguments.no_peer or arguments.objects:
        return peers
    if "wgpu" in names:
        from bench.on_wgpu import Wgpu  # Imported late, so that --no-peer does not need wgpu.

        peers.append(Wgpu(arguments.device))
    if "dawn" in names:
        peers.append(Dawn(arguments.device))
    if "intel" in names:
        from bench.on_opencl import OpenCl

        peers.append(OpenCl())
    return peers


def find_probe(arguments: argparse.Namespace) -> machine.Probe | None:
    if arguments.device != "cpu" or arguments.small:
        return None
    program = arguments.lanework.resolve().with_name("bench_probe")
    if not program.is_file():
        print(f"no rooflines: {program} is absent; build the target bench_probe")
        return None
    return machine.Probe(program)


def describe_run(arguments: argparse.Namespace, benchmark: Benchmark) -> dict[str, Any]:
    runners: list[Runner] = [benchmark.lanework, *benchmark.peers]
    clock = "device" if arguments.device == "cuda" else "host"
    return {
        "date": datetime.date.today().isoformat(),
        "device": arguments.device,
        "machine": machine.describe(),
        "versions": {runner.name: runner.description for runner in runners} | {"numpy": np.__version__},
        "method": asdict(benchmark.method) | {"clock": clock, "max_isa": os.environ.get("LANEWORK_MAX_ISA")},
    }


def measure_and_print(benchmark: Benchmark, cases: list[Case]) -> list[Figures]:
    peers = [peer.name for peer in benchmark.peers]
    table = report.KernelTable(
        [case.name for case in cases], peers, with_rooflines=benchmark.probe is not None
    )
    rows = []
    for figures in benchmark.measure(cases):
        table.add(figures)
        rows.append(figures)
    return rows


def run(arguments: argparse.Namespace, folder: Path) -> int:
    cases = choose_cases("small" if arguments.small else arguments.device, arguments.names, arguments.objects)
    if "intel" in (arguments.peer or []):
        cases = [case for case in cases if case.opencl_port.exists()]
    if not arguments.lanework.is_file():
        raise BenchError(f"{arguments.lanework} is absent")
    lanework = Lanework(arguments.lanework.resolve(), arguments.device)
    benchmark = Benchmark(
        lanework, start_peers(arguments), find_probe(arguments), choose_method(arguments), folder
    )
    heading = describe_run(arguments, benchmark)
    for name, description in heading["versions"].items():
        print(f"{name}: {description}")

    if arguments.checker:
        return checker.measure(benchmark, [case for case in cases if case.name != EMPTY.name])
    if arguments.objects:
        return objects.measure(benchmark, cases)
    if arguments.cliffs:
        return cliffs.measure(benchmark)
    rows = measure_and_print(benchmark, cases)
    kernels = [row for row in rows if row.name != EMPTY.name]
    empty = next((row for row in rows if row.name == EMPTY.name), None)
    rates = report.machine_rates(kernels)
    heading["machine"] |= rates
    report.print_rates(rates)
    is_beside_intel = arguments.peer == ["intel"]
    targets = (
        against_intel(kernels) if is_beside_intel else measured_targets(arguments.device, kernels, empty)
    )
    report.print_targets(targets)
    if arguments.json:
        report.write_json(arguments.json, heading, kernels, empty, targets)

    failures = [f"FAILED {row.name} on {failure}" for row in rows for failure in row.failures]
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the scratch folder is removed.
    try:
        with scratch_folder() as folder:
            return run(arguments, Path(folder))
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())

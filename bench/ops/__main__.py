"""Checks and times lanework.ops beside its peers, and prints each target beside its measurement."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from bench import machine as processor
from bench.ops import supervisor
from bench.ops.records import Result, Settings

TIMES = "| {:<30} | {:<17} | {:>10} | {:>8} | {:>7} |"
TARGETS = "| {:<30} | {:<47} | {:>8} | {:>8} | {:<12} |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/ops/run", description=__doc__)
    add = parser.add_argument
    add("--device", choices=("cpu", "cuda"), default="cpu")
    add("--only", default="", metavar="PATTERN", help="a regular expression for the cases' names")
    add("--compile", nargs="?", const="", metavar="PATTERN", help="times torch.compile too, on these cases")
    add("--rounds", type=int, default=5, help="how many turns each timing gets")
    add("--json", type=Path, metavar="FILE", help="writes the machine, and every round's time")
    return parser.parse_args()


def print_heading(row: str, *headings: str) -> None:
    heading = row.format(*headings)
    print("", heading, "|".join("-" * len(cell) for cell in heading.split("|")), sep="\n")


def print_times(result: Result) -> None:
    for name, timing in result.timings.items():
        us, best = (f"{us:.1f}" if us else "" for us in (timing.us, min(timing.rounds_us, default=None)))
        error = "" if timing.error is None else f"{timing.error:.1e}"
        print(TIMES.format(result.name, name, "FAILED" if timing.failure else us, best, error), flush=True)
        if timing.failure:
            print(f"{result.name}, {name}: {timing.failure}", file=sys.stderr)
    if result.failure:
        print(f"{result.name}: {result.failure}", file=sys.stderr)


def print_targets(results: list[Result]) -> None:
    print_heading(TARGETS, "case", "speed of", "measured", "target", "verdict")
    for result in results:
        for target in result.targets:
            speed = result.speed(target)
            verdict = "not measured" if speed is None else "met" if speed >= target.at_least else "MISSED"
            what = f"{target.ours} against {' or '.join(target.peers)}"
            measured = "" if speed is None else f"{speed:.2f}x"
            print(TARGETS.format(result.name, what, measured, f"≥ {target.at_least:g}x", verdict))


def main() -> int:
    arguments = parse_arguments()
    settings = Settings(arguments.device, arguments.only, arguments.compile, arguments.rounds)
    machine = {name: str(value) for name, value in processor.describe().items()}
    results: list[Result] = []
    for result in supervisor.results(settings, machine):
        if not results:
            print(", ".join(f"{name}: {value}" for name, value in machine.items()))
            print_heading(TIMES, "case", "by", "median µs", "best µs", "error")
        results.append(result)
        print_times(result)
        if arguments.json:  # After each case, so that a run that is cut short leaves its figures.
            record = {"machine": machine, "settings": asdict(settings), "cases": list(map(asdict, results))}
            arguments.json.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    if not results:
        sys.exit(f"no case's name matches {settings.only!r}")
    print_targets(results)
    return int(any(result.has_failed for result in results))


if __name__ == "__main__":
    sys.exit(main())

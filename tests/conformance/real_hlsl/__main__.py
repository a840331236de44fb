"""Compiles the HLSL that shared/conformance/real_hlsl.tsv lists, and runs whole programs against NumPy.

FOLDER holds each repository as OWNER/NAME, at the list's commit. The scans also need b0nes164/GPUPrefixSums,
at 98d93a4e9ed2. A program whose files are absent is skipped. On cuda, PyTorch holds the arrays.
"""

import argparse
import csv
import os
import re
import shlex
import sys
import time
from collections import defaultdict
from pathlib import Path

import buffers  # noqa: F401
import images  # noqa: F401
from harness import PROGRAMS, SIZES, MismatchError, Run

import lanework

SHARED = Path(os.environ.get("LANEWORK_SHARED", Path(__file__).resolve().parents[4] / "shared"))
REQUIRED_SHARE = 0.9
SLOW_SECONDS = 3


def compile_row(folder, row):
    root = folder / row["repository"]
    words = shlex.split(row["flags"])
    flags = list(zip(words[::2], words[1::2], strict=True))
    macros = [value.partition("=") for flag, value in flags if flag == "-D"]
    return lanework.compile(
        root / row["path"],
        row["entry"],
        defines={name: value or None for name, _, value in macros},
        include_folder=[root / value for flag, value in flags if flag == "-I"],
    )


def compile_list(folder):
    """Prints how many rows reach each target, and why the others do not. Returns whether enough do."""
    with (SHARED / "conformance/real_hlsl.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    counts = dict.fromkeys(("cpu", "wgsl", "hlsl"), 0)
    causes = defaultdict(list)
    for row in rows:
        name, kernel = f"{Path(row['path']).name}:{row['entry']}", None
        for target in counts:
            start = time.perf_counter()
            try:
                if target == "cpu":
                    kernel = compile_row(folder, row)
                    if any(binding.texture for binding in kernel.bindings.values()):
                        kernel.export("asm")  # Otherwise its code is made only by the first call.
                elif kernel:
                    kernel.export(target)
                counts[target] += kernel is not None
            except lanework.Error as error:
                causes[target, re.sub(r"^.*?error: ", "", str(error).splitlines()[0])].append(name)
            if (seconds := time.perf_counter() - start) > SLOW_SECONDS:
                print(f"slow: {name} took {seconds:.1f} s for {target}")
    for target, count in counts.items():
        print(f"{target}: {count} of {len(rows)}")
        for (stage, cause), names in causes.items():
            if stage == target:
                print(f"  {len(names):3} {cause} ({', '.join(names[:3])}{', ...' * (len(names) > 3)})")
    return counts["cpu"] >= REQUIRED_SHARE * len(rows)


def run_program(program, options):
    """Runs it at each subgroup size, on one thread and then on all, and prints a line. Returns success."""
    if not (options.folder / program.folder).is_dir():
        print(f"skip {program.name}: {program.folder} is absent")
        return True
    is_once = options.device == "cuda" or options.size == "large" or options.check
    subgroup_sizes = (32,) if is_once else program.subgroup_sizes
    worst, failures = 0.0, []
    for subgroup_size in subgroup_sizes:
        for threads in (1, None) if options.device == "cpu" and not options.check else (None,):
            run = Run(program, options, subgroup_size, threads)
            try:
                worst = max(worst, run.measure_error())
            except (lanework.Error, MismatchError) as error:
                failures.append(f"subgroups of {subgroup_size}, {threads or 'all'} threads: {error}")
    if failures:
        print(f"FAIL {program.name}")
    else:
        error = f"error {worst:<7.2g} of {program.tolerance:<7.3g}"
        times = f"{run.kernel_seconds * 1e3:8.1f} ms, NumPy {run.reference_seconds * 1e3:6.1f} ms"
        print(f"ok   {program.name:34} {error} {times}; subgroups of", *subgroup_sizes)
    for text in (*failures, *run.findings.values()):
        print(text)
    return not failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda", "interp"))
    parser.add_argument("--size", choices=SIZES, help="small on interp or with --check, else medium")
    parser.add_argument("--only", default="", metavar="REGEX", help="of programs' names, or 'list'")
    parser.add_argument("--check", action="store_true", help="run in the checker, and print its findings")
    options = parser.parse_args()
    options.size = options.size or ("small" if options.device == "interp" or options.check else "medium")
    sys.stdout.reconfigure(line_buffering=True)
    results = [compile_list(options.folder)] if re.search(options.only, "list") else []
    results += [run_program(each, options) for each in PROGRAMS if re.search(options.only, each.name)]
    if not results:
        parser.error(f"no program's name matches '{options.only}'")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

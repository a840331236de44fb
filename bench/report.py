"""Prints the figures as Markdown tables, and writes them as JSON."""

import json
import math
import statistics
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from bench.figures import Figures, known, quotient
from bench.targets import Target


class Table:
    """Printed a row at a time. The first column is a name, and the rest are figures."""

    def __init__(self, headings: list[str], name_width: int) -> None:
        self._widths = [
            max(name_width, len(headings[0])),
            *(max(len(heading), 8) for heading in headings[1:]),
        ]
        print()
        self.add(headings)
        self.add(["-" * self._widths[0], *("-" * (width - 1) + ":" for width in self._widths[1:])])

    def add(self, cells: list[str]) -> None:
        figures = map(str.rjust, cells[1:], self._widths[1:])
        print("|", " | ".join([cells[0].ljust(self._widths[0]), *figures]), "|", flush=True)


class KernelTable:
    def __init__(self, names: list[str], peers: list[str], with_rooflines: bool) -> None:
        def compile_ms(figures: Figures, runner: str) -> float | None:
            return figures.compile_ms.get(runner)

        columns: dict[str, tuple[str, Callable[[Figures], float | None]]] = {"ms": ("{:.4g}", Figures.ms)}
        columns |= {f"{peer} ms": ("{:.4g}", partial(Figures.ms, timed=peer)) for peer in peers}
        if peers:
            columns["ratio"] = ("{:.2f}x", lambda figures: figures.ratio)
        if with_rooflines:
            columns["roofline ms"] = ("{:.3g}", lambda figures: figures.roofline_ms)
            columns["of roofline"] = ("{:.0%}", lambda figures: figures.of_roofline)
        columns["error"] = ("{:.1e}", lambda figures: figures.errors.get("lanework"))
        columns["compile ms"] = ("{:.0f}", partial(compile_ms, runner="lanework"))
        columns |= {f"{peer} compile ms": ("{:.0f}", partial(compile_ms, runner=peer)) for peer in peers}
        columns["extra MiB"] = ("{:.0f}", lambda figures: quotient(figures.extra_bytes, 2**20))
        self._columns = list(columns.values())
        self._table = Table(["kernel", *columns], max(map(len, names)))

    def add(self, figures: Figures) -> None:
        values = [(form, value_of(figures)) for form, value_of in self._columns]
        self._table.add(
            [figures.name, *("" if value is None else form.format(value) for form, value in values)]
        )


def print_targets(targets: list[Target]) -> None:
    if targets:
        table = Table(
            ["target", "measured", "   wanted", "verdict"], max(len(target.what) for target in targets)
        )
        for target in targets:
            table.add(target.cells())


def machine_rates(kernels: list[Figures]) -> dict[str, float]:
    """Returns the probe's median rates. Copies small enough to fit in a cache are left out."""
    large = [kernel for kernel in kernels if kernel.least_bytes > 2**26]
    rates = {
        "copy_gb_per_s": known(quotient(kernel.least_bytes / 1e6, kernel.ms("copy")) for kernel in large),
        "fma_gflop_per_s": known(quotient(kernel.least_flops / 1e6, kernel.ms("fma")) for kernel in kernels),
    }
    return {name: statistics.median(values) for name, values in rates.items() if values}


def print_rates(rates: dict[str, float]) -> None:
    forms = {
        "copy_gb_per_s": "a copy moves {:.1f} GB/s",
        "fma_gflop_per_s": "multiply-adds run at {:.0f} GFLOP/s",
    }
    if rates:
        print(
            "\nOn this machine", " and ".join(forms[name].format(rate) for name, rate in rates.items()) + "."
        )


def as_json(figures: Figures) -> dict[str, Any]:
    derived = ("peer_ms", "ratio", "roofline_ms", "of_roofline", "at_roofline")
    return (
        {"name": figures.name, "ms": figures.ms()}
        | {name: getattr(figures, name) for name in derived}
        | asdict(figures)
    )


def rounded(value: Any) -> Any:
    """Rounds floats to five significant digits. JSON has no NaN or infinity, so those become null."""
    if isinstance(value, float):
        return float(f"{value:.5g}") if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    return [rounded(item) for item in value] if isinstance(value, list) else value


def write_json(
    path: Path, heading: dict[str, Any], kernels: list[Figures], empty: Figures | None, targets: list[Target]
) -> None:
    document = heading | {
        "targets": [asdict(target) | {"met": target.met} for target in targets],
        "kernels": [as_json(kernel) for kernel in kernels],
        "empty_dispatch": empty and as_json(empty),
    }
    path.write_text(json.dumps(rounded(document), indent=1) + "\n", encoding="utf-8")

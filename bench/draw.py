"""Draws each kernel's ratio to the peer as a bar, with a panel for each file of figures."""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from bench.figures import AT_ROOFLINE

# The chart has its own background, since no one colour of text reads well on both light and dark pages.
PAPER, INK, FAINT = "#f6f8fa", "black", "#d0d7de"
BAR, BAR_AT_ROOFLINE = "#0969da", "#bf8700"
TICKS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
TIMES = "\N{MULTIPLICATION SIGN}"


@dataclass(frozen=True)
class Panel:
    title: str
    ratios: dict[str, float]
    at_roofline: set[str]


def read_panel(path: Path) -> Panel:
    document = json.loads(path.read_bytes())
    kernels = [kernel for kernel in document["kernels"] if kernel["ratio"]]
    if not kernels:
        raise ValueError("no kernel in it was timed beside a peer")
    names = {"lavapipe": "lavapipe", "wgpu": "wgpu", "dawn": "Dawn"}
    peers = [name for key, name in names.items() if key in document["versions"]]
    against = ("the faster of " if len(peers) > 1 else "") + " and ".join(peers)
    machine = document["machine"]
    where = f"{machine['threads']} {machine['vectors']} cores"
    if max_isa := document["method"].get("max_isa"):
        where += f", held to {max_isa.upper()}"
    if document["device"] == "cuda":
        where = document["versions"]["lanework"].split(" on ", 1)[1].split(",")[0]
    ratios = {kernel["name"]: kernel["ratio"] for kernel in kernels}
    mean = document["targets"][0]
    title = f"{where}\n{mean['measured']:.3g}{TIMES} {against}\n({mean['what']})"
    return Panel(title, ratios, {kernel["name"] for kernel in kernels if kernel["at_roofline"]})


def draw_panel(axes: Axes, panel: Panel, names: list[str]) -> None:
    """Bars start at 1, the peer's speed, on a logarithmic scale."""
    for row, name in enumerate(names):
        if ratio := panel.ratios.get(name):
            axes.barh(
                row,
                ratio - 1,
                left=1,
                height=0.7,
                color=BAR_AT_ROOFLINE if name in panel.at_roofline else BAR,
            )
            label = f"{ratio:.{2 if ratio < 2 else 1 if ratio < 100 else 0}f}{TIMES}"
            box = {"facecolor": PAPER, "edgecolor": "none", "pad": 0.5}
            axes.annotate(
                label, (max(ratio, 1), row), (4, 0), textcoords="offset points", va="center", bbox=box
            )
    low, high = min(1, *panel.ratios.values()), max(2, *panel.ratios.values())
    high *= (high / low) ** 0.14  # Room for a label.
    ticks = [tick for tick in TICKS if low <= tick <= high]
    axes.set_xscale("log")
    axes.set_xlim(low, high)
    axes.set_xticks(ticks, [f"{tick:g}{TIMES}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.axvline(1, color=INK, linewidth=0.8, clip_on=False)
    axes.grid(axis="x", color=FAINT, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.set_frame_on(False)
    axes.tick_params(length=0)
    axes.set_title(panel.title, loc="left", fontsize=10, fontweight="bold")
    if panel.at_roofline:
        label = f"at {AT_ROOFLINE:.0%} or more of the speed\nof a copy, or of bare multiply-adds"
        axes.legend(handles=[Patch(color=BAR_AT_ROOFLINE, label=label)], loc="lower right", facecolor=PAPER)


def draw(panels: list[Panel], path: Path) -> None:
    matplotlib.rc("font", size=9)
    matplotlib.rc("svg", hashsalt="lanework")  # So that the same figures give the same file.
    in_order = (sorted(panel.ratios, key=panel.ratios.__getitem__, reverse=True) for panel in panels)
    names = list(dict.fromkeys(name for names in in_order for name in names))
    figure = Figure((2 + 4.5 * len(panels), 1 + 0.21 * len(names)), facecolor=PAPER, layout="constrained")
    figure.set_layout_engine("constrained", w_pad=0.15, h_pad=0.15)
    for axes, panel in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True
    ):
        draw_panel(axes, panel, names)
    figure.savefig(path, dpi=120, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/chart", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="JSON", help="from bench/run --json")
    parser.add_argument(
        "-o", dest="chart", type=Path, required=True, metavar="FILE", help="an .svg or a .png"
    )
    arguments = parser.parse_args()
    if arguments.chart.suffix not in (".svg", ".png"):
        parser.error(f"{arguments.chart} must end in .svg or .png")
    panels = []
    for path in arguments.files:
        try:
            panels.append(read_panel(path))
        except (OSError, ValueError) as error:
            parser.error(f"cannot draw {path}: {error}")
        except (KeyError, TypeError):
            parser.error(f"cannot draw {path}: bench/run --json did not write it")
    try:
        draw(panels, arguments.chart)
    except OSError as error:
        parser.error(f"cannot write {arguments.chart}: {error.strerror}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

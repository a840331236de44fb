"""The project's targets for speed, each beside its measurement."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.figures import AT_ROOFLINE, Figures, mean_ratio, quotient
from bench.suite import textures
from bench.suite.seeds import HLSL_MATMUL

UNITS = {"ratio": "{:.2f}x", "part": "{:.0%}", "ms": "{:.1f} ms", "us": "{:.1f} µs"}


@dataclass(frozen=True)
class Target:
    what: str
    measured: float | None
    bound: float
    unit: str
    at_most: bool = False
    at_roofline: bool = False

    @property
    def met(self) -> bool:
        if self.measured is None:
            return False
        return self.at_roofline or (
            self.measured < self.bound if self.at_most else self.measured >= self.bound
        )

    def cells(self) -> list[str]:
        show = UNITS[self.unit].format
        verdict = "at its roofline" if self.at_roofline else "met" if self.met else "MISSED"
        return [self.what, show(self.measured), f"{'<' if self.at_most else '≥'} {show(self.bound)}", verdict]


def against_peers(kernels: list[Figures], mean: float, worst: float) -> Iterator[Target]:
    compared = [kernel for kernel in kernels if kernel.ratio is not None]
    rest = [kernel for kernel in compared if not kernel.at_roofline]
    yield Target(f"geometric mean of {len(compared)} kernels", mean_ratio(compared), mean, "ratio")
    if len(rest) < len(compared):
        what = f"geometric mean of the {len(rest)} under {AT_ROOFLINE:.0%} of their roofline"
        yield Target(what, mean_ratio(rest), mean, "ratio")
    if compared:
        slowest = min(rest or compared, key=lambda kernel: kernel.ratio or 0)
        yield Target(
            f"worst ratio: {slowest.name}", slowest.ratio, worst, "ratio", at_roofline=slowest.at_roofline
        )


def against_intel(kernels: list[Figures]) -> list[Target]:
    return [target for target in against_peers(kernels, mean=4.5, worst=1) if target.measured is not None]


def on_cuda(kernels: list[Figures]) -> Iterator[Target]:
    yield from against_peers(kernels, mean=1.3, worst=0.9)
    if timed := [kernel for kernel in kernels if kernel.ms()]:
        shortest = min(timed, key=lambda kernel: kernel.ms() or 0)
        yield Target(f"shortest kernel: {shortest.name}", quotient(shortest.ms(), 1e-3), 100, "us")


def on_cpu(kernels: list[Figures], empty: Figures | None) -> Iterator[Target]:
    yield from against_peers(kernels, mean=10, worst=3)
    for kernel in kernels:
        yield Target(f"{kernel.name} against OpenBLAS", kernel.over("openblas"), 0.4, "part")
        if kernel.name == "swiglu_q4_0":
            yield Target(
                f"{kernel.name} against the peer", kernel.ratio, 6, "ratio", at_roofline=kernel.at_roofline
            )
        if kernel.element_wise:
            yield Target(f"{kernel.name} against a copy", kernel.over("copy"), 0.8, "part")
    for kernel in kernels:
        yield Target(
            f"{kernel.name}, two threads against one", kernel.over("one_thread", "two_threads"), 1.8, "ratio"
        )
    if empty:
        yield Target("an empty dispatch", quotient(empty.ms(), 1e-3), 5, "us", at_most=True)
    for kernel in kernels:
        cold = kernel.over("lanework_cold_compile", "lavapipe_cold_compile")
        yield Target(f"{kernel.name}, cold compile against lavapipe's", cold, 0.5, "part", at_most=True)
        yield Target(f"{kernel.name}, cached compile", kernel.ms("cached_compile"), 20, "ms", at_most=True)


def on_textures(device: str, kernels: list[Figures]) -> Iterator[Target]:
    """A GPU's peers sample in hardware, so these have thresholds of their own."""
    if device == "cpu":
        yield Target(f"geometric mean of {len(kernels)} image kernels", mean_ratio(kernels), 5, "ratio")
    for kernel in kernels:
        yield Target(f"{kernel.name} against the peer", kernel.ratio, 2 if device == "cpu" else 0.7, "ratio")


def measured_targets(device: str, kernels: list[Figures], empty: Figures | None) -> list[Target]:
    exported = [kernel for kernel in kernels if kernel.name == HLSL_MATMUL.cpu.name]
    images = [kernel for kernel in kernels if any(kernel.name == one.cpu.name for one in textures.KERNELS)]
    kernels = [kernel for kernel in kernels if kernel not in exported + images]
    targets = list(on_cuda(kernels) if device == "cuda" else on_cpu(kernels, empty))
    targets += on_textures(device, images)
    if device == "cpu":
        targets += [
            Target(f"{kernel.name} against the peer", kernel.ratio, 3, "ratio") for kernel in exported
        ]
    return [target for target in targets if target.measured is not None]

"""A kernel's measurements, and the figures derived from them."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

PEERS = ("lavapipe", "wgpu", "dawn", "intel")

AT_ROOFLINE = 0.85
"""A kernel at this fraction of its roofline passes whatever its ratio: no compiler could do much better."""


@dataclass
class Figures:
    name: str
    size: str = ""
    least_bytes: int = 0
    least_flops: int = 0
    element_wise: bool = False
    rounds_ms: dict[str, list[float]] = field(default_factory=dict)
    """Each round's time, keyed by what was timed. An implementation with a wrong result is not timed."""
    errors: dict[str, float] = field(default_factory=dict)
    compile_ms: dict[str, float] = field(default_factory=dict)
    extra_bytes: int | None = None
    failures: list[str] = field(default_factory=list)

    def ms(self, timed: str = "lanework") -> float | None:
        rounds = self.rounds_ms.get(timed)
        return statistics.median(rounds) if rounds else None

    def over(self, numerator: str, denominator: str = "lanework") -> float | None:
        return quotient(self.ms(numerator), self.ms(denominator))

    @property
    def peer_ms(self) -> float | None:
        """The time of the fastest peer."""
        return min(known(map(self.ms, PEERS)), default=None)

    @property
    def ratio(self) -> float | None:
        return quotient(self.peer_ms, self.ms())

    @property
    def roofline_ms(self) -> float | None:
        """The lower bound on its time: the larger of the memory time and the compute time."""
        return max(known(map(self.ms, ("copy", "fma"))), default=None)

    @property
    def of_roofline(self) -> float | None:
        return quotient(self.roofline_ms, self.ms())

    @property
    def at_roofline(self) -> bool:
        return (self.of_roofline or 0) >= AT_ROOFLINE


def known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def quotient(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or not denominator else numerator / denominator


def mean_ratio(kernels: Iterable[Figures]) -> float | None:
    ratios = known(kernel.ratio for kernel in kernels)
    return statistics.geometric_mean(ratios) if ratios else None

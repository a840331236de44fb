"""What was measured of a kernel, and the arithmetic on it."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

PEERS = ("lavapipe", "wgpu", "dawn")

AT_ROOFLINE = 0.85
"""A kernel this near its roofline has passed, whatever its ratio: no compiler could do much better."""


@dataclass
class Figures:
    name: str
    size: str = ""
    least_bytes: int = 0
    least_flops: int = 0
    element_wise: bool = False
    rounds_ms: dict[str, list[float]] = field(default_factory=dict)
    """Each round's time, by what was timed. A wrong result gets none."""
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
        """The faster peer's."""
        return min(known(map(self.ms, PEERS)), default=None)

    @property
    def ratio(self) -> float | None:
        return quotient(self.peer_ms, self.ms())

    @property
    def roofline_ms(self) -> float | None:
        """The longer of moving its bytes and doing its flops."""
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

"""What passes between the process that measures and the one that reports."""

import statistics
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    device: str
    only: str
    """A regular expression for the names of the cases to run."""
    compiled: str | None
    """Likewise, for those that torch.compile runs too."""
    rounds: int


@dataclass(frozen=True)
class Target:
    """The speed of one of ours, as a multiple of that of the quickest of some peers."""

    ours: str
    peers: tuple[str, ...]
    at_least: float


@dataclass
class Timing:
    rounds_us: list[float] = field(default_factory=list)
    error: float | None = None
    """The largest difference from float64, as a part of the largest output."""
    failure: str | None = None

    @property
    def us(self) -> float | None:
        return statistics.median(self.rounds_us) if self.rounds_us and not self.failure else None


@dataclass
class Result:
    name: str
    targets: tuple[Target, ...]
    timings: dict[str, Timing] = field(default_factory=dict)
    failure: str | None = None

    @property
    def has_failed(self) -> bool:
        return bool(self.failure) or any(timing.failure for timing in self.timings.values())

    def speed(self, target: Target) -> float | None:
        ours, *peers = (self.timings.get(name, Timing()).us for name in (target.ours, *target.peers))
        quickest = min(filter(None, peers), default=None)
        return quickest / ours if quickest and ours else None

"""One operation at one shape, and each way to compute it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bench.ops.records import Target

Call = Callable[[], Any]

ROTATED_BYTES = 300 << 20
"""Several times the last cache of a processor or a GPU."""


@dataclass(frozen=True)
class Contender:
    calls: Callable[[], list[Call]]
    """Makes a call for each copy of the inputs. They are taken in turn."""
    tolerance: float | None = 1e-4
    """None for a limit, such as a copy, which does not compute the result."""


@dataclass(frozen=True)
class Contest:
    expected: Any
    """A tensor of float64."""
    contenders: dict[str, Contender]


@dataclass(frozen=True)
class Case:
    name: str
    contest: Callable[[str, bool], Contest]
    """From the device, and whether torch.compile takes part."""
    targets: tuple[Target, ...] = ()


def copies_past_the_cache(size: int) -> int:
    return max(2, -(-ROTATED_BYTES // size))

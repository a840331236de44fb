from collections.abc import Iterable, Iterator
from typing import Any

from lanework._errors import ArgumentError


class Texture:
    """Arrays as a texture with a format of your choice, or with mip levels. Otherwise an array is enough.

    It keeps the arrays themselves, so a call sees their values at that time. One level is used in place, and
    several are copied together for each call.

    Args:
        levels: An array, or a list with one for each level, each half the size of the one before.
        format: As WebGPU names it, such as "rgba8unorm-srgb". By default the array's dtype decides.
    """

    def __init__(self, levels: Any, format: str | None = None) -> None:
        self._levels = tuple(levels) if isinstance(levels, list | tuple) else (levels,)
        self._format = format
        if not self._levels:
            raise ArgumentError("levels: expected an array or a list of arrays, not an empty list")
        if format is not None and not (isinstance(format, str) and format.isascii() and format):
            raise ArgumentError(f"format: expected a name such as 'rgba8unorm', not {format!r:.60}")

    @property
    def levels(self) -> tuple[Any, ...]:
        return self._levels

    @property
    def format(self) -> str | None:
        return self._format

    def __repr__(self) -> str:
        shapes = ", ".join(str(tuple(getattr(level, "shape", ()))) for level in self._levels)
        return f"<lanework.Texture of {shapes}{f' in {self._format}' if self._format else ''}>"


def arrays_in(values: Iterable[Any], depth: int = 8) -> Iterator[Any]:
    """Yields the values, and what the textures, lists and dicts among them hold."""
    for value in values:
        if isinstance(value, Texture):
            yield from value.levels
        elif isinstance(value, list | tuple | dict) and depth > 0:
            yield from arrays_in(value.values() if isinstance(value, dict) else value, depth - 1)
        else:
            yield value

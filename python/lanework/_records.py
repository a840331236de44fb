"""Plain data: what a source declares, and what the checker, the tracer and `explain` report.

The extension makes these, giving each field by name. Lines and columns count from 1.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np

Id = tuple[int, int, int]
Scalar = Literal[
    "bool", "i32", "u32", "f32", "f16", "i16", "u16", "i8", "u8", "i64", "u64", "bf16", "f64", "e4m3", "e5m2"
]


@dataclass(frozen=True)
class Type:
    """A type with its layout in memory. Sizes and offsets are in bytes."""

    kind: Literal["scalar", "vector", "matrix", "array", "struct", "atomic", "opaque"] = field(repr=False)
    name: str
    """As the source's language spells it."""
    scalar: Scalar | None = field(repr=False)
    size: int
    """A run-time sized array is counted as having one element."""
    align: int
    element: Type | None = field(repr=False)
    """A vector's component, a matrix's column, an array's element."""
    count: int = field(repr=False)
    """The number of elements; 0 for a run-time sized array."""
    stride: int = field(repr=False)
    members: tuple[Member, ...] = field(repr=False)


@dataclass(frozen=True)
class Member:
    name: str
    offset: int
    type: Type


@dataclass(frozen=True)
class TextureType:
    """What a binding asks of its texture."""

    dimension: Literal["1d", "1d-array", "2d", "2d-array", "3d", "cube", "cube-array", "buffer"]
    """HLSL's `Buffer<T>` is a "buffer", which also takes a plain array of T."""
    scalar: Literal["f32", "i32", "u32"]
    """What the shader reads a channel as."""
    is_depth: bool
    format: str
    """The one that its type suggests."""
    requires_format: bool
    """Whether it takes no other."""


@dataclass(frozen=True)
class Binding:
    """A resource variable."""

    name: str
    group: int
    binding: int
    space: Literal["uniform", "storage", "handle"]
    writable: bool
    type: Type
    texture: TextureType | None = field(default=None, repr=False)
    is_comparison: bool = field(default=False, repr=False)
    """For a sampler."""

    @property
    def is_sampler(self) -> bool:
        return self.space == "handle" and self.texture is None

    def dtype(self, length: int | None = None) -> np.dtype[Any]:
        """The NumPy dtype of one element, or of the whole value if it is no array.

        A struct that ends in a run-time sized array needs that array's length.
        """
        from lanework._layout import dtype_for

        return dtype_for(self, length)


@dataclass(frozen=True)
class Override:
    """A constant that `compile` may set."""

    name: str
    id: int | None
    type: Scalar
    has_default: bool


@dataclass(frozen=True)
class EntryPoint:
    name: str
    stage: Literal["compute", "vertex", "fragment"]
    workgroup_size: Id
    """0 where an override decides."""
    bindings: tuple[str, ...]
    """The names of the bindings that it uses."""
    overrides: tuple[str, ...]


@dataclass(frozen=True)
class Frame:
    function: str
    file: str
    line: int


@dataclass(frozen=True)
class Event:
    """What one invocation did."""

    action: str
    file: str
    line: int
    column: int
    element: str
    invocation: Id
    """The global id."""
    local_invocation: Id
    workgroup: Id
    path: tuple[Frame, ...]
    """The call stack, from the innermost function to the entry point."""


@dataclass(frozen=True, repr=False)
class Finding:
    """One problem, merged with its repeats on the same lines. `str` formats it with its source lines."""

    kind: Literal[
        "race",
        "out-of-bounds",
        "divergent-barrier",
        "nan",
        "unwritten",
        "uninitialized",
        "false-assumption",
        "assertion",
        "order-dependent",
    ]
    severity: Literal["error", "warning"]
    file: str
    """The source's name, unless HLSL's `#include` or `#line` gives another."""
    line: int
    column: int
    message: str
    hint: str
    text: str
    variable: str
    element: str
    count: int
    invocations: tuple[Id, ...]
    """The first few invocations in which it occurred."""
    events: tuple[Event, ...]
    """The event at `line`, followed for a race by the conflicting access."""
    same_value: bool
    """For a race: both writes stored the same value in every occurrence."""
    index: int | None
    length: int | None
    is_count_partial: bool = False
    """Whether the check stopped counting, so that there may be more."""

    def __repr__(self) -> str:
        return f"<lanework.Finding {self.kind} at line {self.line}: {self.message}>"

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class TraceValue:
    """A value that a line read or produced."""

    kind: Literal["value", "write", "read", "condition", "call", "return"]
    name: str
    text: str
    scalars: tuple[float, ...] = field(repr=False)


class _Packed:
    """A line whose fields stay in the extension's packed trace until they are asked for."""

    __slots__ = ("_index", "_trace")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name not in TraceLine.__slots__:
                raise AttributeError(f"'TraceLine' object has no attribute '{name}'")
            return self._trace.field(self._index, name)


@dataclass(frozen=True, slots=True)
class TraceLine(_Packed):
    """One execution of a line. `str` gives its source and values."""

    file: str
    line: int
    function: str
    depth: int
    values: tuple[TraceValue, ...]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def line_of(trace: object, index: int) -> TraceLine:
    line = object.__new__(TraceLine)
    object.__setattr__(line, "_trace", trace)
    object.__setattr__(line, "_index", index)
    return line


@dataclass(frozen=True)
class Remark:
    """How a group of similar operations on one source line was compiled."""

    file: str
    line: int
    column: int
    source: str
    """The line's text, cut short."""
    count: int
    topic: str
    verdict: str
    variable: str
    bounds_check: str
    reason: str
    reason_file: str
    reason_line: int

    def __str__(self) -> str:
        access = f" of {self.variable}, bounds check {self.bounds_check}" if self.variable else ""
        reason = self.reason and f": {self.reason}"
        return f"{self.file}:{self.line}: {self.verdict} {self.topic}{access}{reason}"


@dataclass(frozen=True)
class Explanation:
    """How a kernel compiles for the cpu device."""

    lanes: int
    register_lanes: int
    notes: tuple[str, ...]
    remarks: tuple[Remark, ...]

    def __str__(self) -> str:
        return "\n".join([*self.notes, "", *map(str, self.remarks)])

from typing import Any, Literal, final

import numpy as np

version: str

_Id = tuple[int, int, int]
_Scalar = Literal["bool", "i32", "u32", "f32", "f16"]

@final
class Type:
    """A type with its layout in memory. Sizes and offsets are in bytes."""

    kind: Literal["scalar", "vector", "matrix", "array", "struct", "atomic", "opaque"]
    name: str
    """As WGSL spells it."""
    scalar: _Scalar | None
    size: int
    """A run-time sized array counts one element."""
    align: int
    element: Type | None
    """A vector's component, a matrix's column, an array's element."""
    count: int
    """How many of those; 0 in a run-time sized array."""
    stride: int
    members: list[Member]

@final
class Member:
    name: str
    offset: int
    type: Type

@final
class Binding:
    """A resource variable."""

    name: str
    group: int
    binding: int
    space: Literal["uniform", "storage", "handle"]
    writable: bool
    type: Type
    def dtype(self, length: int | None = None) -> np.dtype[Any]:
        """The NumPy dtype of one element, or of the whole value if it is no array.

        A struct that ends in a run-time sized array needs that array's length.
        """

@final
class Override:
    name: str
    id: int | None
    type: _Scalar
    has_default: bool

@final
class EntryPoint:
    name: str
    stage: Literal["compute", "vertex", "fragment"]
    workgroup_size: _Id
    """0 where an override decides."""
    _bindings: list[int]
    _overrides: list[int]

@final
class Frame:
    function: str
    line: int

@final
class Event:
    """What one invocation did."""

    action: str
    line: int
    column: int
    element: str
    invocation: _Id
    """The global id."""
    local_invocation: _Id
    workgroup: _Id
    path: list[Frame]
    """From the event's own function out to the entry point."""

@final
class Finding:
    """One fault, with its repeats. `str` gives it whole, with its source lines."""

    kind: Literal["race", "out-of-bounds", "divergent-barrier", "nan", "unwritten", "uninitialized"]
    severity: Literal["error", "warning"]
    line: int
    column: int
    message: str
    hint: str
    variable: str
    element: str
    count: int
    invocations: list[_Id]
    """The first few in which it occurred."""
    events: list[Event]
    """The one at `line`, and for a race the other."""
    same_value: bool
    index: int | None
    length: int | None

@final
class TraceValue:
    kind: Literal["value", "write", "read", "condition", "call", "return"]
    name: str
    text: str
    scalars: list[float]

@final
class TraceLine:
    """One execution of a line. `str` gives its source and values."""

    line: int
    function: str
    depth: int
    values: list[TraceValue]

@final
class Remark:
    """What became of the like operations on one line."""

    line: int
    column: int
    count: int
    topic: str
    verdict: str
    variable: str
    bounds_check: str
    reason: str
    reason_line: int

@final
class Explanation:
    """How a kernel compiles for the cpu device."""

    lanes: int
    register_lanes: int
    notes: list[str]
    remarks: list[Remark]

@final
class KernelOptions:
    def __init__(
        self,
        entry: str,
        overrides: dict[str, float],
        strict: bool,
        subgroup_size: int,
        lanes: int,
        cache: bool,
    ) -> None: ...

@final
class Module:
    @staticmethod
    def from_wgsl(text: bytes, name: str, /) -> Module: ...
    @staticmethod
    def load(path: bytes, /) -> Module: ...
    text: str
    entry_points: list[EntryPoint]
    bindings: list[Binding]
    overrides: list[Override]
    warnings: list[str]
    def emit(self, to: str, options: KernelOptions, /) -> str: ...
    def explain(self, options: KernelOptions, /) -> Explanation: ...

@final
class Device:
    def __init__(self, name: str, /) -> None: ...
    @staticmethod
    def names() -> list[str]: ...
    def description(self) -> str: ...

@final
class Callable:
    def __init__(self, device: Device, module: Module, options: KernelOptions, /) -> None: ...
    entry_point: EntryPoint
    workgroup_size: list[int]
    def dispatch(self, workgroups: object, keywords: dict[str, Any], queue: object) -> None: ...
    def check(
        self, workgroups: object, keywords: dict[str, Any], queue: object
    ) -> tuple[list[Finding], int, bool]: ...
    def trace(
        self, workgroups: object, invocation: object, keywords: dict[str, Any], queue: object
    ) -> list[TraceLine]: ...

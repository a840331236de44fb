"""Runs WGSL and HLSL kernels at native speed on NumPy, PyTorch and CuPy arrays, and checks them for races.

kernel = lanework.compile("scale.wgsl")
kernel(workgroups=16, x=x, y=y, params={"factor": 2.0})
assert kernel.check(workgroups=16, x=x, y=y, params={"factor": 2.0}) == []
"""

from lanework import ops
from lanework._core import CheckLog
from lanework._core import version as __version__
from lanework._errors import (
    ArgumentError,
    CancelledError,
    CompileError,
    Error,
    KernelAssertionError,
    UnavailableError,
)
from lanework._kernel import Findings, Kernel, Reflection, Trace, compile, devices, reflect
from lanework._records import (
    Binding,
    EntryPoint,
    Event,
    Explanation,
    Finding,
    Frame,
    Member,
    Override,
    Remark,
    TextureType,
    TraceLine,
    TraceValue,
    Type,
)
from lanework._texture import Texture

__all__ = [
    "ArgumentError",
    "Binding",
    "CancelledError",
    "CheckLog",
    "CompileError",
    "EntryPoint",
    "Error",
    "Event",
    "Explanation",
    "Finding",
    "Findings",
    "Frame",
    "Kernel",
    "KernelAssertionError",
    "Member",
    "Override",
    "Reflection",
    "Remark",
    "Texture",
    "TextureType",
    "Trace",
    "TraceLine",
    "TraceValue",
    "Type",
    "UnavailableError",
    "__version__",
    "compile",
    "devices",
    "ops",
    "reflect",
]

# Tracebacks and pickles then use the public names.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__

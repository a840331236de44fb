"""Finds NVRTC among the installed packages, and the CUDA stream on which to queue a call."""

import ctypes
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lanework._arrays import is_on_gpu, library_of


def nvrtc_libraries() -> list[Path]:
    """Returns the NVRTC libraries in NVIDIA's wheels, which are not on the loader's search path."""
    return [
        path for folder in sys.path for path in Path(folder).glob("nvidia/cu*/lib/libnvrtc.so.[0-9][0-9]")
    ]


@cache
def load_nvrtc() -> None:
    """Preloads NVRTC by its path, so that a later `dlopen` finds it by name alone."""
    for library in {library.name: library for library in reversed(nvrtc_libraries())}.values():
        ctypes.CDLL(str(library))


@dataclass(frozen=True)
class Queue:
    stream: int | None
    """None if no array's library has a current stream. The call then waits for its own work."""
    wait: Callable[[], object]
    is_mixed: bool = False
    """Whether some array is of another library, which would not wait for work on this stream."""


def queue_for(values: Iterable[Any]) -> Queue:
    libraries = {library_of(value) for value in values if is_on_gpu(value)}
    torch, cupy = (sys.modules.get(name) for name in ("torch", "cupy"))
    if torch is not None and torch in libraries:
        stream = torch.cuda.current_stream(0)
        return Queue(stream.cuda_stream, stream.synchronize, len(libraries) > 1)
    if cupy is not None and cupy in libraries:
        stream = cupy.cuda.get_current_stream()
        return Queue(stream.ptr, stream.synchronize, len(libraries) > 1)
    return Queue(None, lambda: None)

"""Runs cuTile's Python kernels unchanged, on any CPU or an NVIDIA GPU, and checks them for races.

It needs the package `cuda-tile`, which the extra `lanework[cutile]` brings.
"""

import ctypes
import io
import linecache
import math
import os
import sys
import time
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import cuda.tile as ct
from cuda.tile.tune import _tune

from lanework import _core, _cuda
from lanework._errors import ArgumentError
from lanework._kernel import Axes, Findings, Kernel, Trace, _Recipe
from lanework._tile_arguments import Arguments

__all__ = ["check", "install", "launch", "trace"]

_reported: set[tuple[str, str, int]] = set()


class _Compiled(NamedTuple):
    kernel: Kernel
    names: list[str]
    is_written: list[bool]


def _compile(kernel: Any, arguments: Arguments, device: str, aliasing: Any) -> _Compiled:
    function = kernel._annotated_function.pyfunc
    signature = arguments.signature(aliasing).with_symbol(function.__name__)
    output = io.BytesIO()
    ct.compilation.export_kernel(
        kernel, [signature], output, gpu_code=None, output_format="tileir_bytecode", bytecode_version="13.3"
    )
    bytecode = output.getvalue()
    # cuTile has just read the source of each function that it compiled, so those files are in the cache.
    files = [name for name in list(linecache.cache) if os.fsencode(name) in bytecode]
    sources = {name: "".join(linecache.getlines(name)) for name in files}
    module = _core.Module.from_tile_ir(bytecode, function.__code__.co_filename, sources)
    recipe = _Recipe(function.__name__, device, "", {}, False, 32, True, bytecode=bytecode)
    bindings = module.bindings
    return _Compiled(
        Kernel(module, recipe), [one.name for one in bindings], [one.writable for one in bindings]
    )


def _prepare(kernel: Any, given: Sequence[Any], is_interpreted: bool) -> tuple[Kernel, dict[str, Any]]:
    """The compiled kernel and its bindings.

    On the cpu the order of accesses costs nothing, so one compilation serves however the arrays overlap.
    A GPU and the checker are given the tokens that cuTile would emit for these very arrays.
    """
    arguments = Arguments(kernel, given)
    device = arguments.device()
    aliasing = arguments.aliasing() if is_interpreted or device == "cuda" else None
    known: dict[Hashable, _Compiled] = vars(kernel).setdefault("_lanework_compiled", {})
    key = (arguments.kinds, device, aliasing)
    compiled = known.get(key)
    if compiled is None:
        interpreter = "interp" if is_interpreted and device == "cpu" else device
        compiled = known[key] = _compile(kernel, arguments, interpreter, aliasing)
    for position, name, array in arguments.arrays:
        if not array.is_writable and compiled.is_written[position]:
            raise ArgumentError(f"argument '{name}': the kernel can write it, but the array is read-only")
    return compiled.kernel, dict(zip(compiled.names, arguments.values, strict=True))


def _queue_on(stream: Any) -> _cuda.Queue:
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)) or 0
    if not isinstance(handle, int):
        raise ArgumentError(
            f"stream: expected a CUDA stream, its handle or None, not a {type(stream).__name__}"
        )
    return _cuda.Queue(handle, _wait_for_gpu)


def _wait_for_gpu() -> None:
    ctypes.CDLL("libcuda.so.1").cuCtxSynchronize()


def launch(
    stream: Any,
    grid: Axes,
    kernel: Any,
    args: Sequence[Any],
    /,
    *,
    programmatic_dependent_launch: bool = False,
) -> None:
    """Runs a kernel as `cuda.tile.launch` does, on the device that holds the arrays.

    The arrays may be NumPy's, PyTorch's or CuPy's, and are used in place, strided or not. On a GPU
    the work is queued on `stream`. The cpu ignores the stream, and the call returns when the work is done.

    Raises:
        ArgumentError: An argument is wrong. Nothing was written.
        CompileError: The kernel uses something that lanework does not support.
    """
    compiled, bindings = _prepare(kernel, args, False)
    compiled._callable.dispatch(
        1 if grid == () else grid, bindings, _queue_on(stream) if compiled._is_on_gpu else None
    )


def _interpretable(kernel: Any, args: Sequence[Any]) -> tuple[Kernel, dict[str, Any]]:
    compiled, bindings = _prepare(kernel, args, True)
    if compiled._is_on_gpu:
        _wait_for_gpu()
    return compiled, bindings


def check(
    grid: Axes,
    kernel: Any,
    args: Sequence[Any],
    /,
    *,
    timeout: float | None = None,
    schedules: int = 0,
    baseline: str | os.PathLike[str] | None = None,
    log: _core.CheckLog | None = None,
) -> Findings:
    """Runs a kernel in the interpreter, and returns its races, overruns and false assumptions.

    The options are those of `Kernel.check`.
    """
    compiled, bindings = _interpretable(kernel, args)
    return compiled._check(grid, {"timeout": timeout, **bindings}, schedules, baseline, log)


def trace(
    grid: Axes, kernel: Any, args: Sequence[Any], /, *, block: Axes = 0, line: int | None = None
) -> Trace:
    """Runs a kernel in the interpreter, and returns the lines and values of one block."""
    compiled, bindings = _interpretable(kernel, args)
    return compiled.trace(grid, block, line=line, **bindings)


def _launch_checked(
    watch: tuple[int, bytes | None, _core.CheckLog],
    _stream: Any,
    grid: Axes,
    kernel: Any,
    args: Sequence[Any],
    /,
    **_: bool,
) -> None:
    compiled, bindings = _interpretable(kernel, args)
    for finding in compiled._check(grid, bindings, *watch):
        if (key := (finding.kind, finding.file, finding.line)) not in _reported:
            _reported.add(key)
            print(finding, end="\n\n", file=sys.stderr)


def _measure(stream: Any, grid: Axes, kernel: Any, args: Sequence[Any], /, *_: object) -> float:
    """Launches a kernel for cuTile's autotuner, and returns its shortest time so far, in microseconds."""
    compiled, _bindings = _prepare(kernel, args, False)
    if compiled._is_on_gpu:
        _wait_for_gpu()
    start = time.perf_counter()
    launch(stream, grid, kernel, args)
    if compiled._is_on_gpu:
        _wait_for_gpu()
    times: dict[object, float] = vars(kernel).setdefault("_lanework_times", {})
    times[grid] = min(times.get(grid, math.inf), (time.perf_counter() - start) * 1e6)
    return times[grid]


def _try_out(
    _stream: Any, grid: Axes, kernel: Any, args: Sequence[Any], timeout: float, /, *_: object
) -> None:
    """The autotuner's first launch of a kernel that may never end."""
    compiled, bindings = _prepare(kernel, args, False)
    if compiled._is_on_gpu:
        _wait_for_gpu()
    compiled._callable.dispatch(grid, {**bindings, "timeout": timeout}, None)


def install() -> None:
    """Puts `launch` in the place of `cuda.tile.launch`, also in the modules that have already imported that.
    cuTile's autotuner then times lanework's kernels.

    If LANEWORK_CHECK is 1, every launch but the autotuner's is checked, and each finding is printed once. If
    it is `fail`, an error also makes the process exit with status 1.
    """
    watch = _core.watch()
    _tune._benchmark, _tune.benchmark_with_timeout = _measure, _try_out
    replaced = ct.launch
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if names.get("launch") is replaced and names is not globals():
            names["launch"] = partial(_launch_checked, watch) if watch else launch

"""Slang as a judge of HLSL: it compiles to SPIR-V with Direct3D's layouts, and lavapipe runs that.

slangpy's own API cannot ask for those layouts, so this drives the compiler in that package as slangc does.
"""

import ctypes
import tempfile
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import lavapipe

FLAGS = ("-stage", "compute", "-target", "spirv", "-fvk-use-dx-layout", "-matrix-layout-column-major", "-O0")


class RefusalError(Exception):
    """Slang did not accept a shader. The text is its diagnostics."""


def why_absent() -> str:
    """Empty if shaders can be compiled."""
    return "" if find_spec("slangpy") else "slangpy is absent"


def why_nothing_runs() -> str:
    """Empty if they can also be run."""
    return why_absent() or lavapipe.why_absent()


@cache
def _compiler() -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    package = find_spec("slangpy")
    assert package
    assert package.origin
    library = ctypes.CDLL(str(next(Path(package.origin).parent.glob("libslang-compiler.so*"))))
    for function in library.spCreateSession, library.spCreateCompileRequest, library.spGetCompileRequestCode:
        function.restype = ctypes.c_void_p
    library.spGetDiagnosticOutput.restype = ctypes.c_char_p
    return library, ctypes.c_void_p(library.spCreateSession(None))


def to_spirv(source: str | Path, entry: str = "main", defines: Mapping[str, object] | None = None) -> bytes:
    """Compiles HLSL text, or a file."""
    if isinstance(source, str):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kernel.hlsl")
            path.write_text(source, encoding="utf-8")
            return to_spirv(path, entry, defines)
    library, session = _compiler()
    definitions = [f"-D{name}={value}" for name, value in (defines or {}).items()]
    words = [word.encode() for word in ("-lang", "hlsl", str(source), "-entry", entry, *FLAGS, *definitions)]
    request = ctypes.c_void_p(library.spCreateCompileRequest(session))
    try:
        arguments = (ctypes.c_char_p * len(words))(*words)
        if library.spProcessCommandLineArguments(request, arguments, len(words)) or library.spCompile(
            request
        ):
            raise RefusalError(library.spGetDiagnosticOutput(request).decode(errors="replace"))
        size = ctypes.c_size_t()
        return ctypes.string_at(library.spGetCompileRequestCode(request, ctypes.byref(size)), size.value)
    finally:
        library.spDestroyCompileRequest(request)


def run(
    source: str | Path,
    workgroups: tuple[int, int, int],
    buffers: Mapping[str, Any],
    entry: str = "main",
    defines: Mapping[str, object] | None = None,
) -> dict[str, bytes]:
    """Dispatches a shader; see `lavapipe.run`. Uniforms outside any cbuffer are called "globalParams"."""
    return lavapipe.run(to_spirv(source, entry, defines), workgroups, buffers)

"""Turns what a caller gives as a source, text or a path, into a module."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple

from lanework import _core
from lanework._errors import ArgumentError

Path = str | os.PathLike[str]
Folders = Path | Sequence[Path]
Language = Literal["wgsl", "hlsl"]
Defines = Mapping[str, str | float | None]

_COMMENT = re.compile(r"//.*|/\*(?s:.*?)(?:\*/|\Z)")
_WGSL = re.compile(r"@\s*compute\b")
_HLSL = re.compile(r"\[\s*numthreads\s*\(|^[ \t]*#", re.IGNORECASE | re.MULTILINE)


class Read(NamedTuple):
    module: _core.Module
    name: str
    """The file name shown in messages."""
    defines: dict[str, str] | None
    """None unless the source is HLSL."""
    bytecode: bytes | None = None


def _macro_text(name: object, value: Any) -> str:
    if value is None:
        return "1"
    if getattr(value, "shape", None) == ():
        value = value.item()
    if not isinstance(value, str | Real):
        raise ArgumentError(f"defines['{name}']: expected a string, a number or None, not {value!r:.60}")
    return str(int(value) if isinstance(value, bool) else value)


def _macros(defines: Defines | None) -> dict[str, str]:
    if defines is not None and not isinstance(defines, Mapping):
        raise ArgumentError(f"defines: expected a dict, not a {type(defines).__name__}")
    return {str(name): _macro_text(name, value) for name, value in (defines or {}).items()}


def _folders(given: Folders | None) -> list[bytes]:
    folders: Sequence[Any] = [] if given is None else given if isinstance(given, list | tuple) else [given]
    for folder in folders:
        if not isinstance(folder, str | os.PathLike):
            raise ArgumentError(f"include_folder: expected a path, not a {type(folder).__name__}")
    return [os.fsencode(folder) for folder in folders]


def _language_of(text: str, has_hlsl_options: bool) -> Language:
    code = _COMMENT.sub(" ", text)
    return "hlsl" if not _WGSL.search(code) and (has_hlsl_options or _HLSL.search(code)) else "wgsl"


def _from_text(text: str, language: Language | None, macros: dict[str, str], folders: list[bytes]) -> Read:
    text = text.removeprefix("\ufeff")
    encoded = text.encode(errors="surrogatepass")
    has_hlsl_options = bool(macros or folders)
    if (language or _language_of(text, has_hlsl_options)) == "hlsl":
        return Read(_core.Module.from_hlsl(encoded, "<hlsl>", macros, folders, {}), "<hlsl>", macros)
    if has_hlsl_options:
        raise ArgumentError("defines and include_folder are only for HLSL; WGSL has overrides")
    return Read(_core.Module.from_wgsl(encoded, "<wgsl>"), "<wgsl>", None)


def _from_file(path: Path, language: Language | None, macros: dict[str, str], folders: list[bytes]) -> Read:
    name = os.fsencode(path).decode(errors="replace")
    module = _core.Module.load(os.fsencode(path), macros, folders, language or "")
    if module.language is None:
        with open(path, "rb") as file:
            return Read(module, name, None, file.read())
    return Read(module, name, macros if module.language == "hlsl" else None)


def read(
    source: Path | bytes, language: Language | None, defines: Defines | None, folder: Folders | None
) -> Read:
    """Loads a module, and issues its warnings as Python warnings attributed to the caller's caller."""
    if isinstance(source, bytes) and source.startswith(b"\x7fTileIR") and not (language or defines or folder):
        return Read(_core.Module.from_tile_ir(source, "<tile ir>", {}), "<tile ir>", None, source)
    if not isinstance(source, str | os.PathLike):
        raise ArgumentError(f"source: expected WGSL or HLSL text or a path, not a {type(source).__name__}")
    if language not in (None, "wgsl", "hlsl"):
        raise ArgumentError(f"language: expected 'wgsl' or 'hlsl', not {language!r:.60}")
    if isinstance(source, str) and (source[:1] in ("", "#") or any(mark in source for mark in "{;\n")):
        result = _from_text(source, language, _macros(defines), _folders(folder))
    else:
        result = _from_file(source, language, _macros(defines), _folders(folder))
    for warning in result.module.warnings:
        warnings.warn(warning, stacklevel=3)
    return result

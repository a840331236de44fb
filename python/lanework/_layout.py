"""Conversion between a shader's types and NumPy's structured dtypes.

A dtype has no gaps between the elements of an array, so an element or a column includes the padding after it:
a vec3 has 4 scalars, as does a float in an array of an HLSL constant buffer.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from lanework._errors import ArgumentError
from lanework._records import Binding, Type


def _scalar_dtype(name: str) -> np.dtype[Any]:
    """Types that NumPy lacks get the unsigned integer of their size."""
    stand_ins = {"bool": "u4", "bf16": "u2", "e4m3": "u1", "e5m2": "u1"}
    return np.dtype(stand_ins.get(name) or f"{name[0]}{int(name[1:]) // 8}")


def _is_open(struct: Type) -> bool:
    last = struct.members[-1].type
    return last.kind == "array" and last.count == 0


def _dtype_of(type_: Type, length: int | None, stride: int = 0) -> np.dtype[Any]:
    """Returns a type's dtype. `stride` is that of the enclosing array or matrix, if there is one."""
    if type_.kind == "struct":
        formats = [_dtype_of(member.type, length) for member in type_.members]
        offsets = [member.offset for member in type_.members]
        end = offsets[-1] + formats[-1].itemsize
        names = [member.name for member in type_.members]
        if _is_open(type_) and end < type_.size:
            raise ArgumentError(
                f"{type_.name} takes at least {type_.size} bytes, so '{names[-1]}' is too short"
            )
        for name, format_, offset, following in zip(names, formats, offsets, offsets[1:], strict=False):
            if offset + format_.itemsize > following:
                raise ArgumentError(
                    f"no dtype has the layout of {type_.name}, where the padding of '{name}' holds the next "
                    "member; give a dict"
                )
        size = max(type_.size, end, stride)
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    if type_.element is None or type_.kind == "vector":
        scalar = _scalar_dtype(type_.scalar or "")
        width = max(type_.size, stride) // scalar.itemsize
        return scalar if width == 1 else np.dtype((scalar, (width,)))
    count = type_.count or length
    if not isinstance(count, Integral) or count < 1:
        raise ArgumentError(f"length: expected the number of elements of the {type_.name}, not {length!r}")
    element = _element_dtype(type_)
    return np.dtype((element.base, (count, *element.shape)))


def _element_dtype(type_: Type) -> np.dtype[Any]:
    assert type_.element is not None
    return _dtype_of(type_.element, None, type_.stride)


def dtype_for(binding: Binding, length: int | None) -> np.dtype[Any]:
    if binding.space == "handle":
        raise ArgumentError(f"binding '{binding.name}': {binding.type.name} is not a buffer")
    return _element_dtype(binding.type) if binding.type.kind == "array" else _dtype_of(binding.type, length)


def _describe(name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> tuple[Any, ...]:
    base = dtype.base
    fields: list[tuple[Any, ...]] = []
    end = 0
    parts: Mapping[str, tuple[Any, ...]] = base.fields or {}
    for key in sorted(base.names or (), key=lambda key: parts[key][1]):
        part, offset = parts[key][:2]
        if offset < end:
            raise ArgumentError(f"the field '{key}' overlaps another")
        fields += [("", "V", offset - end, False, (), ()), _describe(key, part, ())]
        end = offset + part.itemsize
    if fields:
        fields.append(("", "V", base.itemsize - end, False, (), ()))
    return name, base.kind, base.itemsize, base.byteorder == ">", fields, (*shape, *dtype.shape)


def describe(value: Any) -> tuple[Any, ...]:
    """A structured array's type, as the members of host::ArrayType."""
    array = np.asarray(value)
    return _describe("", array.dtype, array.shape)

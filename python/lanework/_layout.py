"""Between a shader's types and NumPy's structured dtypes.

A dtype has no gaps between the elements of an array, so an element or a column takes in the padding after it:
a vec3 has 4 scalars, as does a float in an array of an HLSL constant buffer.
"""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanework._errors import ArgumentError
from lanework._records import Binding, Type

_SCALARS = {"f32": "f4", "f16": "f2", "i32": "i4", "i16": "i2", "u32": "u4", "u16": "u2", "bool": "u4"}


def _is_open(struct: Type) -> bool:
    last = struct.members[-1].type
    return last.kind == "array" and last.count == 0


def _dtype_of(type_: Type, length: int | None, stride: int = 0) -> np.dtype[Any]:
    """The stride is that of the array or matrix that the value is a part of, if it is."""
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
        scalar = np.dtype(_SCALARS[type_.scalar or ""])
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


def _struct_for(given: np.dtype[Any], type_: Type) -> Type:
    """The struct that each element of a structured array stands for."""
    while type_.kind != "struct" or (len(type_.members) == 1 and given.names != (type_.members[0].name,)):
        inner = type_.members[0].type if type_.members else type_.element
        if inner is None:
            raise ArgumentError(f"the array is structured, but the binding holds plain {type_.name} values")
        type_ = inner
    return type_


def _check(source: NDArray[Any], target: NDArray[Any], leading_axes: int, field: str) -> None:
    subject = f"the field '{field}'" if field else "the array"
    if target.dtype.names is not None:
        if sorted(source.dtype.names or ()) != sorted(target.dtype.names):
            raise ArgumentError(
                f"{subject} has the fields {source.dtype.names}, but expected {target.dtype.names}"
            )
    elif source.dtype != target.dtype:
        raise ArgumentError(f"{subject} holds {source.dtype} values, but expected {target.dtype}")
    if source.shape != target.shape:
        given, wanted = source.shape[leading_axes:], target.shape[leading_axes:]
        raise ArgumentError(f"{subject} has the shape {given}, but expected {wanted}")


def _fill(
    source: NDArray[Any], target: NDArray[Any], type_: Type, leading_axes: int, field: str = ""
) -> None:
    """Copies by field, and refuses any value that would have to be converted."""
    while type_.element is not None and type_.kind != "vector":
        type_ = type_.element
    if type_.kind == "vector" and source.shape[-1:] == (type_.count,):
        target = target[..., : type_.count]
    elif type_.kind == "scalar" and source.shape == target.shape[:-1] and source.ndim > leading_axes:
        target = target[..., 0]
    _check(source, target, leading_axes, field)
    for member in type_.members:
        name = member.name
        _fill(source[name], target[name], member.type, leading_axes, f"{field}.{name}".lstrip("."))
    if not type_.members:
        target[...] = source


def conform(value: Any, binding: Binding) -> Any:
    """A structured array itself if it is laid out as the binding is; else, for an input, a copy that is."""
    array = np.asarray(value)
    struct = _struct_for(array.dtype, binding.type)
    last = struct.members[-1].name
    shape = array.dtype[last].shape if _is_open(struct) and last in (array.dtype.names or ()) else ()
    wanted = _dtype_of(struct, shape[0] if shape else struct.size)
    outer = binding.type
    while outer is not struct and outer.members:
        outer = outer.members[0].type
    if outer is struct and array.size != 1:
        raise ArgumentError(f"expected one {struct.name}, not {array.size}")
    if array.dtype == wanted:
        return value
    copy = np.zeros(array.shape, wanted)
    _fill(array, copy, struct, array.ndim)
    if binding.writable:
        raise ArgumentError(
            f"the kernel can write it, so expected the shader's own layout, {wanted}, which "
            f"kernel.bindings['{binding.name}'].dtype() gives"
        )
    return copy

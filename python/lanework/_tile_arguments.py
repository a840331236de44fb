"""Turns the arguments of a cuTile launch into a signature to compile for, and its parameters' values."""

import dataclasses
import struct
import sys
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import cuda.tile as ct
from cuda.tile import _cext, compilation

from lanework import _arrays, _core
from lanework._errors import ArgumentError

_DTYPE_NAMES = {"bool": "bool_"}
_EMPTY_STAND_INS: dict[type, Any] = {}


class Array(NamedTuple):
    owner: Any
    address: int
    size: int
    """The bytes from its first element to the end of its last."""
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements."""
    is_on_gpu: bool
    is_writable: bool

    def overlaps(self, other: "Array") -> bool:
        return self.address < other.address + other.size and other.address < self.address + self.size

    def overlaps_itself(self) -> bool:
        reach = 1
        for stride, extent in sorted(zip(self.strides, self.shape, strict=True)):
            if extent > 1 and stride < reach:
                return True
            reach += stride * (extent - 1)
        return False


class ArrayKind(NamedTuple):
    """What a kernel is compiled for, of an array. None stands for a number that is left to run time."""

    dtype: Any
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...]
    index_dtype: Any


class Constant(NamedTuple):
    type: type
    value: Any
    bits: bytes = b""
    """Tells 0.0 from -0.0."""


class Group(NamedTuple):
    """A tuple, or an instance of a dataclass."""

    type: type
    parts: tuple[Hashable, ...]


def _describe(value: Any) -> Array | None:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        is_on_gpu = value.is_cuda
        if value.get_device() > 0 or not (is_on_gpu or value.is_cpu):
            raise ArgumentError(f"the tensor is on {value.device}, but kernels run on the cpu or on cuda:0")
        if value.is_neg():
            raise ArgumentError("the tensor is a negated view; pass tensor.resolve_neg()")
        address, shape, strides, item = value.data_ptr(), tuple(value.shape), value.stride(), value.itemsize
        is_writable = True
    else:
        interface = getattr(value, "__cuda_array_interface__", None)
        is_on_gpu = interface is not None
        interface = interface or getattr(value, "__array_interface__", None)
        if interface is None or isinstance(value, Real) or not hasattr(value, "strides"):
            return None
        if interface["typestr"][0] == ">" or _arrays.has_masked_elements(value):
            raise ArgumentError("the array is big-endian or has masked elements")
        (address, is_read_only), shape, item = interface["data"], interface["shape"], value.itemsize
        if any(stride % item for stride in value.strides):
            raise ArgumentError("the array's strides are not whole elements")
        strides, is_writable = tuple([stride // item for stride in value.strides]), not is_read_only
    last = 0
    if strides and min(strides) < 0:  # An axis of one element never uses its stride.
        strides = tuple([0 if extent == 1 else stride for extent, stride in zip(shape, strides, strict=True)])
    for extent, stride in zip(shape, strides, strict=True):
        if extent == 0:
            return Array(value, address, 0, shape, (0,) * len(shape), is_on_gpu, is_writable)
        if stride < 0:
            raise ArgumentError("cuTile takes no array with a negative stride; pass a copy")
        last += (extent - 1) * stride
    return Array(value, address, (last + 1) * item, shape, strides, is_on_gpu, is_writable)


def _memory_of(array: Array) -> _core.Extent:
    """A binding cannot be empty, so an array with no elements is bound to some memory of lanework's own."""
    if array.size == 0:
        key = type(array.owner) if array.is_on_gpu else bytes
        if key not in _EMPTY_STAND_INS:
            _EMPTY_STAND_INS[key] = _describe(_arrays.empty(array.owner, (2,), "int64"))
        array = _EMPTY_STAND_INS[key]
    return _core.Extent(array.address, array.size)


class Arguments:
    """The arguments of one launch."""

    def __init__(self, kernel: Any, given: Sequence[Any]) -> None:
        if not isinstance(kernel, ct.kernel):
            raise ArgumentError(
                f"kernel: expected a function under @ct.kernel, not a {type(kernel).__name__}"
            )
        function = kernel._annotated_function
        names, annotations = function.pysig.parameters, function.parameter_annotations
        if not isinstance(given, tuple | list) or len(given) != len(names):
            found = len(given) if isinstance(given, tuple | list) else f"a {type(given).__name__}"
            raise ArgumentError(
                f"'{function.pyfunc.__name__}' takes a tuple of {len(names)} arguments ({', '.join(names)}),"
                f" but is given {found}"
            )
        self.values: list[Any] = []
        """One for each parameter of the bytecode."""
        self.arrays: list[tuple[int, str, Array]] = []
        """Each with the position of its pointer among the values, and the name of its argument."""
        kinds = []
        for name, annotation, value in zip(names, annotations, given, strict=True):
            try:
                kinds.append(self._add(name, annotation, value))
            except ArgumentError as error:
                raise ArgumentError(f"argument '{name}': {error}") from None
        self.kinds = tuple(kinds)
        """Equal for two launches that can run the same code."""

    def _add(self, name: str, annotation: Any, value: Any) -> Hashable:
        if isinstance(value, tuple):
            each = getattr(annotation, "each", annotation)
            annotations = getattr(annotation, "items", None) or [each] * len(value)
            if len(annotations) != len(value):
                raise ArgumentError(f"expected a tuple of {len(annotations)}, not of {len(value)}")
            return Group(tuple, tuple(map(self._add, [name] * len(value), annotations, value)))
        if annotation.KIND != "leaf":
            raise ArgumentError(f"expected a tuple, not a {type(value).__name__}")
        if type(value) in (bool, int, float):
            return self._add_number(annotation, value)
        if array := _describe(value):
            return self._add_array(name, annotation.array, array)
        constant = _cext.classify_constant(value)
        if constant is not None:
            is_foreign = constant == _cext.ConstantKind.ForeignDType
            return Constant(type(value), _cext.foreign_dtype_object_to_native(value) if is_foreign else value)
        if isinstance(value, Real):
            return self._add_number(annotation, int(value) if isinstance(value, Integral) else float(value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
            return Group(type(value), tuple(self._add(name, annotation, part) for part in parts))
        if isinstance(value, list):
            raise ArgumentError(
                "a list of arrays is not supported, since its pointers come from memory; pass a tuple"
            )
        raise ArgumentError(f"expected an array, a number or a tuple, not a {type(value).__name__}")

    def _add_number(self, annotation: Any, value: float) -> Hashable:
        if annotation.constant:
            return Constant(type(value), value, struct.pack("d", value) if type(value) is float else b"")
        if type(value) is not int:
            self.values.append(value if type(value) is float else int(value))
            return ct.float32 if type(value) is float else ct.bool_  # type: ignore[no-any-return]
        dtype = annotation.scalar.dtype if annotation.scalar else ct.int32
        if not -(2 ** (dtype.bitwidth - 1)) <= value < 2 ** (dtype.bitwidth - 1):
            raise ArgumentError(f"{value} does not fit in an {dtype}")
        self.values.append(value)
        return dtype  # type: ignore[no-any-return]

    def _add_array(self, name: str, annotation: Any, array: Array) -> Hashable:
        self.arrays.append((len(self.values), name, array))
        self.values += (_memory_of(array), *array.shape, *array.strides)
        shape: list[int | None] = [None] * len(array.shape)
        strides = [1 if stride == 1 else None for stride in array.strides]
        if annotation is None:
            return ArrayKind(array.owner.dtype, tuple(shape), tuple(strides), ct.int32)
        for axis in range(-len(shape), len(shape)):
            if axis in annotation.static_shape_dims:
                shape[axis] = array.shape[axis]
            if axis in annotation.static_stride_dims:
                strides[axis] = array.strides[axis]
        return ArrayKind(array.owner.dtype, tuple(shape), tuple(strides), annotation.index_dtype)

    def device(self) -> str:
        places = {array.is_on_gpu: name for _, name, array in self.arrays}
        if len(places) > 1:
            raise ArgumentError(f"'{places[True]}' is on the GPU, but '{places[False]}' is on the cpu")
        return "cuda" if True in places else "cpu"

    def aliasing(self) -> tuple[tuple[tuple[str, ...], bool], ...]:
        """For each array, the groups of arrays that it overlaps, and whether two of its own elements do."""
        arrays = [array for _, _, array in self.arrays]
        return tuple(
            (
                tuple(
                    f"{min(i, k)}_{max(i, k)}"
                    for k, other in enumerate(arrays)
                    if k != i and array.overlaps(other)
                ),
                array.overlaps_itself(),
            )
            for i, array in enumerate(arrays)
        )

    def signature(self, aliasing: Sequence[tuple[tuple[str, ...], bool]] | None) -> Any:
        """With no `aliasing`, any two elements may overlap."""
        anyhow = (("all",) if len(self.arrays) > 1 else (), True)
        overlaps = iter(aliasing or [anyhow] * len(self.arrays))

        def constraint(kind: Any) -> Any:
            if isinstance(kind, Constant):
                return compilation.ConstantConstraint(kind.value)
            if isinstance(kind, Group):
                parts = [constraint(part) for part in kind.parts]
                return (
                    tuple(parts) if kind.type is tuple else compilation.DataclassConstraint(kind.type, parts)
                )
            if not isinstance(kind, ArrayKind):
                return compilation.ScalarConstraint(kind)
            name = str(kind.dtype).removeprefix("torch.")
            dtype = getattr(ct, _DTYPE_NAMES.get(name, name), None)
            if not isinstance(dtype, ct.DType):
                raise ArgumentError(f"cuTile has no arrays of {name}")
            groups, overlaps_itself = next(overlaps)
            return compilation.ArrayConstraint(
                dtype,
                len(kind.shape),
                index_dtype=kind.index_dtype,
                stride_lower_bound_incl=0,
                alias_groups=groups,
                may_alias_internally=overlaps_itself,
                stride_constant=kind.strides,
                shape_constant=kind.shape,
            )

        convention = compilation.CallingConvention.cutile_python_v3()
        return compilation.KernelSignature([constraint(kind) for kind in self.kinds], convention, "kernel")

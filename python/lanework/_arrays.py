"""Helpers that call an array's own library. Copies are made on the array's device and current stream."""

import math
import mmap
import sys
from typing import Any

from lanework._errors import ArgumentError

_CUDA_DEVICE_TYPES = (2, 13)
_LEGACY_STREAM = 1
_STREAM_OF_THIS_THREAD = 2
_CACHE_LINE = 64


def library_of(array: object) -> Any:
    """Returns the module torch or cupy if the array belongs to it, and otherwise None."""
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray")):
        module = sys.modules.get(name)
        if module is not None and isinstance(array, getattr(module, kind, ())):
            return module
    return None


def is_on_gpu(value: Any) -> bool:
    is_cuda = getattr(value, "is_cuda", None)  # PyTorch's attribute is much faster than DLPack.
    if is_cuda is not None:
        return bool(is_cuda)
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


def is_raw(array: object) -> bool:
    """Returns whether the object is untyped memory: bytes, a bytearray, an mmap or a view of one."""
    return isinstance(array.obj if isinstance(array, memoryview) else array, bytes | bytearray | mmap.mmap)


def is_structured(array: object) -> bool:
    return getattr(getattr(array, "dtype", None), "names", None) is not None


def has_masked_elements(array: Any) -> bool:
    masks = sys.modules.get("numpy.ma")
    if masks is None or not isinstance(array, masks.MaskedArray):
        return False
    if is_structured(array):
        return any(has_masked_elements(array[name]) for name in array.dtype.names)
    return bool(masks.is_masked(array))


def count_write(tensor: Any) -> None:
    """Increments a tensor's version counter, for versions of PyTorch that lack `increment_version`."""
    if not tensor.is_inference():
        tensor.unsqueeze(0)[:0].zero_()


def bits_of_bfloat16(array: Any) -> Any:
    """Returns a uint16 view of a NumPy array of ml_dtypes' bfloat16, or None for any other array."""
    is_bfloat16 = hasattr(array, "__array_interface__") and str(getattr(array, "dtype", "")) == "bfloat16"
    return array.view("u2") if is_bfloat16 else None


def export(array: Any, stream: int | None) -> tuple[object, bool]:
    """A DLPack capsule, and whether writing through it may be allowed."""
    ordering = (
        {"stream": _STREAM_OF_THIS_THREAD if stream is None else stream or _LEGACY_STREAM}
        if is_on_gpu(array)
        else {}
    )
    try:
        capsule = array.__dlpack__(**ordering, max_version=(1, 0), copy=False)
    except TypeError:  # Older libraries lack max_version and copy.
        capsule = array.__dlpack__(**ordering)
    # JAX arrays are immutable, though their capsules do not say so.
    return capsule, not type(array).__module__.startswith("jax")


def _on_host(array: Any) -> Any:
    import numpy as np

    if isinstance(array, np.ndarray):
        return np.asarray(array)
    try:
        return np.asarray(memoryview(array))
    except (TypeError, BufferError):
        pass
    try:
        return np.from_dlpack(array)
    except (BufferError, RuntimeError):
        raise ArgumentError("expected a contiguous, aligned array in the shader's layout") from None


def packed_copy(array: Any) -> Any:
    library = library_of(array)
    if library is not None and library.__name__ == "torch":
        return array.clone(memory_format=library.contiguous_format)
    if library is not None:
        return array.copy(order="C")
    copy = _on_host(array).copy(order="C")
    return copy.tobytes() if is_raw(array) and copy.dtype == "u1" else copy


def joined(arrays: tuple[Any, ...]) -> Any:
    """Returns the elements of several arrays of one dtype and device, one after the other."""
    import numpy as np

    library = library_of(arrays[0])
    if not is_on_gpu(arrays[0]):
        return np.concatenate([_on_host(array).reshape(-1) for array in arrays])
    if library is None or any(library_of(array) is not library for array in arrays):
        raise ArgumentError("expected all the levels to be PyTorch's, or all CuPy's")
    return library.concatenate([array.reshape(-1) for array in arrays])


def empty(like: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """Allocates an array of the same library and device as `like`. Other host arrays get a NumPy array."""
    import numpy as np

    library = library_of(like)
    if library is not None and library.__name__ == "torch":
        return library.empty(shape, dtype=getattr(library, dtype), device=like.device)
    if library is not None:
        with like.device:
            return library.empty(shape, dtype)
    if is_on_gpu(like):
        raise ArgumentError(f"cannot make a {type(like).__name__}; give one that is contiguous and aligned")
    # NumPy aligns to only 16 bytes, and wider vectors would straddle cache lines.
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def with_channels_second(array: Any) -> Any:
    """Returns a view of an array that `empty` made, with its last axis moved to position 1."""
    axes = (0, array.ndim - 1, *range(1, array.ndim - 1))
    return array.permute(axes) if hasattr(array, "permute") else array.transpose(axes)


def assign(target: Any, source: Any) -> None:
    """Copies `source`, which `empty` made like `target`, into `target`."""
    (target if library_of(target) else _on_host(target))[...] = source


def as_float32(array: Any) -> Any:
    """Converts a host array to float32."""
    return array.float() if library_of(array) else _on_host(array).astype("f4")


def packed_bytes(array: Any) -> Any:
    """Returns a C-order copy or view of a host array's data."""
    import numpy as np

    if library_of(array):
        return packed_copy(array)
    return np.ascontiguousarray(_on_host(array)).reshape(-1).view(np.uint8)


def with_last_axis(array: Any, length: int) -> Any:
    """Returns a copy of a GPU array, with its last axis padded with zeros to `length`."""
    library = library_of(array)
    if library is None:
        raise ArgumentError(f"cannot pad a {type(array).__name__}; give one whose last axis has {length}")
    shape = (*array.shape[:-1], length)
    padded = array.new_zeros(shape) if hasattr(array, "new_zeros") else library.zeros(shape, array.dtype)
    padded[..., : array.shape[-1]] = array
    return padded


def as_plain(array: Any) -> Any:
    """Converts an array or a scalar to plain Python numbers, lists and dicts."""
    if has_masked_elements(array):
        raise ArgumentError("an array has masked elements; pass array.filled(value)")
    if not is_structured(array):
        plain = array.tolist()
        is_time = getattr(getattr(array, "dtype", None), "kind", "") in ("m", "M")
        return plain if isinstance(plain, int | float | list) and not is_time else repr(array)
    if array.ndim != 0:
        return [as_plain(element) for element in array]
    return {name: as_plain(array[name]) for name in array.dtype.names}

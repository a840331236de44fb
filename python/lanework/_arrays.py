"""What only an array's own library can do. Each copy is on the array's device, in its current stream."""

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
    """The module torch or cupy, if the array is theirs; else None."""
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray")):
        module = sys.modules.get(name)
        if module is not None and isinstance(array, getattr(module, kind, ())):
            return module
    return None


def is_on_gpu(value: Any) -> bool:
    is_cuda = getattr(value, "is_cuda", None)  # PyTorch's own is many times quicker.
    if is_cuda is not None:
        return bool(is_cuda)
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


def is_raw(array: object) -> bool:
    """Whether some bytes claim no type."""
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
    """What `increment_version` does, for a PyTorch that lacks it."""
    if not tensor.is_inference():
        tensor.unsqueeze(0)[:0].zero_()


def bits_of_bfloat16(array: Any) -> Any:
    """A view as uint16, if it is a NumPy array of that type from ml_dtypes; else None."""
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
    except TypeError:  # It predates those two.
        capsule = array.__dlpack__(**ordering)
    # JAX's arrays never change, though its capsules do not say so.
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


def empty(like: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """Of the same library and device, or NumPy's for any other array on the host."""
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


def assign(target: Any, source: Any) -> None:
    """From an array that `empty` made like the target."""
    (target if library_of(target) else _on_host(target))[...] = source


def as_float32(array: Any) -> Any:
    """Of one on the host."""
    return array.float() if library_of(array) else _on_host(array).astype("f4")


def packed_bytes(array: Any) -> Any:
    """Of one on the host, in C order."""
    import numpy as np

    if library_of(array):
        return packed_copy(array)
    return np.ascontiguousarray(_on_host(array)).reshape(-1).view(np.uint8)


def with_last_axis(array: Any, length: int) -> Any:
    """A copy of one on a GPU, with zeros after each row."""
    library = library_of(array)
    if library is None:
        raise ArgumentError(f"cannot pad a {type(array).__name__}; give one whose last axis has {length}")
    shape = (*array.shape[:-1], length)
    padded = array.new_zeros(shape) if hasattr(array, "new_zeros") else library.zeros(shape, array.dtype)
    padded[..., : array.shape[-1]] = array
    return padded


def as_plain(array: Any) -> Any:
    """Numbers, lists and dicts with the values of an array or a scalar."""
    if has_masked_elements(array):
        raise ArgumentError("an array has masked elements; pass array.filled(value)")
    if not is_structured(array):
        plain = array.tolist()
        is_time = getattr(getattr(array, "dtype", None), "kind", "") in ("m", "M")
        return plain if isinstance(plain, int | float | list) and not is_time else repr(array)
    if array.ndim != 0:
        return [as_plain(element) for element in array]
    return {name: as_plain(array[name]) for name in array.dtype.names}

"""SwiGLU as llama.cpp runs it: two products with repacked weights, and a fused activation."""

import ctypes
import weakref
from functools import cache
from typing import Any

import ggml
import numpy as np
from numpy.typing import NDArray

GRAPH_BYTES = 1 << 20
SILENCE = ggml.ggml_log_callback(lambda *_: None)


@cache
def backend() -> Any:
    ggml.ggml_log_set(SILENCE, None)
    return ggml.ggml_backend_cpu_init()


def repacking_buffer_type() -> int:
    registry = ggml.ggml_backend_cpu_reg()
    address = ggml.ggml_backend_reg_get_proc_address(registry, b"ggml_backend_dev_get_extra_bufts")
    extra_types = ctypes.CFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.c_void_p)(address)
    for kind in extra_types(ggml.ggml_backend_reg_dev_get(registry, 0)):
        if not kind:
            break
        if ggml.ggml_backend_buft_name(kind) == b"CPU_REPACK":
            return int(kind)
    raise RuntimeError("this ggml cannot repack weights")


class Swiglu:
    def __init__(
        self, x: NDArray[np.float32], gate: NDArray[np.uint8], up: NDArray[np.uint8], threads: int
    ) -> None:
        tokens, k = x.shape
        n = len(gate)
        ggml.ggml_backend_cpu_set_n_threads(backend(), threads)
        weights, work = self._context(), self._context()
        matrices = [ggml.ggml_new_tensor_2d(weights, ggml.GGML_TYPE_Q4_0, k, n) for _ in (gate, up)]
        self._allocate(weights, repacking_buffer_type())
        activations = ggml.ggml_new_tensor_2d(work, ggml.GGML_TYPE_F32, k, tokens)
        products = [ggml.ggml_mul_mat(work, matrix, activations) for matrix in matrices]
        result = ggml.ggml_swiglu_split(work, *products)
        self._graph = ggml.ggml_new_graph(work)
        ggml.ggml_build_forward_expand(self._graph, result)
        self._allocate(work, ggml.ggml_backend_get_default_buffer_type(backend()))
        arrays: list[NDArray[Any]] = [x, gate, up]
        for tensor, array in zip([activations, *matrices], arrays, strict=True):
            ggml.ggml_backend_tensor_set(tensor, array.ctypes.data, 0, array.nbytes)
        floats = ctypes.cast(ggml.ggml_get_data(result), ctypes.POINTER(ctypes.c_float))
        self._result = np.ctypeslib.as_array(floats, (tokens, n))

    def __call__(self) -> NDArray[np.float32]:
        ggml.ggml_backend_graph_compute(backend(), self._graph)
        return self._result

    def _context(self) -> Any:
        context = ggml.ggml_init(ggml.ggml_init_params(GRAPH_BYTES, None, True))
        weakref.finalize(self, ggml.ggml_free, context)
        return context

    def _allocate(self, context: Any, kind: int) -> None:
        buffer = ggml.ggml_backend_alloc_ctx_tensors_from_buft(context, kind)
        weakref.finalize(self, ggml.ggml_backend_buffer_free, buffer)

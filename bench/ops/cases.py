"""The shapes and the targets, for each device."""

from collections.abc import Callable
from functools import partial

from bench.ops import dense, quantized
from bench.ops.contest import Case, Contest
from bench.ops.records import Target


def name_of(operation: str, shape: dense.Shape) -> str:
    return f"{operation} {'x'.join(map(str, shape))}"


def against(peer: str, at_least: float) -> Target:
    return Target("lanework", (peer,), at_least)


def rowwise(
    contest: Callable[[dense.Shape, str, bool], Contest], shape: dense.Shape, *targets: Target
) -> Case:
    return Case(name_of(contest.__name__, shape), partial(contest, shape), targets)


def group_norm(shape: dense.Shape, *targets: Target) -> Case:
    return Case(name_of("group_norm", shape), partial(dense.group_norm, shape, 32), targets)


def matmul(shape: dense.Shape, *targets: Target, dtype: str = "float32") -> Case:
    *batch, m, k, n = shape
    name = f"{name_of('matmul', shape)} {dtype}".removesuffix(" float32")
    return Case(name, partial(dense.matmul, (*batch, m, k), (*batch, k, n), dtype), targets)


def q4_matmul(tokens: int, n: int, k: int, *targets: Target) -> Case:
    return Case(name_of("q4_matmul", (tokens, n, k)), partial(quantized.against_dense, tokens, n, k), targets)


def swiglu(tokens: int, n: int, k: int, *targets: Target) -> Case:
    return Case(name_of("swiglu", (tokens, n, k)), partial(quantized.swiglu, tokens, n, k), targets)


def on_cpu() -> list[Case]:
    blas = Target("lanework", ("PyTorch", "OpenBLAS"), 0.9)
    eager, copy = against("PyTorch", 1), against("copy", 0.8)
    ggml = Target("lanework int8", ("ggml",), 1), Target("lanework exact", ("ggml",), 0.5)
    return [
        matmul((1024, 1024, 1024), blas),
        matmul((32, 128, 64, 128), blas),
        matmul((1000, 777, 333), blas),
        matmul((1, 4096, 4096), blas),
        rowwise(dense.layer_norm, (4096, 4096), eager, copy),
        rowwise(dense.rms_norm, (4096, 4096), eager, copy),
        rowwise(dense.layer_norm, (1, 4096), eager, Target("lanework on NumPy", ("PyTorch",), 1)),
        group_norm((8, 320, 64, 64), eager, copy),
        rowwise(dense.batch_norm, (32, 64, 56, 56), eager, copy),
        rowwise(dense.sparsemax, (4096, 1024), against("PyTorch", 20)),
        rowwise(dense.sparsemax, (64, 131072), against("PyTorch", 20)),
        swiglu(1, 8192, 2048, *ggml),
        swiglu(1, 14336, 4096, *ggml),
        swiglu(32, 8192, 2048),
    ]


def on_cuda() -> list[Case]:
    copy, group_copy = (Target("lanework", ("copy", "negation"), part) for part in (0.9, 0.8))
    reading = (Target(f"lanework {how}", ("reading", "PyTorch's sum"), 0.8) for how in ("exact", "int8"))
    return [
        rowwise(dense.layer_norm, (16384, 4096), copy),
        rowwise(dense.rms_norm, (16384, 4096), copy),
        group_norm((32, 320, 64, 64), group_copy),
        rowwise(dense.batch_norm, (128, 64, 112, 112), copy),
        rowwise(dense.sparsemax, (16384, 1024), copy),
        rowwise(dense.sparsemax, (256, 131072), against("torch.compile", 10)),
        swiglu(1, 14336, 4096, *reading),
        matmul((4096, 4096, 4096), against("cuBLAS", 1.5)),
        matmul((1024, 1024, 1024)),
        *(
            matmul((side,) * 3, against("cuBLAS", 0.9), dtype=dtype)
            for dtype in ("float16", "bfloat16")
            for side in (2048, 4096, 8192)
        ),
        *(
            q4_matmul(tokens, 14336, 4096, against("cuBLAS", at_least))
            for tokens, at_least in ((1, 2), (16, 2), (64, 1), (512, 0.7), (4096, 0.7))
        ),
    ]

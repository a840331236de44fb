"""The contests of matmul, the norms and sparsemax."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from bench.ops.contest import Contender, Contest, copies_past_the_cache
from lanework import ops

Shape = tuple[int, ...]
Function = Callable[..., Any]
EPS = 1e-5
SMALL_BYTES = 1 << 20
TOLERANCES = {torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def on_copies(function: Function, copies: list[list[Any]], tolerance: float | None = 1e-4) -> Contender:
    return Contender(lambda: [partial(function, *inputs) for inputs in copies], tolerance)


def on_numpy(function: Function, inputs: list[Any]) -> Contender:
    return on_copies(function, [[tensor.numpy() for tensor in inputs]])


def against_torch(
    ours: Function, theirs: Function, inputs: list[Any], compiles: bool, is_memory_bound: bool = True
) -> Contest:
    """Every contender allocates its output, since most of PyTorch's functions must."""
    copies = [inputs]
    if inputs[0].is_cuda:
        count = copies_past_the_cache(sum(tensor.nbytes for tensor in inputs))
        copies += [[tensor.clone() for tensor in inputs] for _ in range(count - 1)]
    tolerance = TOLERANCES[inputs[0].dtype]
    contenders = {
        "lanework": on_copies(ours, copies, tolerance),
        "PyTorch": on_copies(theirs, copies, tolerance),
    }
    if compiles:
        torch.compiler.reset()
        contenders["torch.compile"] = on_copies(torch.compile(theirs, dynamic=False), copies, tolerance)
    if is_memory_bound:
        sources = [each[:1] for each in copies]
        contenders["copy"] = on_copies(torch.clone, sources, tolerance=None)
        if inputs[0].is_cuda:  # A graph may give a plain copy to an engine that is slower than a kernel.
            contenders["negation"] = on_copies(torch.neg, sources, tolerance=None)
        elif inputs[0].nbytes < SMALL_BYTES:
            contenders["lanework on NumPy"] = on_numpy(ours, inputs)
    return Contest(theirs(*(tensor.double() for tensor in inputs)), contenders)


def random(device: str, *shapes: Shape) -> list[Any]:
    return [torch.randn(shape, device=device) for shape in shapes]


def matmul(a: Shape, b: Shape, dtype: str, device: str, compiles: bool) -> Contest:
    inputs = [factor.to(getattr(torch, dtype)) for factor in random(device, a, b)]
    contest = against_torch(ops.matmul, torch.matmul, inputs, compiles, is_memory_bound=False)
    if device == "cpu":
        contest.contenders["OpenBLAS"] = on_numpy(np.matmul, inputs)
    else:
        contest.contenders["cuBLAS"] = contest.contenders.pop("PyTorch")
    return contest


def layer_norm(shape: Shape, device: str, compiles: bool) -> Contest:
    row = shape[-1:]
    return against_torch(
        lambda x, weight, bias: ops.layer_norm(x, weight, bias, eps=EPS),
        lambda x, weight, bias: functional.layer_norm(x, row, weight, bias, EPS),
        random(device, shape, row, row),
        compiles,
    )


def rms_norm(shape: Shape, device: str, compiles: bool) -> Contest:
    row = shape[-1:]
    return against_torch(
        lambda x, weight: ops.rms_norm(x, weight, eps=EPS),
        lambda x, weight: functional.rms_norm(x, row, weight, EPS),
        random(device, shape, row),
        compiles,
    )


def group_norm(shape: Shape, groups: int, device: str, compiles: bool) -> Contest:
    return against_torch(
        lambda x, weight, bias: ops.group_norm(x, groups, weight, bias, eps=EPS),
        lambda x, weight, bias: functional.group_norm(x, groups, weight, bias, EPS),
        random(device, shape, shape[1:2], shape[1:2]),
        compiles,
    )


def batch_norm(shape: Shape, device: str, compiles: bool) -> Contest:
    x, mean, spread, weight, bias = random(device, shape, *[shape[1:2]] * 4)
    return against_torch(
        lambda *inputs: ops.batch_norm(*inputs, eps=EPS),
        lambda *inputs: functional.batch_norm(*inputs, eps=EPS),
        [x, mean, spread.abs() + 0.5, weight, bias],
        compiles,
    )


def sparsemax_by_sorting(x: Any) -> Any:
    falling = x.sort(dim=-1, descending=True).values
    excess = falling.cumsum(-1) - 1
    ranks = torch.arange(1, x.shape[-1] + 1, device=x.device, dtype=x.dtype)
    support = (falling * ranks > excess).sum(-1, keepdim=True)
    return (x - excess.gather(-1, support - 1) / support).clamp(min=0)


def sparsemax(shape: Shape, device: str, compiles: bool) -> Contest:
    return against_torch(ops.sparsemax, sparsemax_by_sorting, random(device, shape), compiles)

"""The contests of products with Q4_0 weights, which are never in the cache."""

from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

import lanework
from bench.ops.contest import Call, Contender, Contest, copies_past_the_cache
from bench.ops.dense import TOLERANCES
from lanework import ops

Blocks = NDArray[np.uint8]
INT8_TOLERANCE = 0.03
BYTES_A_WORKGROUP_READS = 16 * 1024


def random_blocks(random: np.random.Generator, n: int, k: int) -> Blocks:
    """Scaled so that a product with a normal vector is about 1."""
    blocks = random.integers(256, size=(n, k // 32, 18), dtype=np.uint8)
    scales = random.normal(scale=0.2 / k**0.5, size=(n, k // 32, 1))
    blocks[..., :2] = scales.astype(np.float16).view(np.uint8)
    return blocks


def dequantized(blocks: Blocks, device: str) -> Any:
    """In f32, which holds each weight exactly."""
    raw = torch.from_numpy(blocks).to(device)
    levels = torch.cat([raw[..., 2:] & 15, raw[..., 2:] >> 4], dim=-1).float() - 8
    return (levels * raw[..., :2].contiguous().view(torch.float16)).flatten(1)


def product_in_float64(x: Any, blocks: Blocks) -> Any:
    rows = 2048 if x.is_cuda else 128
    parts = (dequantized(blocks[first : first + rows], x.device) for first in range(0, len(blocks), rows))
    return torch.cat([x.double() @ part.double().T for part in parts], dim=-1)


def against_dense(tokens: int, n: int, k: int, device: str, _compiles: bool) -> Contest:
    """The activations are in f16, and so is the peer's copy of the weights."""
    blocks = random_blocks(np.random.default_rng(0), n, k)
    x = torch.randn(tokens, k, device=device).half()

    def ours() -> list[Call]:
        copies = range(copies_past_the_cache(blocks.nbytes))
        return [partial(ops.q4_matmul, x, ops.Q4_0(blocks, (n, k), device)) for _ in copies]

    def theirs() -> list[Call]:
        weights = dequantized(blocks, device).half()
        copies = range(copies_past_the_cache(weights.nbytes))
        return [partial(torch.matmul, x, weights.clone().T) for _ in copies]

    tolerance = TOLERANCES[torch.float16]
    contenders = {"lanework": Contender(ours, tolerance), "cuBLAS": Contender(theirs, tolerance)}
    return Contest(product_in_float64(x, blocks), contenders)


def swiglu(tokens: int, n: int, k: int, device: str, _compiles: bool) -> Contest:
    random = np.random.default_rng(0)
    gate, up = random_blocks(random, n, k), random_blocks(random, n, k)
    x = torch.randn(tokens, k, device=device)
    copies = range(copies_past_the_cache(gate.nbytes + up.nbytes))

    @cache
    def packed(_copy: int) -> tuple[ops.Q4_0, ops.Q4_0]:
        return ops.Q4_0(gate, (n, k), device), ops.Q4_0(up, (n, k), device)

    @cache
    def words(_copy: int) -> Any:
        return torch.from_numpy(np.concatenate([gate, up]).reshape(-1).view(np.int32)).to(device)

    def ours(precision: Literal["exact", "int8"]) -> list[Call]:
        return [partial(ops.swiglu, x, *packed(copy), precision=precision) for copy in copies]

    def reading() -> list[Call]:
        kernel = lanework.compile(Path(__file__).with_name("read.wgsl"), device=device)
        sink = torch.zeros(4, dtype=torch.int32, device=device)
        workgroups = words(0).nbytes // BYTES_A_WORKGROUP_READS
        return [partial(kernel, workgroups, words=words(copy), sink=sink) for copy in copies]

    def summing() -> list[Call]:
        return [words(copy).view(torch.float32).sum for copy in copies]

    def on_ggml() -> list[Call]:
        from bench.ops.on_ggml import Swiglu

        return [Swiglu(x.numpy(), gate, up, torch.get_num_threads()) for _ in copies]

    contenders = {
        "lanework exact": Contender(partial(ours, "exact")),
        "lanework int8": Contender(partial(ours, "int8"), INT8_TOLERANCE),
    }
    if device == "cpu" and find_spec("ggml"):
        contenders["ggml"] = Contender(on_ggml, INT8_TOLERANCE)
    if device == "cuda":
        contenders["reading"] = Contender(reading, tolerance=None)
        contenders["PyTorch's sum"] = Contender(summing, tolerance=None)
    expected = torch.nn.functional.silu(product_in_float64(x, gate)) * product_in_float64(x, up)
    return Contest(expected, contenders)

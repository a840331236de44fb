"""Four kernels, written plainly in cuTile."""

import math
from typing import Any, TypeAlias

import cuda.tile as ct

Size: TypeAlias = ct.Constant[int]
ZERO = ct.PaddingMode.ZERO


def softmax(x: Any, y: Any, width: Size) -> None:
    row = ct.load(x, (ct.bid(0), 0), (1, width), padding_mode=ct.PaddingMode.NEG_INF)
    powers = ct.exp(row - ct.max(row, 1, keepdims=True))
    ct.store(y, (ct.bid(0), 0), powers / ct.sum(powers, 1, keepdims=True))


def transpose(x: Any, y: Any, side: Size) -> None:
    tile = ct.load(x, (ct.bid(0), ct.bid(1)), (side, side))
    ct.store(y, (ct.bid(1), ct.bid(0)), ct.transpose(tile))


def product(a: Any, b: Any, c: Any, height: Size, width: Size, depth: Size) -> None:
    sums = ct.zeros((height, width), ct.float32)
    for k in range(ct.num_tiles(a, 1, (height, depth))):
        left = ct.load(a, (ct.bid(0), k), (height, depth), padding_mode=ZERO)
        right = ct.load(b, (k, ct.bid(1)), (depth, width), padding_mode=ZERO)
        sums = ct.mma(left, right, sums)
    ct.store(c, (ct.bid(0), ct.bid(1)), sums.astype(c.dtype))


def causal_attention(q: Any, k: Any, v: Any, out: Any, height: Size, side: Size, width: Size) -> None:
    """Arrays are heads by positions by `width`. A block takes `height` queries, `side` keys at a time."""
    part, head = ct.bid(0), ct.bid(1)
    queries = ct.load(q, (head, part, 0), (1, height, width)).reshape((height, width))
    rows = part * height + ct.arange(height, dtype=ct.int32)[:, None]
    largest = ct.full((height, 1), -math.inf, ct.float32)
    total = ct.zeros((height, 1), ct.float32)
    sums = ct.zeros((height, width), ct.float32)
    for other in range(ct.cdiv((part + 1) * height, side)):
        keys = ct.load(k, (head, other, 0), (1, side, width)).reshape((side, width))
        scores = ct.mma(queries, ct.transpose(keys), ct.zeros((height, side), ct.float32)) * width**-0.5
        scores = ct.where(rows >= other * side + ct.arange(side, dtype=ct.int32)[None, :], scores, -math.inf)
        new_largest = ct.maximum(largest, ct.max(scores, 1, keepdims=True))
        weights = ct.exp(scores - new_largest)
        fading = ct.exp(largest - new_largest)
        total = total * fading + ct.sum(weights, 1, keepdims=True)
        values = ct.load(v, (head, other, 0), (1, side, width)).reshape((side, width))
        sums = ct.mma(weights.astype(v.dtype), values, sums * fading)
        largest = new_largest
    ct.store(out, (head, part, 0), (sums / total).astype(out.dtype).reshape((1, height, width)))

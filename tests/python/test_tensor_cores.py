"""Tile products on tensor cores: on a GPU, and emulated under the checker, which also finds races.

The factors are small whole numbers, so every type gives exact sums.
"""

import math
import random
from types import SimpleNamespace

import cuda.tile as ct
import numpy as np
import pytest
import torch

from lanework import cutile
from references import assert_close, has_gpu

Size = ct.Constant[int]
ZERO = ct.PaddingMode.ZERO
TYPES = ["float16", "bfloat16", "float32", "int8", "float8_e4m3fn", "float8_e5m2"]


class Unit:
    def __init__(self, device):
        self.device = device
        self.generator = torch.Generator().manual_seed(0)

    def whole_numbers(self, *shape, dtype="float16", is_transposed=False, slack=0):
        """`slack` lengthens the rows in memory."""
        *outer, rows, columns = shape
        if is_transposed:
            return self.whole_numbers(*outer, columns, rows, dtype=dtype, slack=slack).mT
        values = torch.randint(-4, 5, (*outer, rows, columns + slack), generator=self.generator)
        return values.to(getattr(torch, dtype)).to(self.device)[..., :columns]

    def run(self, grid, kernel, *args):
        # A kernel remembers its code, which depends on the environment.
        if self.device == "cuda":
            cutile.launch(None, grid, ct.kernel(kernel), args)
        else:
            assert cutile.check(grid, ct.kernel(kernel), args) == []


@pytest.fixture(params=["mma-cpu", "wgmma-cpu", "mma-cuda", "wgmma-cuda"])
def unit(request, monkeypatch):
    instructions, device = request.param.split("-")
    if device == "cuda" and not has_gpu():
        pytest.skip("there is no GPU")
    monkeypatch.setenv("LANEWORK_TENSOR_CORES", instructions)
    monkeypatch.setenv("LANEWORK_CHECK_GPU_LAYOUT", "1")
    return Unit(device)


def exact(array):
    return array.cpu().double()


def product(a, b, c, height: Size, width: Size, depth: Size):
    sums = ct.zeros((height, width), ct.int32 if a.dtype == ct.int8 else ct.float32)
    for k in range(ct.num_tiles(a, 1, (height, depth))):
        left = ct.load(a, (ct.bid(0), k), (height, depth), padding_mode=ZERO)
        right = ct.load(b, (k, ct.bid(1)), (depth, width), padding_mode=ZERO)
        kind = ct.tfloat32 if a.dtype == ct.float32 else a.dtype
        sums = ct.mma(left.astype(kind), right.astype(kind), sums)
    ct.store(c, (ct.bid(0), ct.bid(1)), sums.astype(c.dtype))


def check_product(unit, sizes, tile, dtype, transposed=(False, False), slack=0, result="float32"):
    m, n, k = sizes
    a = unit.whole_numbers(m, k, dtype=dtype, is_transposed=transposed[0], slack=slack)
    b = unit.whole_numbers(k, n, dtype=dtype, is_transposed=transposed[1], slack=slack)
    c = unit.whole_numbers(m, n, dtype=result)
    unit.run((math.ceil(m / tile[0]), math.ceil(n / tile[1])), product, a, b, c, *tile)
    assert torch.equal(exact(c), exact((exact(a) @ exact(b)).to(c.dtype)))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("transposed", [(False, False), (False, True), (True, False)])
def test_every_type_in_every_order(unit, dtype, transposed):
    check_product(unit, (48, 32, 176), (64, 32, 32), dtype, transposed)


@pytest.mark.parametrize(
    "tile",
    [(16, 8, 16), (32, 128, 16), (64, 8, 256), (64, 512, 16), (128, 256, 64), (256, 128, 32), (8, 8, 8)],
)
def test_tiles_of_many_shapes(unit, tile):
    check_product(unit, (tile[0], tile[1], tile[2] + 8), tile, "float16", result="float16")


@pytest.mark.parametrize("seed", range(12))
def test_ragged_edges_and_unaligned_strides(unit, seed):
    choice = random.Random(seed).choice
    tile = choice([16, 32, 64, 128]), choice([8, 16, 32, 64]), choice([32, 64, 128])
    multiple = choice([1, 2, 4, 8, 16])
    sizes = [
        math.ceil(side * choice(shares) / multiple) * multiple
        for side, shares in zip(tile, [(0.3, 1.1), (0.7, 1.2), (0.1, 2.6, 5.3)], strict=True)
    ]
    transposed = choice([False, True]), choice([False, True])
    check_product(
        unit, sizes, tile, choice(TYPES), transposed, choice([0, 0, 1, 4]), choice(["float32", "bfloat16"])
    )


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_every_8_bit_float_is_a_factor(unit, dtype):
    column = torch.zeros(256, 16, dtype=torch.uint8)
    column[:, 3] = torch.arange(256)
    a, b = (
        one.to(unit.device)
        for one in (column.view(getattr(torch, dtype)), torch.ones(16, 8).to(getattr(torch, dtype)))
    )
    c = unit.whole_numbers(256, 8, dtype="float32")
    unit.run(4, product, a, b, c, 64, 8, 16)
    np.testing.assert_array_equal(exact(c[:, 0]), exact(a)[:, 3])


def test_a_product_of_no_depth_is_zero(unit):
    check_product(unit, (64, 16, 0), (64, 16, 32), "float16")


def test_batches(unit):
    def batched(a, b, c):
        ct.store(c, (0, 0, 0), ct.load(a, (0, 0, 0), (4, 64, 32)) @ ct.load(b, (0, 0, 0), (4, 32, 16)))

    a, b, c = unit.whole_numbers(4, 64, 32), unit.whole_numbers(4, 32, 16), unit.whole_numbers(4, 64, 16)
    unit.run(1, batched, a, b, c)
    assert torch.equal(exact(c), exact(a) @ exact(b))


def test_gathered_rows_and_two_sums_in_one_loop(unit):
    def gated(a, order, gate, up, c):
        rows = ct.load(order, 0, 64)[:, None]
        first, second = ct.zeros((64, 16), ct.float32), ct.zeros((64, 16), ct.float32)
        for k in range(ct.num_tiles(a, 1, (64, 32))):
            left = ct.gather(a, (rows, k * 32 + ct.arange(32, dtype=ct.int32)[None, :]))
            first = ct.mma(left, ct.load(gate, (k, 0), (32, 16)), first)
            second += left.astype(ct.float32) @ ct.load(up, (k, 0), (32, 16)).astype(ct.float32)
        ct.store(c, (0, 0), first * second)

    a, gate, up = unit.whole_numbers(50, 160), unit.whole_numbers(160, 16), unit.whole_numbers(160, 16)
    order, c = torch.arange(64, dtype=torch.int32) * 7 % 55, unit.whole_numbers(64, 16, dtype="float32")
    unit.run(1, gated, a, order.to(unit.device), gate, up, c)
    rows = torch.cat([exact(a), torch.zeros(5, 160)])[order]
    assert torch.equal(exact(c), (rows @ exact(gate)) * (rows @ exact(up)))


def test_a_sum_that_is_both_factors_of_the_next_product(unit):
    def powers(a, c, count):
        matrix = ct.load(a, (0, 0), (64, 64))
        for _ in range(count):
            matrix = ct.minimum(ct.abs(matrix @ matrix.transpose()), 3) - ct.load(a, (0, 0), (64, 64))
        ct.store(c, (0, 0), matrix)

    a, c = unit.whole_numbers(64, 64), unit.whole_numbers(64, 64)
    unit.run(1, powers, a, c, 2)
    expected = exact(a)
    for _ in range(2):
        expected = (expected @ expected.T).abs().clamp(max=3) - exact(a)
    assert torch.equal(exact(c), expected)


def test_a_block_that_makes_several_tiles_and_leaves_a_loop_early(unit):
    def persistent(a, b, c, last):
        for part in range(ct.num_tiles(c, 0, (64, 32))):
            sums, k = ct.zeros((64, 32), ct.float32), 0
            while k < ct.num_tiles(a, 1, (64, 16)):
                sums = ct.mma(ct.load(a, (part, k), (64, 16)), ct.load(b, (k, 0), (16, 32)), sums)
                if k == last:
                    break
                k += 1
            ct.store(c, (part, 0), sums.astype(c.dtype))

    a, b, c = unit.whole_numbers(128, 160), unit.whole_numbers(160, 32), unit.whole_numbers(128, 32)
    unit.run(1, persistent, a, b, c, 2)
    assert torch.equal(exact(c), exact(a)[:, :48] @ exact(b)[:48])


def attention(q, k, v, out, height: Size, side: Size, width: Size):
    part = ct.bid(0)
    kind = ct.tfloat32 if q.dtype == ct.float32 else q.dtype
    queries = ct.load(q, (part, 0), (height, width), padding_mode=ZERO).astype(kind)
    rows = part * height + ct.arange(height, dtype=ct.int32)[:, None]
    largest = ct.full((height, 1), -math.inf, ct.float32)
    total, sums = ct.zeros((height, 1), ct.float32), ct.zeros((height, width), ct.float32)
    for other in range(ct.cdiv((part + 1) * height, side)):
        keys = ct.load(k, (other, 0), (side, width), padding_mode=ZERO).astype(kind)
        scores = ct.mma(queries, keys.transpose(), ct.zeros((height, side), ct.float32)) / 32
        scores = ct.where(rows >= other * side + ct.arange(side, dtype=ct.int32)[None, :], scores, -math.inf)
        new_largest = ct.maximum(largest, ct.max(scores, 1, keepdims=True))
        weights, fading = ct.exp(scores - new_largest), ct.exp(largest - new_largest)
        total = total * fading + ct.sum(weights, 1, keepdims=True)
        values = ct.load(v, (other, 0), (side, width), padding_mode=ZERO).astype(kind)
        sums = ct.mma(weights.astype(kind), values, sums * fading)
        largest = new_largest
    ct.store(out, (part, 0), (sums / total).astype(out.dtype))


@pytest.mark.parametrize(
    ("dtype", "tile"),
    [
        ("float16", (64, 32, 32)),
        ("bfloat16", (128, 64, 16)),
        ("float32", (64, 16, 32)),
        ("float16", (16, 64, 64)),
    ],
)
def test_causal_attention(unit, dtype, tile):
    length = 100
    q, k, v, out = (unit.whole_numbers(length, tile[2], dtype=dtype) for _ in range(4))
    unit.run(math.ceil(length / tile[0]), attention, q, k, v, out, *tile)
    scores = (exact(q) @ exact(k).T / 32).masked_fill(torch.ones(length, length).triu(1) != 0, -math.inf)
    assert_close(out, np.asarray(scores.softmax(1) @ exact(v)), 8e-3 if dtype == "bfloat16" else 2e-3)


@pytest.mark.parametrize("dtype", ["bfloat16", "int8", "float32"])
@pytest.mark.parametrize("transposed", [(False, False), (False, True), (True, False)])
@pytest.mark.parametrize("tile", [(64, 64, 32), (4, 8, 8)])
def test_a_cpu_uses_its_dot_products(dtype, transposed, tile):
    unit = Unit("cpu")
    unit.run = lambda grid, kernel, *args: cutile.launch(None, grid, ct.kernel(kernel), args)
    check_product(unit, (70, 67, 75), tile, dtype, transposed)


@pytest.mark.parametrize("special", [1, math.inf, math.nan])
def test_a_cpu_skips_only_the_padding_whose_products_are_zero(special):
    unit = Unit("cpu")
    a, b = unit.whole_numbers(5, 40, dtype="bfloat16"), unit.whole_numbers(40, 7, dtype="bfloat16")
    a[2, 3] = b[9, 4] = special
    c = unit.whole_numbers(64, 64, dtype="float32")
    cutile.launch(None, 1, ct.kernel(product), (a, b, c, 64, 64, 32))
    left, right = np.pad(exact(a), [(0, 59), (0, 0)]), np.pad(exact(b), [(0, 0), (0, 57)])
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(exact(c), (left[:, :, None] * right).sum(1))


def test_the_iteration_that_leaves_a_loop_gets_its_tiles(unit):
    def kernel(a, b, c, count):
        sums, k = ct.zeros((64, 16), ct.float32), 0
        while True:
            sums = ct.mma(ct.load(a, (0, k), (64, 32)), ct.load(b, (k, 0), (32, 16)), sums)
            k += 1
            if k >= count:
                break
        ct.store(c, (0, 0), sums)

    a, b = unit.whole_numbers(64, 160), unit.whole_numbers(160, 16)
    c = unit.whole_numbers(64, 16, dtype="float32")
    unit.run((1,), kernel, a, b, c, 5)
    assert torch.equal(exact(c), exact(a) @ exact(b))


def test_a_ring_leaves_room_for_the_factors_in_a_branch(unit):
    def kernel(a, b, c, count):
        sums, shape = ct.zeros((128, 128), ct.float32), (128, 128)
        for k in range(count):
            sums = ct.mma(ct.load(a, (0, k), shape), ct.load(b, (k, 0), shape), sums)
            if k == 0:
                sums = ct.mma(ct.load(b, (0, k), shape), ct.load(a, (k, 0), shape), sums)
        ct.store(c, (0, 0), sums)

    a, b = unit.whole_numbers(128, 128), unit.whole_numbers(128, 128)
    c = unit.whole_numbers(128, 128, dtype="float32")
    unit.run((1,), kernel, a, b, c, 1)
    assert torch.equal(exact(c), exact(a) @ exact(b) + exact(b) @ exact(a))


def test_nothing_is_gathered_for_an_iteration_that_never_runs(unit):
    def kernel(a, b, c, goes_on):
        sums, k, is_running = ct.zeros((64, 16), ct.float32), 0, True
        rows, columns = ct.arange(64, dtype=ct.int32)[:, None], ct.arange(32, dtype=ct.int32)[None, :]
        while is_running:
            left = ct.gather(a, (rows, k * 32 + columns), check_bounds=False)
            sums = ct.mma(left, ct.load(b, (k, 0), (32, 16)), sums)
            is_running = ct.load(goes_on, k, ()) > 0
            k += 1
        ct.store(c, (0, 0), sums)

    a, b = unit.whole_numbers(64, 96, slack=3), unit.whole_numbers(96, 16)
    c = unit.whole_numbers(64, 16, dtype="float32")
    unit.run((1,), kernel, a, b, c, torch.tensor([1, 1, 0], dtype=torch.int32, device=unit.device))
    assert torch.equal(exact(c), exact(a) @ exact(b))


@pytest.mark.parametrize("sizes", [(8, 8, 8), (77, 72, 200), (300, 136, 1000)])
@pytest.mark.parametrize("transposed", [(False, False), (False, True), (True, False)])
def test_bulk_copies_stop_at_ragged_edges(unit, sizes, transposed):
    m, n, k = sizes
    check_product(unit, (m + -m % 8 if transposed[0] else m, n, k), (128, 128, 64), "float16", transposed)


@pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
@pytest.mark.parametrize("sizes", [(8, 8, 8), (77, 72, 200), (300, 264, 1000)])
@pytest.mark.parametrize("at_ends", [(False, True), (True, False)])
def test_bulk_copies_touch_nothing_around_their_arrays(sizes, at_ends):
    m, n, k = sizes
    unit = Unit("cuda")
    a, b = map(between_unmapped_pages, (unit.whole_numbers(m, k), unit.whole_numbers(k, n)), at_ends)
    c = unit.whole_numbers(m, n, dtype="float32")
    unit.run((math.ceil(m / 128), math.ceil(n / 128)), product, a, b, c, 128, 128, 64)
    assert torch.equal(exact(c), exact(a) @ exact(b))


def between_unmapped_pages(array, is_at_end):
    """A copy of an f16 array at the start or the end of a page, whose neighbours would fault."""
    from cuda.bindings import driver

    page, margin = 2 << 20, 64 << 20
    kind, access = driver.CUmemAllocationProp(), driver.CUmemAccessDesc()
    kind.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    kind.location.type = access.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    start = int(driver.cuMemAddressReserve(2 * margin, page, 0, 0)[1]) + margin
    driver.cuMemMap(start, page, 0, driver.cuMemCreate(page, kind, 0)[1], 0)
    driver.cuMemSetAccess(start, page, [access], 1)
    address = start + (page - array.nbytes if is_at_end else 0)
    interface = {"shape": tuple(array.shape), "typestr": "<f2", "data": (address, False), "version": 3}
    return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda").copy_(array)


def test_a_loop_that_stops_short_of_an_unaligned_edge(unit):
    def kernel(a, b, c):
        sums, part = ct.zeros((64, 128), ct.float32), a.slice(1, 0, 61)
        for k in range(2):
            left = ct.load(part, (0, k), (64, 16), padding_mode=ZERO)
            sums = ct.mma(left, ct.load(b, (k, 0), (16, 128), padding_mode=ZERO), sums)
        ct.store(c, (0, 0), sums)

    a, b = unit.whole_numbers(64, 64), unit.whole_numbers(64, 128)
    c = unit.whole_numbers(64, 128, dtype="float32")
    unit.run((1,), kernel, a, b, c)
    assert torch.equal(exact(c), exact(a)[:, :32] @ exact(b)[:32])


@pytest.mark.parametrize("grid", [(1, 3), (16, 2), (19, 3), (35, 1)])
def test_blocks_that_go_in_bands_cover_the_grid(unit, grid):
    check_product(unit, (16 * grid[0], 8 * grid[1], 32), (16, 8, 16), "float16")

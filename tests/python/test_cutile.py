"""lanework.cutile: launching, checking and tracing cuTile's Python kernels."""

import inspect
import os
import subprocess
import sys

import cuda.tile as ct
import numpy as np
import pytest
from cuda.tile import tune
from cuda.tile.tune import _tune

import lanework
from lanework import cutile
from references import assert_close, wide

Size = ct.Constant[int]
ZERO = ct.PaddingMode.ZERO


@pytest.fixture(params=["compiled", "interpreted"])
def run(request):
    def checked(grid, kernel, args):
        assert cutile.check(grid, kernel, args) == []

    return checked if request.param == "interpreted" else lambda *call: cutile.launch(None, *call)


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel._pyfunc)
    return first + next(i for i, line in enumerate(lines) if text in line)


@ct.kernel
def softmax(x, y, width: Size):
    row = ct.load(x, (ct.bid(0), 0), (1, width), padding_mode=ct.PaddingMode.NEG_INF).astype(ct.float32)
    powers = ct.exp(row - ct.max(row, 1, keepdims=True))
    ct.store(y, (ct.bid(0), 0), (powers / ct.sum(powers, 1, keepdims=True)).astype(y.dtype))


def softmax_of(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_ragged_softmax(library, run, dtype):
    x, y = library.random(5, 300, dtype=dtype), library.random(5, 300, dtype=dtype)
    run(5, softmax, (x, y, 512))
    assert_close(y, softmax_of(wide(x)))


def test_strided_arrays_are_used_in_place(library, run):
    whole = library.random(40, 9)
    expected = wide(whole)
    expected[1::3, 1:8] = softmax_of(expected[1::3, 1:8].T).T
    part = whole[1::3, 1:8].T
    run(7, softmax, (part, part, 16))
    assert_close(whole, expected)


@ct.kernel
def product(a, b, c):
    sums = ct.zeros((32, 64), ct.float32)
    for k in range(ct.num_tiles(a, 1, (32, 16))):
        left = ct.load(a, (ct.bid(0), k), (32, 16), padding_mode=ZERO)
        sums = ct.mma(left, ct.load(b, (k, ct.bid(1)), (16, 64), padding_mode=ZERO), sums)
    ct.store(c, (ct.bid(0), ct.bid(1)), sums)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_ragged_product(library, run, dtype):
    a, b, c = (
        library.random(70, 50, dtype=dtype),
        library.random(50, 130, dtype=dtype),
        library.random(70, 130),
    )
    run((3, 3), product, (a, b, c))
    assert_close(c, wide(a) @ wide(b))


@ct.kernel
def product_read_back(a, b, c, twice, kind: ct.Constant[ct.DType]):
    place = ct.bid(0), ct.bid(1)
    left = ct.load(a, (place[0], 0), (64, 128), padding_mode=ZERO)
    right = ct.load(b, (0, place[1]), (128, 32), padding_mode=ZERO)
    ct.store(c, place, ct.mma(left, right, ct.zeros((64, 32), kind)))
    ct.store(twice, place, ct.load(c, place, (64, 32)) * 2)


@pytest.mark.parametrize("column_major", ["a", "b", "c", "abc"])
@pytest.mark.parametrize(("factors", "sums"), [("bfloat16", "float32"), ("int8", "int32")])
def test_any_matrix_of_a_product_may_be_column_major(library, column_major, factors, sums):
    def matrix(name, dtype, *shape):
        values = library.generator.integers(-9, 9, shape)
        return (
            library.array(values.T.copy(), dtype).T if name in column_major else library.array(values, dtype)
        )

    a, b = matrix("a", factors, 100, 101), matrix("b", factors, 101, 70)
    c, twice = matrix("c", sums, 100, 70), matrix("twice", sums, 100, 70)
    cutile.launch(None, (2, 3), product_read_back, (a, b, c, twice, getattr(ct, sums)))
    np.testing.assert_array_equal(wide(c), wide(a) @ wide(b))
    np.testing.assert_array_equal(wide(twice), 2 * wide(c))


@ct.kernel
def histogram(values, weights, counts, sums):
    bins = ct.load(values, ct.bid(0), 64)
    ct.atomic_add(counts, bins, 1)
    ct.atomic_add(sums, bins, ct.load(weights, ct.bid(0), 64))


def test_atomics_on_integers_and_floats(library, run):
    bins = np.random.default_rng(0).integers(0, 5, 640)
    weights = library.random(640)
    counts, sums = library.array(np.zeros(5), "int32"), library.array(np.zeros(5))
    run(10, histogram, (library.array(bins, "int32"), weights, counts, sums))
    assert wide(counts).tolist() == np.bincount(bins).tolist()
    assert_close(sums, np.bincount(bins, wide(weights)))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_atomic_sums_of_sixteen_bits(library, run, dtype):
    bins = np.arange(128) % 5
    counts, sums = library.array(np.zeros(5), "int32"), library.array(np.zeros(5), dtype)
    run(2, histogram, (library.array(bins, "int32"), library.array(np.ones(128), dtype), counts, sums))
    assert wide(sums).tolist() == np.bincount(bins).tolist()


@ct.kernel
def under_a_lock(lock, total, order: ct.Constant[ct.MemoryOrder]):
    while ct.atomic_cas(lock, 0, 0, 1, memory_order=ct.MemoryOrder.ACQUIRE) == 1:
        pass
    ct.store(total, 0, ct.load(total, 0, 128) + ct.bid(0))
    ct.atomic_xchg(lock, 0, 0, memory_order=order)


def test_a_lock_orders_blocks(library, run):
    total = library.array(np.zeros(128), "int32")
    run(20, under_a_lock, (library.array([0], "int32"), total, ct.MemoryOrder.RELEASE))
    assert wide(total).tolist() == [190] * 128


@ct.kernel
def either(a, b, scale, is_first):
    chosen = a if is_first else b
    ct.store(chosen, 0, ct.load(chosen, 0, 4) * scale)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_pointer_may_be_into_either_of_two_arrays(library, run, is_first):
    a, b = library.array([1, 2, 3]), library.array([4, 5, 6, 7, 8])
    run(1, either, (a, b, 2.0, is_first))
    assert wide(a).tolist() == ([2, 4, 6] if is_first else [1, 2, 3])
    assert wide(b).tolist() == ([4, 5, 6, 7, 8] if is_first else [8, 10, 12, 14, 8])


def test_an_array_may_be_empty(library, run):
    a, b = library.array([1, 2]), library.array([])
    run(1, either, (a, b, 2.0, False))
    assert wide(a).tolist() == [1, 2]


@ct.kernel
def exact(x, y, out, mode: ct.Constant[ct.RoundingMode]):
    a, b = ct.load(x, 0, 1024), ct.load(y, 0, 1024)
    ct.store(out, 0, ct.add(a, b, rounding_mode=mode))
    ct.store(out, 1, ct.mul(a, b, rounding_mode=mode))
    ct.store(out, 2, ct.truediv(a, b, rounding_mode=mode))
    ct.store(out, 3, ct.abs(a) % ct.abs(b))


@pytest.mark.parametrize("mode", ["RZ", "RM", "RP"])
def test_directed_rounding_and_remainders_are_exact(library, run, mode):
    random = np.random.default_rng(1)
    x, y = (np.float32(random.standard_normal(1024) * 2.0 ** random.integers(-9, 9, 1024)) for _ in "xy")
    x[:2], y[:2] = [3e38, 1e-40], [2e38, 1e-3]
    out = library.array(np.zeros(4096))
    run(1, exact, (library.array(x), library.array(y), out, getattr(ct.RoundingMode, mode)))

    a, b = np.longdouble(x), np.longdouble(y)
    results = np.concatenate([a + b, a * b, a / b])
    results[1] += 1e-15  # The sum, which is the only result that needs more than 64 bits.
    with np.errstate(over="ignore"):
        nearest = results.astype(np.float32)
    toward = np.float32({"RZ": 0, "RM": -np.inf, "RP": np.inf}[mode])
    is_past = {"RZ": abs(nearest) > abs(results), "RM": nearest > results, "RP": nearest < results}[mode]
    expected = np.concatenate([np.where(is_past, np.nextafter(nearest, toward), nearest), abs(x) % abs(y)])
    np.testing.assert_array_equal(wide(out), expected)


@ct.kernel
def shifted_copy(x, y, shift):
    offsets = ct.arange(8, dtype=ct.int32)
    ct.scatter(y, offsets + shift, ct.gather(x, offsets - shift, check_bounds=False), check_bounds=False)


def test_nothing_outside_an_argument_is_touched(library):
    x, whole = library.array(np.arange(1, 25)), library.array(np.full(24, -1))
    cutile.launch(None, 1, shifted_copy, (x[8:16], whole[8:16], 3))
    assert wide(whole).tolist() == [-1] * 11 + [0, 0, 0, 9, 10] + [-1] * 8


def test_the_checker_points_at_an_overrun():
    findings = cutile.check(1, shifted_copy, (np.ones(8), np.ones(8), 3))
    assert [(one.kind, one.index, one.length, one.count) for one in findings] == [
        ("out-of-bounds", -3, 8, 3),
        ("out-of-bounds", 8, 8, 3),
    ]
    assert (findings[0].file, findings[0].line) == (__file__, line_of(shifted_copy, "ct.gather"))
    assert "ct.gather(x, offsets - shift" in str(findings[0])


def test_the_checker_finds_a_race_between_blocks():
    [race] = cutile.check(2, shifted_copy, (np.ones(8), np.ones(8), 0))
    assert race.message.startswith("write-after-write race")
    assert [event.workgroup for event in race.events] == [(1, 0, 0), (0, 0, 0)]


def test_the_checker_finds_a_lock_that_is_not_released_in_order():
    findings = cutile.check(3, under_a_lock, (np.int32([0]), np.zeros(128, np.int32), ct.MemoryOrder.RELAXED))
    assert {(one.kind, one.line) for one in findings} == {("race", line_of(under_a_lock, "ct.store"))}


def test_a_load_that_is_hoisted_out_of_a_loop_that_never_runs_is_no_race():
    @ct.kernel
    def overwriting(x, out):
        block, tile = ct.bid(0), ct.full((1, 8), 0, ct.int32)
        for _ in range(block):
            tile = ct.load(x, (block, 0), (1, 8)) + 1
        ct.store(x, (block, 0), ct.full((1, 8), 7, ct.int32))
        ct.store(out, (block, 0), tile)

    x, out = np.ones((2, 8), np.int32), np.ones((2, 8), np.int32)
    assert cutile.check(2, overwriting, (x, out)) == []
    assert out[:, 0].tolist() == [0, 2]


def test_the_checker_finds_a_false_assumption():
    @ct.kernel
    def assuming(out, n):
        ct.store(out, 0, ct.full(1, ct.assume_divisible_by(n, 4), ct.int32))

    assert cutile.check(1, assuming, (np.int32([0]), 8)) == []
    assert [one.kind for one in cutile.check(1, assuming, (np.int32([0]), 6))] == ["false-assumption"]


@pytest.mark.parametrize(("mode", "expected"), [("RP", [5e-324, -0.0]), ("RM", [0.0, -5e-324])])
def test_directed_rounding_steps_past_an_underflow(library, run, mode, expected):
    @ct.kernel
    def tiny(x, mode: ct.Constant[ct.RoundingMode]):
        tile = ct.load(x, 0, 2)
        ct.store(x, 0, ct.mul(tile, abs(tile), rounding_mode=mode))

    x = library.array([1e-200, -1e-200], "float64")
    run(1, tiny, (x, getattr(ct.RoundingMode, mode)))
    assert wide(x).tobytes() == np.array(expected).tobytes()


def test_a_trace_shows_one_block_by_its_python_lines():
    x = np.float32([[0, 0], [1, 1]])
    lines = cutile.trace(2, softmax, (x, x.copy(), 2), block=1)
    assert [line.line for line in lines] == [line_of(softmax, word) for word in ("load", "exp", "store")]
    assert "load_view_tko = [1.0, 1.0]" in lines[0].text
    assert lines[-1].text.endswith("[2, ...] = [0.5, 0.5]")


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x: (x, x), r"'softmax' takes a tuple of 3 arguments \(x, y, width\), but is given 2"),
        (lambda x: (x, {}, 4), "argument 'y': expected an array, a number or a tuple, not a dict"),
        (lambda x: (x, [x], 4), "argument 'y': a list of arrays is not supported"),
        (lambda x: (x[::-1], x, 4), "argument 'x': cuTile takes no array with a negative stride"),
        (
            lambda x: (x, read_only(x[:]), 4),
            "argument 'y': the kernel can write it, but the array is read-only",
        ),
        (lambda x: (x.astype(complex), x, 4), "cuTile has no arrays of complex128"),
    ],
)
def test_a_wrong_argument_is_named_before_anything_is_written(arguments, message):
    x = np.ones((2, 4), np.float32)
    with pytest.raises(lanework.ArgumentError, match=message):
        cutile.launch(None, 2, softmax, arguments(x))
    assert (x == 1).all()


@ct.kernel
def printing(x):
    tile = ct.load(x, (ct.bid(0), 0), (2, 2))
    ct.print("block", ct.bid(0), tile.astype(ct.int8), f"{ct.sum(tile):.2f}", tile < 0)
    ct.printf("%u%% %#x\n", ct.astype(-1, ct.uint8), ct.astype(255, ct.int64))


def test_a_kernel_prints_in_the_order_of_its_blocks(library, run, capfd):
    run(2, printing, (library.array([[1, -2], [3, 4], [5, 6], [7, 8.5]]),))
    assert capfd.readouterr().out.splitlines() == [
        "block 0 [[1, -2], [3, 4]] 6.00 [[0, 1], [0, 0]]",
        "255% 0xff",
        "block 1 [[5, 6], [7, 8]] 26.50 [[0, 0], [0, 0]]",
        "255% 0xff",
    ]


def test_printing_too_much_loses_only_the_end_and_says_so(capfd):
    @ct.kernel
    def flood():
        ct.print(ct.full(4096, 1, ct.int32))

    cutile.launch(None, 300, flood, ())
    *whole, last = filter(None, capfd.readouterr().out.splitlines())
    assert set(whole) == {str([1] * 4096)}
    assert len(whole) > 200
    assert last.startswith("lanework: the latest prints are lost")


def test_a_kernel_that_times_out_still_prints(capfd):
    @ct.kernel
    def spin(flag):
        ct.print("before the loop")
        while ct.atomic_add(flag, 0, 0) == 0:
            pass

    with pytest.raises(lanework.Error, match="was stopped"):
        cutile.check(1, spin, (np.zeros(1, np.int32),), timeout=0.2)
    assert capfd.readouterr().out == "before the loop\n"


@ct.kernel
def asserting(x):
    ct.assert_(ct.load(x, (ct.bid(1), 0), (1, 4)) > 0, "x must be positive")  # noqa: PT009


def test_a_failed_assertion_names_its_line_block_and_element(library):
    cutile.launch(None, (1, 3), asserting, (library.array(np.ones((3, 4))),))
    x = library.array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 1, 1, 1]])
    line, message = line_of(asserting, "ct.assert_"), "an assertion failed at element 2: x must be positive"
    with pytest.raises(lanework.KernelAssertionError, match=f"py:{line}: in block 0,1,0, {message}$"):
        cutile.launch(None, (1, 3), asserting, (x,))
    findings = cutile.check((1, 3), asserting, (x,))
    assert [(one.kind, one.line, one.message) for one in findings] == [("assertion", line, message)]


@ct.kernel
def scaled(x, y, is_doubled):
    tile = ct.load(x, (ct.bid(0), 0), (2, 256), padding_mode=ZERO)
    if is_doubled != 0:
        tile = tile * 2
    ct.store(y, (ct.bid(0), 0), tile)


def test_each_launch_gets_the_variant_for_its_own_arguments(library):
    for first, width, step, flag in [
        (0, 256, 1, 1),
        (0, 252, 1, 0),
        (1, 252, 1, 7),
        (0, 251, 1, 1),
        (4, 120, 2, 0),
    ]:
        x, y = library.random(3, 256), library.array(np.zeros((3, 256)))
        part = np.s_[:, first : first + width * step : step]
        cutile.launch(None, 2, scaled, (x[part], y[part], flag))
        expected = np.zeros((3, 256))
        expected[part] = wide(x)[part] * (2 if flag else 1)
        np.testing.assert_array_equal(wide(y), expected)


def test_the_autotuner_times_our_kernels(monkeypatch):
    for module, name in [(ct, "launch"), (_tune, "_benchmark"), (_tune, "benchmark_with_timeout")]:
        monkeypatch.setattr(module, name, getattr(module, name))
    cutile.install()
    x = np.ones((4, 100), np.float32)
    result = tune.exhaustive_search([128, 3], None, lambda _: (4,), softmax, lambda n: (x, x, n), quiet=True)
    assert (result.best.config, [failure[0] for failure in result.failures]) == (128, [3])

    def locked(is_held):
        return np.int32([is_held]), np.zeros(128, np.int32), ct.MemoryOrder.RELEASE

    result = tune.exhaustive_search(
        [1, 0], None, lambda _: (1,), under_a_lock, locked, single_run_timeout_sec=0.2
    )
    assert (result.best.config, result.failures[0][:2]) == (0, (1, lanework.CancelledError))


LIBRARY = """
import numpy as np
import cuda.tile as ct
from cuda.tile import launch
import lanework.cutile

@ct.kernel
def fill(x):
    ct.store(x, 0, ct.full(4, 7, ct.int32))

lanework.cutile.install()
for launcher in (launch, ct.launch):
    x = np.zeros(4, np.int32)
    launcher(None, (2,), fill, (x,))
    print(x.sum())
"""


@pytest.mark.parametrize(("mode", "status", "races"), [("", 0, 0), ("1", 0, 1), ("fail", 1, 1)])
def test_install_replaces_launch_and_honours_lanework_check(tmp_path, mode, status, races):
    (tmp_path / "library.py").write_text(LIBRARY)
    ran = subprocess.run(
        [sys.executable, tmp_path / "library.py"],
        env={**os.environ, "LANEWORK_CHECK": mode},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (ran.returncode, ran.stdout, ran.stderr.count("[race]")) == (status, "28\n28\n", races)


@ct.kernel
def coordinates(out, first, outer, inner, limit):
    places = ct.bid(0) * 32 + ct.arange(32, dtype=ct.int32)
    index = ct.where(first + places < limit, first + places, 0)
    rest = index % outer
    for row, value in ct.static_iter(enumerate((index // outer, rest // inner, rest % inner))):
        ct.scatter(out, (row, places), value)


@pytest.mark.parametrize("first", [0, -700, 2**31 - 500, -(2**31)])
@pytest.mark.parametrize("sizes", [(320, 64), (333, 100), (5, 3), (-320, 64), (320, -64), (2**31 - 1, 2**30)])
@pytest.mark.parametrize("limit", [0, 555, 2**31 - 1])
def test_a_flat_index_is_split_into_coordinates(library, first, sizes, limit):
    """Some blocks have one quotient, and others straddle a multiple, zero, the limit or an overflow."""
    out = library.array(np.zeros((3, 1024)), "int32")
    cutile.launch(None, 32, coordinates, (out, first, *sizes, limit))
    index = (first + np.arange(1024)).astype(np.int32)
    index = np.where(index < limit, index, 0)
    rest = index % sizes[0]
    np.testing.assert_array_equal(wide(out), [index // sizes[0], rest // sizes[1], rest % sizes[1]])


@ct.kernel
def below(out, first, limit):
    places = ct.bid(0) * 64 + ct.arange(64, dtype=ct.int32)
    index = first + places
    tests = (
        index < limit,
        index.astype(ct.int64) < limit,
        index.astype(ct.uint32) < ct.astype(limit, ct.uint32),
    )
    for row, test in ct.static_iter(enumerate(tests)):
        ct.store(out, (row, ct.bid(0)), ct.reshape(test.astype(ct.int32), (1, 64)))


@pytest.mark.parametrize("first", [0, -100, 2**31 - 100])
@pytest.mark.parametrize("limit", [-1, 63, 64, 130, 2**31 - 1, -(2**31)])
def test_indices_are_compared_with_a_limit_even_where_they_wrap(library, first, limit):
    out = library.array(np.zeros((3, 256)), "int32")
    cutile.launch(None, 4, below, (out, first, limit))
    index = (first + np.arange(256)).astype(np.int32)
    np.testing.assert_array_equal(
        wide(out), [index < limit, index < limit, index.view(np.uint32) < limit % 2**32]
    )


@ct.kernel
def truth(x, y):
    ct.store(y, (0,), ct.load(x, (0,), (8,)).astype(ct.bool_).astype(ct.int32))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_every_float_but_zero_is_true(library, run, dtype):
    x = library.array(np.array([0, -0.0, 0.25, 1, 2, -4, np.inf, np.nan]), dtype)
    y = library.array(np.zeros(8), "int32")
    run(1, truth, (x, y))
    np.testing.assert_array_equal(wide(y), [0, 0, 1, 1, 1, 1, 1, 1])


def larger_and_its_place(a, i, b, j):
    return ct.maximum(a, b), ct.where((a > b) | ((a == b) & (i < j)), i, j)


@ct.kernel
def argmax(x, place, width: Size):
    tiles = ct.load(x, (0,), (width,)), ct.arange(width, dtype=ct.int32)
    ct.store(place, (0,), ct.reduce(tiles, 0, larger_and_its_place, (-np.inf, 0))[1])


@pytest.mark.parametrize("width", [64, 512, 16384])
def test_a_combiner_may_use_one_tile_for_another(library, width):
    x, place = library.array(np.arange(width) == 4, "float32"), library.array(np.zeros(1), "int32")
    cutile.launch(None, 1, argmax, (x, place, width))
    assert wide(place) == [4]

"""The benchmark's arithmetic, on figures that are made up."""

import math

import numpy as np
import pytest

from bench.case import Rows, error_of
from bench.figures import Figures, mean_ratio
from bench.job import BenchError
from bench.measure import take_turns
from bench.report import machine_rates, rounded
from bench.suite.common import in_rows, sample
from bench.targets import measured_targets


def kernel(name: str = "k", **times: float) -> Figures:
    return Figures(name, rounds_ms={timed: [ms] for timed, ms in times.items()})


def verdicts(device: str, *kernels: Figures, empty: Figures | None = None) -> dict[str, tuple[str, str]]:
    rows = [target.cells() for target in measured_targets(device, list(kernels), empty)]
    return {what: (measured, verdict) for what, measured, _, verdict in rows}


def test_an_error_is_a_part_of_the_largest_output() -> None:
    assert error_of({0: np.array([1.5, -4], np.float32)}, {0: np.array([1.0, -4])}) == 0.125


def test_a_nan_in_any_output_is_no_small_error() -> None:
    outputs = {0: np.array([1.0]), 1: np.array([1.0, np.nan])}
    assert math.isnan(error_of(outputs, {0: np.array([1.0]), 1: np.array([1.0, 1.0])}))


def test_integers_must_be_equal() -> None:
    output = {0: np.array([4_000_000_000], np.uint32)}
    assert error_of(output, {0: np.array([4_000_000_000])}) == 0
    assert error_of(output, {0: np.array([4_000_000_001])}) == math.inf


def test_only_sampled_rows_are_compared() -> None:
    output = {0: np.arange(6.0)}
    assert error_of(output, {0: Rows(np.array([2]), np.array([[4.0, 5]]))}) == 0
    assert error_of(output, {0: Rows(np.array([1]), np.array([[4.0, 5]]))}) == 0.4


def test_a_sample_holds_both_ends_and_no_index_twice() -> None:
    assert sample(3, 10).tolist() == [0, 1, 2]
    indices = sample(1000, 100)
    assert (indices[0], indices[-1]) == (0, 999)
    assert (np.diff(indices) > 0).all()


def test_a_long_dispatch_is_folded_into_rows() -> None:
    assert in_rows(65535) == (65535, 1, 1)
    assert in_rows(65537) == (32769, 2, 1)


def test_a_ratio_is_of_medians_and_against_the_faster_peer() -> None:
    figures = Figures("k", rounds_ms={"lanework": [2, 90, 1], "wgpu": [8, 8, 1], "dawn": [7, 6, 5]})
    assert figures.ratio == 3
    assert kernel(wgpu=1).ratio is None
    assert mean_ratio([figures, kernel(lanework=1, wgpu=12), kernel(lanework=1)]) == pytest.approx(6)


def test_a_roofline_is_the_longer_of_the_copy_and_the_multiply_adds() -> None:
    assert kernel(lanework=10, copy=2, fma=5).of_roofline == 0.5
    assert kernel(lanework=100, copy=85, fma=5).at_roofline
    assert not kernel(lanework=100, copy=84).at_roofline
    assert not kernel(lanework=100).at_roofline


def test_a_kernel_at_its_roofline_has_passed_whatever_its_ratio() -> None:
    bound, free = (
        kernel("bound", lanework=10, lavapipe=20, copy=9),
        kernel("free", lanework=1, lavapipe=32, copy=0.1),
    )
    assert verdicts("cpu", bound, free) == {
        "geometric mean of 2 kernels": ("8.00x", "MISSED"),
        "geometric mean of the 1 under 85% of their roofline": ("32.00x", "met"),
        "worst ratio: free": ("32.00x", "met"),
    }
    assert verdicts("cpu", bound)["worst ratio: bound"] == ("2.00x", "at its roofline")


def test_the_other_targets_of_the_cpu() -> None:
    gemm = kernel("gemm", lanework=40, openblas=15, one_thread=76, two_threads=40, copy=1, cached_compile=21)
    gemm.rounds_ms |= {"lanework_cold_compile": [400], "lavapipe_cold_compile": [1000]}
    stream = kernel("stream", lanework=10, copy=8)
    stream.element_wise = True
    assert verdicts("cpu", gemm, stream, empty=kernel(lanework=0.004)) == {
        "gemm against OpenBLAS": ("38%", "MISSED"),
        "stream against a copy": ("80%", "met"),
        "gemm, two threads against one": ("1.90x", "met"),
        "an empty dispatch": ("4.0 µs", "met"),
        "gemm, cold compile against lavapipe's": ("40%", "met"),
        "gemm, cached compile": ("21.0 ms", "MISSED"),
    }


def test_the_targets_of_the_gpu() -> None:
    assert verdicts(
        "cuda", kernel("a", lanework=0.09, wgpu=0.36), kernel("b", lanework=1, wgpu=2, dawn=0.81)
    ) == {
        "geometric mean of 2 kernels": ("1.80x", "met"),
        "worst ratio: b": ("0.81x", "MISSED"),
        "shortest kernel: a": ("90.0 µs", "MISSED"),
    }


def test_timers_take_turns_and_one_that_fails_drops_out() -> None:
    calls: list[str] = []

    def timer(name: str) -> float:
        calls.append(name)
        if calls == list("abab"):
            raise BenchError("lost")
        return len(calls)

    figures = Figures("k")
    take_turns({"a": lambda: timer("a"), "b": lambda: timer("b")}, 3, figures)
    assert (figures.rounds_ms, figures.failures) == ({"a": [1, 3, 5]}, ["b: lost"])


def test_the_rate_of_a_copy_leaves_out_what_a_cache_holds() -> None:
    large = Figures("large", least_bytes=10**8, least_flops=10**9, rounds_ms={"copy": [5], "fma": [10]})
    small = Figures("small", least_bytes=10**6, rounds_ms={"copy": [0.001]})
    assert machine_rates([large, small]) == {"copy_gb_per_s": 20, "fma_gflop_per_s": 100}


def test_json_gets_no_nan() -> None:
    assert rounded({"a": [1.234567, math.nan, math.inf, 123456789]}) == {"a": [1.2346, None, None, 123456789]}

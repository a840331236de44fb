"""The benchmark's kernels and the seeds as objects, at their small sizes."""

import platform

import pytest

from bench.case import error_of
from bench.job import Job
from bench.objects import ObjectProgram, are_identical
from bench.on_lanework import Lanework
from bench.suite import KERNELS
from bench.suite.seeds import HLSL_MATMUL
from bench.suite.tile_seeds import TILE_SEEDS
from program import PROGRAM

CASES = [kernel.small for kernel in (*KERNELS, HLSL_MATMUL, *TILE_SEEDS)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_an_object_is_right_and_agrees_with_the_jit(case, architecture, tmp_path):
    if not case.shader.exists():
        pytest.skip("shared/seeds is absent")
    lanework, job = Lanework(PROGRAM, "cpu"), Job(case, tmp_path)
    outputs = ObjectProgram(lanework, job, architecture).outputs()
    assert error_of(outputs, job.expected) <= case.tolerance
    if architecture == platform.machine():
        assert are_identical(outputs, lanework.load(job)[1])

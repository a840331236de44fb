"""HLSL as people write it. NumPy gives the results, and Slang shows that those are what the HLSL means."""

from pathlib import Path

import numpy as np
import pytest

import lavapipe
import slang
from hlsl_cases import CASES, SHADERS
from program import lanework

each_shader = pytest.mark.parametrize("name", sorted(path.stem for path in SHADERS.glob("*.hlsl")))


def assert_close(actual, expected, tolerance):
    if expected.dtype.names:
        for member in expected.dtype.names:
            assert_close(actual[member], expected[member], tolerance)
    elif expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)


def assert_results(buffers, case):
    for name, expected in case.expected.items():
        assert_close(np.frombuffer(buffers[name], expected.dtype), expected.ravel(), case.tolerance)


def run(command, name, *options):
    """Gives the program's output, once the results have been judged."""
    case = CASES[name](np.random.default_rng(0), 32)
    words = ["--workgroups=" + ",".join(map(str, case.workgroups))]
    words += [f"-D{macro}={value}" for macro, value in case.defines.items()]
    for buffer, data in case.buffers().items():
        Path(f"{buffer}.bin").write_bytes(data)
        words += [f"--bind={'$Globals' if buffer == 'globalParams' else buffer}={buffer}.bin"]
    words += [f"--save={buffer}={buffer}.bin" for buffer in case.expected]
    output = lanework(command, SHADERS / f"{name}.hlsl", *words, *options).text()
    assert_results({buffer: Path(f"{buffer}.bin").read_bytes() for buffer in case.expected}, case)
    return output


@each_shader
def test_on_each_device(name, device):
    assert run("run", name, "--device", device) == ""


@each_shader
def test_under_the_checker(name):
    assert ": no findings in " in run("check", name)


@each_shader
@pytest.mark.skipif(bool(slang.why_nothing_runs()), reason=slang.why_nothing_runs())
def test_through_slang(name):
    case = CASES[name](np.random.default_rng(0), lavapipe.WAVE_SIZE)
    results = slang.run(SHADERS / f"{name}.hlsl", case.workgroups, case.buffers(), defines=case.defines)
    assert_results(results, case)

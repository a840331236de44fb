"""Random tile programs agree with the interpreter. LANEWORK_TILE_SEEDS=FIRST:END tries other seeds."""

import os
import runpy

import cuda.tile as ct
import numpy as np
import pytest
from random_tiles import EXTENT, OUTPUTS, generate

from lanework import cutile
from references import Library, wide

BLOCKS = 3
SEEDS = range(*map(int, os.environ.get("LANEWORK_TILE_SEEDS", "0:30").split(":")))


def arrays_in(library, seed):
    """For two seeds in three, the rows are whole vectors. For one in two, `scratch` is column-major."""
    random, extent = np.random.default_rng(0), EXTENT + (2 if seed % 3 else 0)
    shapes = [(extent, extent), (BLOCKS, extent, extent), (BLOCKS, OUTPUTS, 4096)]
    x, scratch, out = (library.array(random.integers(-999, 999, shape), "int32") for shape in shapes)
    return x, x.T, scratch.swapaxes(1, 2) if seed % 2 else scratch, out


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["numpy-cpu", "torch-cuda", "gpu-layout"])
def test_a_random_program_agrees_with_the_interpreter(name, seed, tmp_path, monkeypatch):
    found = arrays_in(Library("numpy-cpu" if name == "gpu-layout" else name), seed)
    expected = arrays_in(Library("numpy-cpu"), seed)
    (tmp_path / "program.py").write_text(generate(seed))
    kernel = runpy.run_path(str(tmp_path / "program.py"))["kernel"]
    assert isinstance(kernel, ct.kernel)

    assert cutile.check(BLOCKS, kernel, expected) == []
    if name == "gpu-layout":
        monkeypatch.setenv("LANEWORK_CHECK_GPU_LAYOUT", "1")
        assert [one for one in cutile.check(BLOCKS, kernel, found) if one.kind != "unwritten"] == []
    else:
        cutile.launch(None, BLOCKS, kernel, found)
    for ours, theirs in zip(found[2:], expected[2:], strict=True):
        np.testing.assert_array_equal(wide(ours), theirs)

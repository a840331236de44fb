"""Each example against NumPy, at sizes that fill no workgroup."""

import json
import re
import subprocess
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import pictures
from program import PROGRAM, ROOT, lanework

EXAMPLES = ROOT / "examples"


def run_example(
    name: str, device: str, inputs: dict[str, NDArray[Any]], output: str, *words: str
) -> NDArray[Any]:
    arguments = ["--device", device, "--save", f"{output}=out.npy", *words]
    for binding, array in inputs.items():
        np.save(f"{binding}.npy", array)
        arguments += ["--bind", f"{binding}={binding}.npy"]
    lanework("run", EXAMPLES / name, *arguments).text()
    return np.asarray(np.load("out.npy"))


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.[wh][gl]sl")))
def test_an_example_runs_with_no_options(name: str) -> None:
    assert re.search(r" (elements|texels of \w+)\n  \[", lanework("run", EXAMPLES / name).text())


def test_matmul(device: str) -> None:
    m, n, k = 70, 131, 37
    rng = np.random.default_rng(0)
    a, b = (rng.uniform(-1, 1, shape).astype(np.float32) for shape in [(m, k), (k, n)])
    inputs = {"a": a, "b": b, "c": np.full((m, n), np.nan, np.float32)}
    size = json.dumps({"m": m, "n": n, "k": k})
    c = run_example("matmul.wgsl", device, inputs, "c", "--workgroups", "3,2", "--bind", f"size={size}")
    np.testing.assert_allclose(c, a.astype(np.float64) @ b, rtol=0, atol=1e-5)


@pytest.mark.parametrize("width", [1, 64, 256])
def test_reduce(device: str, width: int) -> None:
    values = np.random.default_rng(0).integers(-100, 100, 10_007).astype(np.float32)
    sums = run_example("reduce.wgsl", device, {"values": values}, "sums", "--set", f"width={width}")
    owners = np.arange(values.size) // width % 16
    np.testing.assert_array_equal(sums, np.bincount(owners, values))


def test_blur(device: str) -> None:
    height, width, sigma = 21, 35, 1.2
    image = np.random.default_rng(0).integers(0, 256, (height, width, 4), dtype=np.uint8)
    pixels = image.view(np.uint32)
    params = json.dumps({"width": width, "height": height, "sigma": sigma})
    words = ["--workgroups", "3,2", "--bind", f"params={params}"]
    blurred = run_example("blur.wgsl", device, {"image": pixels, "blurred": 0 * pixels}, "blurred", *words)

    line = np.exp(-(np.arange(-2, 3) ** 2) / (2 * sigma**2))
    padded = np.pad(image, [(2, 2), (2, 2), (0, 0)], mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), axis=(0, 1))
    np.testing.assert_allclose(
        blurred.view(np.uint8), windows @ line @ line / line.sum() ** 2, rtol=0, atol=0.501
    )


@pytest.mark.parametrize("threads", [16, 256])
def test_softmax(device: str, threads: int) -> None:
    logits = np.random.default_rng(0).uniform(90, 110, (3, 131)).astype(np.float32)
    inputs = {"logits": logits, "probabilities": 0 * logits}
    words = ["--workgroups", "3", "--bind", 'Shape={"columns": 131}', f"-DTHREADS={threads}"]
    powers = np.exp(logits.astype(np.float64))
    probabilities = run_example("softmax.hlsl", device, inputs, "probabilities", *words)
    np.testing.assert_allclose(probabilities, powers / powers.sum(1, keepdims=True), rtol=1e-5)


def test_swirl(device: str) -> None:
    """A linear filter gives a ramp's exact value, so the result shows where each texel looked."""
    y, x = np.mgrid[:31, :45] + 0.5
    ramps = np.dstack([x / 45, y / 31]).astype(np.float32)
    result = run_example("swirl.wgsl", device, {"picture": ramps}, "result", "--bind", "result=zeros:45x31")
    at = x - 22.5 + 1j * (y - 15.5)
    turned = at * np.exp(3j * np.exp(-8 * abs(at) ** 2 / 31**2))
    expected = 255 * (np.dstack([turned.real / 45, turned.imag / 31]) + 0.5)
    np.testing.assert_allclose(result[3:-3, 3:-3, :2], expected[3:-3, 3:-3], rtol=0, atol=0.51)


def test_the_manuals_pictures_are_what_the_examples_make() -> None:
    lanework(
        "run", EXAMPLES / "spheres.wgsl", "--save", "picture=spheres.png", "--save", "picture=a.npy"
    ).text()
    lanework("run", EXAMPLES / "swirl.wgsl", "--bind", "picture=spheres.png", "--save", "result=b.npy").text()
    for made, shown in ("a.npy", "spheres.png"), ("b.npy", "swirl.png"):
        assert np.abs(np.load(made).astype(int) - pictures.decode(EXAMPLES / shown)).mean() < 0.1


def test_the_program_that_uses_the_api(device: str) -> None:
    output = subprocess.check_output([PROGRAM.with_name("example_saxpy"), device], text=True)
    assert output == "y = 1, 3, 5, ..., 1999\n"


def test_the_layer_norm_on_tiles(device: str) -> None:
    row = np.arange(1001)
    y = (row - row.mean()) / row.std()
    output = subprocess.check_output([PROGRAM.with_name("example_tile_layer_norm"), device], text=True)
    assert output == f"y = {y[0]:.3f}, {y[1]:.3f}, ..., {y[-1]:.3f}\nfindings: 0\n"


def test_the_manual_shows_that_kernel() -> None:
    kernel = (EXAMPLES.parent / "docs/tile.md").read_text().split("```cpp\n")[1].split("```")[0]
    assert kernel in (EXAMPLES / "tile_layer_norm.cpp").read_text()

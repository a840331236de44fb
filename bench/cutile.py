"""Times Tile IR kernels beside PyTorch's own operations. See docs/cutile.md."""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cuda.tile as ct
import torch
from torch.nn import functional

import lanework
from bench import cutile_kernels as kernels
from bench.ops.dense import sparsemax_by_sorting
from bench.suite.seeds import SEEDS
from lanework import cutile

EPS = 1e-5


class Case(NamedTuple):
    name: str
    ours: Callable[[], object]
    output: torch.Tensor
    theirs: Callable[[], torch.Tensor]
    launch: tuple[str, Any, tuple[Any, ...]] | None = None
    """The name, grid and arguments of a kernel that is a bytecode file."""


def seed(name: str, grid: Any, *arguments: Any, theirs: Callable[[], torch.Tensor]) -> Case:
    """The first argument is the output."""
    kernel = lanework.compile(SEEDS / f"tile_ir/{name}.tileirbc", device=arguments[0].device.type)
    bindings = {f"arg{i}": value for i, value in enumerate(arguments)}
    title = f"{name} {list(arguments[0].shape)}"
    return Case(title, lambda: kernel(grid, **bindings), arguments[0], theirs, (name, grid, arguments))


def from_cubin(folder: Path, name: str, grid: Any, arguments: tuple[Any, ...]) -> Callable[[], object]:
    """Launches the code that NVIDIA's `tileiras` made of a bytecode file."""
    driver, module, function = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    if driver.cuModuleLoadData(ctypes.byref(module), (folder / f"{name}.cubin").read_bytes()):
        raise RuntimeError(f"cannot load the cubin of {name}")
    driver.cuModuleGetFunction(ctypes.byref(function), module, f"{name}_entry".encode())
    kinds: dict[type, Any] = {int: ctypes.c_int32, float: ctypes.c_float}
    values = [
        kinds[type(one)](one) if type(one) in kinds else ctypes.c_void_p(one.data_ptr()) for one in arguments
    ]
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    x, y = grid if isinstance(grid, tuple) else (grid, 1)
    return lambda: (driver.cuLaunchKernel(function, x, y, 1, 1, 1, 1, 0, None, pointers, None), values)


def plain(
    function: Any, grid: Any, *arguments: Any, output: torch.Tensor, theirs: Callable[[], torch.Tensor]
) -> Case:
    kernel = ct.kernel(function)
    name = f"{function.__name__} {list(output.shape)}"
    return Case(name, lambda: cutile.launch(None, grid, kernel, arguments), output, theirs)


def seeds(scale: int) -> Iterator[Case]:
    rows, n = 4096 * scale, 1024
    x, out, weight, bias = torch.randn(rows, n), torch.empty(rows, n), torch.randn(n), torch.randn(n)
    both = (out, rows, n, n, 1, 1, 1024, n, 1, x, rows, n, n, 1)
    affine = (*both, weight, n, 1, bias, n, 1, 1)
    yield seed(
        "layer_norm_f32",
        rows,
        *affine,
        1,
        EPS,
        0.0,
        theirs=lambda: functional.layer_norm(x, (n,), weight, bias),
    )
    yield seed(
        "rms_norm_f32", rows, *affine, 0, EPS, 0.0, theirs=lambda: functional.rms_norm(x, (n,), weight, EPS)
    )
    yield seed("sparsemax_f32", rows, *both, theirs=lambda: sparsemax_by_sorting(x))
    wide = x.view(-1, 16384)
    yield seed(
        "sparsemax_f32_wide",
        len(wide),
        out.view(wide.shape),
        wide,
        *wide.shape,
        theirs=lambda: sparsemax_by_sorting(wide),
    )

    images = torch.randn(2 * scale, 320, 64, 64)
    normed, size = torch.empty_like(images), images.numel()
    gain, shift, mean, variance = torch.rand(4, 320) + 0.5
    channels = (normed, images, gain, shift)
    yield seed(
        "group_norm_f32",
        (len(images), 32),
        *channels,
        320,
        32,
        4096,
        EPS,
        theirs=lambda: functional.group_norm(images, 32, gain, shift),
    )
    yield seed(
        "batch_norm_inference_f32", size // 128, *channels, mean, variance, 320, 4096, 1, 1, 1, 1, EPS, size,
        theirs=lambda: functional.batch_norm(images, mean, variance, gain, shift),
    )  # fmt: skip


def plain_kernels(scale: int) -> Iterator[Case]:
    x = torch.randn(4096 * scale, 1024)
    y, turned = torch.empty_like(x), torch.empty(x.T.shape)
    yield plain(kernels.softmax, len(x), x, y, 1024, output=y, theirs=lambda: x.softmax(1))
    yield plain(kernels.transpose, (len(x) // 32, 32), x, turned, 32, output=turned, theirs=x.T.contiguous)
    a, b, c = torch.randn(3, 1024, 1024)
    yield plain(kernels.product, (8, 8), a, b, c, 128, 128, 32, output=c, theirs=lambda: a @ b)
    q, k, v, out = torch.randn(4, 8 * scale, 1024, 64)
    yield plain(
        kernels.causal_attention, (16, len(q)), q, k, v, out, 64, 64, 64, output=out,
        theirs=lambda: functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0],
    )  # fmt: skip


def microseconds(work: Callable[[], object], is_on_gpu: bool, calls: int = 0) -> float:
    """The mean over a batch of calls, which on a GPU are queued back to back."""
    calls = calls or (50 if is_on_gpu else 3)
    start = time.perf_counter()
    for _ in range(calls):
        work()
    if is_on_gpu:
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", default="", help="a part of the names of the cases to run")
    parser.add_argument(
        "--cubins", type=Path, help="a folder of tileiras's NAME.cubin, to time in place of PyTorch"
    )
    options = parser.parse_args()
    torch.set_default_device(options.device)
    is_on_gpu = options.device == "cuda"
    scale = 16 if is_on_gpu else 1
    print(f"{'kernel':<46}{'lanework µs':>12}{'peer µs':>12}{'ratio':>7}")
    for case in [*(seeds(scale) if SEEDS.exists() else ()), *plain_kernels(scale)]:
        if options.only not in case.name:
            continue
        peer = from_cubin(options.cubins, *case.launch) if options.cubins and case.launch else case.theirs
        for work in (case.ours,) if peer is case.theirs else (case.ours, peer):
            case.output.zero_()
            work()
            torch.testing.assert_close(case.output, case.theirs(), rtol=1e-3, atol=1e-3)
        rounds = [[microseconds(work, is_on_gpu) for work in (case.ours, peer)] for _ in range(5)]
        ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{case.name:<46}{ours:>12.0f}{theirs:>12.0f}{theirs / ours:>7.2f}")


if __name__ == "__main__":
    main()

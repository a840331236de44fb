"""Times a product and a causal attention in cuTile, at many tile sizes, on a GPU. See docs/cutile.md."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cuda.tile as ct
import torch
from cuda.tile import compilation
from torch.nn import functional

from bench import cutile_kernels as kernels
from bench.cutile import from_cubin, microseconds
from lanework import cutile

SIDE, HEADS, WIDTH = 4096, 32, 128


class Case(NamedTuple):
    function: Any
    tile: tuple[int, ...]
    grid: tuple[int, int]
    shapes: list[tuple[int, ...]]
    """Of the f16 arrays, of which the last is the output."""
    reference: Callable[..., torch.Tensor]

    @property
    def name(self) -> str:
        return "_".join([self.function.__name__, *map(str, self.tile)])


def attend(*arrays: torch.Tensor) -> torch.Tensor:
    q, k, v = (one[None] for one in arrays)
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)[0]


def cases() -> Iterator[Case]:
    for tile in [
        (64, 64, 32),
        (64, 64, 64),
        (64, 128, 64),
        (128, 64, 64),
        (128, 128, 32),
        (128, 128, 64),
        (128, 128, 128),
        (128, 256, 64),
        (256, 128, 64),
    ]:
        yield Case(
            kernels.product, tile, (SIDE // tile[0], SIDE // tile[1]), [(SIDE, SIDE)] * 3, torch.matmul
        )
    for tile in [
        (64, 64, WIDTH),
        (64, 128, WIDTH),
        (128, 64, WIDTH),
        (128, 128, WIDTH),
        (64, 64, 64),
        (128, 128, 64),
    ]:
        yield Case(
            kernels.causal_attention, tile, (SIDE // tile[0], HEADS), [(HEADS, SIDE, tile[2])] * 4, attend
        )


def export(case: Case, folder: Path) -> None:
    """Compiles a case with `tileiras`, which is told all that cuTile's own launch would tell it."""
    rank = len(case.shapes[0])
    array = compilation.ArrayConstraint(
        ct.float16,
        rank,
        index_dtype=ct.int32,
        stride_lower_bound_incl=0,
        alias_groups=(),
        may_alias_internally=False,
        stride_constant=[*[None] * (rank - 1), 1],
        stride_divisible_by=[*[8] * (rank - 1), 1],
        shape_divisible_by=16,
        base_addr_divisible_by=16,
    )
    parameters = [*[array] * len(case.shapes), *map(compilation.ConstantConstraint, case.tile)]
    signature = compilation.KernelSignature(
        parameters, compilation.CallingConvention.cutile_python_v1(), f"{case.name}_entry"
    )
    with (folder / f"{case.name}.cubin").open("wb") as file:
        compilation.export_kernel(
            ct.kernel(case.function), [signature], file, gpu_code="sm_90", output_format="cubin"
        )


def measure(case: Case, folder: Path | None) -> str:
    *inputs, output = arrays = [
        torch.randn(shape, dtype=torch.float16, device="cuda") for shape in case.shapes
    ]
    kernel = ct.kernel(case.function)
    works: list[Callable[[], object]] = [
        lambda: cutile.launch(None, case.grid, kernel, (*arrays, *case.tile))
    ]
    if folder:
        flat = tuple(part for one in arrays for part in (one, *one.shape, *one.stride()))
        works.append(from_cubin(folder, case.name, case.grid, flat))
    expected = case.reference(*(one[:1].double() if one.ndim == 3 else one.double() for one in inputs))
    errors = []
    for work in works:
        output.zero_()
        work()
        errors.append(float((output[: len(expected)] - expected).abs().max() / expected.abs().max()))
    works.append(lambda: case.reference(*inputs))
    rounds = [[microseconds(work, is_on_gpu=True, calls=10) for work in works] for _ in range(3)]
    times = [statistics.median(own) for own in zip(*rounds, strict=True)]
    columns = [f"{time:>10.0f}{error:>8.0e}" for time, error in zip(times, errors, strict=False)]
    return f"{case.name:<30}{''.join(columns)}{times[-1]:>10.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--export", type=Path, help="only write tileiras's cubins to this folder; that needs no GPU"
    )
    parser.add_argument("--cubins", type=Path, help="a folder that --export wrote, to time too")
    options = parser.parse_args()
    if not options.export:
        peer = f"{'tileiras':>18}" if options.cubins else ""
        print(f"{'µs and error':<30}{'lanework':>18}{peer}{'PyTorch':>10}")
    for case in cases():
        if options.export:
            export(case, options.export)
        else:
            print(measure(case, options.cubins))


if __name__ == "__main__":
    main()

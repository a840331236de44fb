"""Times every operation beside PyTorch, on shapes, types and layouts drawn from a seed."""

import argparse
import math
import random
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from bench.ops.clocks import GraphClock, HostClock
from bench.ops.dense import TOLERANCES as LOOSER_TOLERANCES
from bench.ops.dense import sparsemax_by_sorting
from bench.ops.quantized import dequantized, random_blocks
from lanework import ops

TOLERANCES = LOOSER_TOLERANCES | {torch.float32: 2e-5}
WIDTHS = (256, 384, 576, 768, 896, 1024, 1536, 2048, 2560, 3072, 3584, 4096, 5120, 8192, 11008, 14336)
TOKENS = (1, 2, 4, 7, 16, 32, 50, 77, 128, 197, 256, 512, 1024, 1500, 2048, 4096, 8192)
CHANNELS = (32, 64, 96, 128, 256, 320, 512, 640, 1024, 1280, 2048)
SIDES = (1, 4, 7, 8, 14, 16, 28, 32, 56, 64, 112, 128, 256)


class Case(NamedTuple):
    name: str
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    """Given the same arguments in float64, it is also the reference."""
    make_arguments: Callable[[], list[torch.Tensor]]


class Drawing:
    """Draws the cases, no larger than a device can time in a moment."""

    def __init__(self, seed: int, device: str) -> None:
        self.pick, self.device = random.Random(seed).choice, device
        self.most_elements, self.most_terms = (1 << 26, 1 << 36) if device == "cuda" else (1 << 23, 1 << 30)
        self.dtype = torch.float32

    def cases(self) -> Iterator[Case]:
        kinds = (
            self.linear,
            self.layer_norm,
            self.linear,
            self.group_norm,
            self.batched,
            self.rms_norm,
            self.q4,
            self.batch_norm,
            self.gradient,
            self.sparsemax,
        )
        while True:
            for kind in kinds:
                self.dtype = self.pick(list(TOLERANCES))
                case = kind()
                yield case._replace(name=f"{case.name} {str(self.dtype).removeprefix('torch.')}")

    def sizes(self, limit: int, *choices: tuple[int, ...]) -> list[int]:
        while math.prod(sizes := [self.pick(own) for own in choices]) > limit:
            pass
        return sizes

    def maker(self, *shapes: tuple[int, ...]) -> Callable[[], list[torch.Tensor]]:
        dtype = self.dtype
        return lambda: [torch.randn(shape, dtype=dtype, device=self.device) for shape in shapes]

    def product(self, batch: tuple[int, ...], m: int, n: int, k: int, turned: str) -> Case:
        """`turned` names the factors that are transposed views."""
        make = self.maker(
            (*batch, *((k, m) if turned == "a" else (m, k))), (*batch, *((n, k) if turned == "b" else (k, n)))
        )
        return Case(
            f"matmul {'x'.join(map(str, (*batch, m, n, k)))}{turned and f' {turned}.T'}",
            ops.matmul,
            torch.matmul,
            lambda: [one.mT if name == turned else one for name, one in zip("ab", make(), strict=True)],
        )

    def linear(self) -> Case:
        m, n, k = self.sizes(self.most_terms, TOKENS, WIDTHS, WIDTHS)
        return self.product((), m, n, k, self.pick(["b", "b", ""]))

    def batched(self) -> Case:
        lengths = (4, 8, 16, 49, 64, 128, 197, 512, 1024)
        batch, m, n, k = self.sizes(
            self.most_terms // 8, (12, 32, 96, 512, 4096), lengths, lengths, (8, 16, 32, 64, 80, 128)
        )
        return self.product((batch,), m, n, k, self.pick(["b", ""]))

    def gradient(self) -> Case:
        sides = (8, 16, 64, 128, 768)
        m, n, k = self.sizes(self.most_terms // 8, sides, sides, (4096, 16384, 50000, 131072))
        return self.product((), m, n, k, "a")

    def rows(self) -> tuple[int, int]:
        lengths = (8, 16, 32, 64, 96, 128, *WIDTHS, 131072, 1 << 20)
        rows, length = self.sizes(self.most_elements, (*TOKENS, 32768, 131072), lengths)
        return rows, length

    def layer_norm(self) -> Case:
        rows, n = self.rows()
        return Case(
            f"layer_norm {rows}x{n}",
            ops.layer_norm,
            lambda x, w, b: functional.layer_norm(x, (n,), w, b),
            self.maker((rows, n), (n,), (n,)),
        )

    def rms_norm(self) -> Case:
        rows, n = self.rows()
        return Case(
            f"rms_norm {rows}x{n}",
            ops.rms_norm,
            lambda x, w: functional.rms_norm(x, (n,), w, 1e-6),
            self.maker((rows, n), (n,)),
        )

    def sparsemax(self) -> Case:
        rows, n = self.sizes(self.most_elements // 8, TOKENS, (16, 64, 128, 512, 1000, 4096, 32000))
        return Case(f"sparsemax {rows}x{n}", ops.sparsemax, sparsemax_by_sorting, self.maker((rows, n)))

    def images(self, name: str, ours: Callable[..., Any], theirs: Callable[..., Any], vectors: int) -> Case:
        samples, channels, area = self.sizes(
            self.most_elements, (1, 2, 8, 32, 128), CHANNELS, tuple(side**2 for side in SIDES[1:])
        )
        shape = samples, channels, math.isqrt(area), math.isqrt(area)
        layout = self.pick([torch.contiguous_format, torch.channels_last])
        make = self.maker(shape, *[(channels,)] * vectors)

        def make_arguments() -> list[torch.Tensor]:
            x, *others = make()
            return [x.contiguous(memory_format=layout), *(one.abs() + 0.5 for one in others)]

        suffix = " channels last" if layout == torch.channels_last else ""
        return Case(f"{name} {'x'.join(map(str, shape))}{suffix}", ours, theirs, make_arguments)

    def group_norm(self) -> Case:
        groups = self.pick([1, 8, 32, 32])
        return self.images(
            f"group_norm/{groups}",
            lambda x, w, b: ops.group_norm(x, groups, w, b),
            lambda x, w, b: functional.group_norm(x, groups, w, b),
            2,
        )

    def batch_norm(self) -> Case:
        return self.images("batch_norm", ops.batch_norm, functional.batch_norm, 4)

    def q4(self) -> Case:
        """PyTorch multiplies by a dense copy of the weights."""
        tokens, n, k = self.sizes(self.most_terms, TOKENS, WIDTHS, WIDTHS)
        is_gated, dtype, packed = self.pick([False, True]), self.dtype, []
        make = self.maker((tokens, k))

        def make_arguments() -> list[torch.Tensor]:
            dense = []
            for matrix in range(1 + is_gated):
                blocks = random_blocks(np.random.default_rng(matrix), n, k)
                packed.append(ops.Q4_0(blocks, (n, k), self.device))
                dense.append(dequantized(blocks, self.device).to(dtype))
            return [*make(), *dense]

        if is_gated:
            return Case(
                f"swiglu {tokens}x{n}x{k}",
                lambda x, *_: ops.swiglu(x, *packed),
                lambda x, gate, up: functional.silu(x @ gate.T) * (x @ up.T),
                make_arguments,
            )
        return Case(
            f"q4_matmul {tokens}x{n}x{k}",
            lambda x, _: ops.q4_matmul(x, *packed),
            lambda x, w: x @ w.T,
            make_arguments,
        )


def measure(case: Case, device: str) -> float:
    """Checks the result, prints a line, and returns PyTorch's time over lanework's."""
    arguments = case.make_arguments()
    expected = case.theirs(*(one.double() for one in arguments))
    clocks = [
        (GraphClock if device == "cuda" else HostClock)([partial(work, *arguments)])
        for work in (case.ours, case.theirs)
    ]
    errors = [float((clock.output - expected).abs().max() / expected.abs().max()) for clock in clocks]
    if not errors[0] <= TOLERANCES[arguments[0].dtype]:
        raise AssertionError(f"{case.name} has an error of {errors[0]:.0e}")
    rounds = [[clock.us() for clock in clocks] for _ in range(3)]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(
        f"{case.name:<56}{ours:>10.1f}{errors[0]:>7.0e}{theirs:>10.1f}{errors[1]:>7.0e}{theirs / ours:>7.2f}",
        flush=True,
    )
    return float(theirs / ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--only", default="", help="a part of the names of the cases to run")
    options = parser.parse_args()
    print(f"{'µs and error':<56}{'lanework':>17}{'PyTorch':>17}{'ratio':>7}")
    drawn = zip(range(options.cases), Drawing(options.seed, options.device).cases(), strict=False)
    ratios = [measure(case, options.device) for _, case in drawn if options.only in case.name]
    slow = sum(ratio < 0.8 for ratio in ratios)
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean {mean:.2f}; worst {min(ratios):.2f}; {slow} of {len(ratios)} under 0.8")


if __name__ == "__main__":
    main()

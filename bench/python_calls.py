"""Measures Python call overhead, and how lanework and PyTorch slow each other down. See docs/python.md."""

import resource
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

import lanework

Work = Callable[[], object]

ROUNDS = 15

AXPY = """
struct Params { a: f32, n: u32, repeats: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= params.n { return; }
  var value = x[id.x];
  for (var i = 0u; i < params.repeats; i++) { value = value * params.a + 1; }
  y[id.x] = value;
}"""


def checked_call(kernel: lanework.Kernel, x: Any, y: Any, repeats: int) -> Work:
    params = {"a": 0.5, "n": len(x), "repeats": repeats}
    call = partial(kernel, workgroups=(len(x) // 64, 1, 1), params=params, x=x, y=y)
    call()
    expected = torch.as_tensor(x).double() * 0.5**repeats + 2 - 0.5 ** (repeats - 1)
    torch.testing.assert_close(torch.as_tensor(y), expected.float())
    return call


def microseconds_each(works: list[Work], count: int) -> list[float]:
    """Calls the functions round-robin, and returns the mean time of each."""
    totals = [0.0] * len(works)
    for _ in range(count):
        for i, work in enumerate(works):
            start = time.perf_counter()
            work()
            totals[i] += time.perf_counter() - start
    return [total / count * 1e6 for total in totals]


def small_calls(kernel: lanework.Kernel) -> None:
    x = torch.rand(256, device=kernel.device)
    arrays: dict[str, Any] = {"PyTorch": x} if x.is_cuda else {"NumPy": x.numpy(), "PyTorch": x}
    for name, array in arrays.items():
        call = checked_call(kernel, array, array * 0, 1)
        median = statistics.median(microseconds_each([call], 500)[0] for _ in range(ROUNDS))
        print(f"a call on {kernel.device} with a dict and two arrays of {name}: {median:.1f} µs")


def alternation(kernel: lanework.Kernel) -> None:
    print("| PyTorch | µs alone | in turns | lanework's µs alone | in turns |\n|---|--:|--:|--:|--:|")
    for side, count, repeats in [
        (128, 1 << 14, 64),
        (256, 1 << 17, 64),
        (512, 1 << 20, 64),
        (1024, 1 << 20, 512),
    ]:
        ours = checked_call(kernel, torch.rand(count), torch.empty(count), repeats)
        a = torch.rand(side, side)
        theirs: Work = partial(torch.mm, a, a, out=torch.empty_like(a))
        turns = max(4, (1 << 28) // side**3)
        rounds = []
        for _ in range(ROUNDS):
            times = []
            for works in ([theirs], [ours], [theirs, ours]):
                time.sleep(0.05)  # Let spinning worker threads go to sleep.
                microseconds_each(works, 2)
                times += microseconds_each(works, turns)
            rounds.append((times[0], times[2] / times[0], times[1], times[3] / times[1]))
        torch_us, torch_ratio, our_us, our_ratio = np.median(rounds, axis=0)
        print(f"| `mm` {side}³ | {torch_us:.0f} | {torch_ratio:.2f}x | {our_us:.0f} | {our_ratio:.2f}x |")


def memory() -> None:
    def peak_mib_after(numbers: range) -> float:
        for number in numbers:
            checked_call(
                lanework.compile(f"{AXPY} // {number}", cache=False), torch.rand(64), torch.empty(64), 1
            )
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    before = peak_mib_after(range(50))
    print(f"1,000 kernels compiled and dropped: {peak_mib_after(range(50, 1050)) - before:+.1f} MiB")


def main() -> None:
    memory()
    for device in lanework.devices().keys() - {"interp"}:
        small_calls(lanework.compile(AXPY, device=device))
    alternation(lanework.compile(AXPY))


if __name__ == "__main__":
    main()

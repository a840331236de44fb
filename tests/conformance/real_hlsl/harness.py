"""What a program is, and how it reaches a device."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

import lanework

SIZES = ("small", "medium", "large")
EVERY_SUBGROUP_SIZE = (4, 8, 16, 32, 64, 128)
TIMEOUT_SECONDS = 120
PROGRAMS = []


class MismatchError(Exception):
    pass


@dataclass(frozen=True)
class Program:
    name: str
    folder: str
    drive: Callable
    """Takes a Run, makes its dispatches, and then yields each result with its reference."""
    tolerance: float
    """The largest absolute difference, in the result's own units."""
    subgroup_sizes: tuple[int, ...]


def program(name, folder, tolerance=0, subgroup_sizes=(32,), **arguments):
    """Registers the function that it decorates, to be called with a Run and the arguments."""

    def register(function):
        PROGRAMS.append(Program(name, folder, partial(function, **arguments), tolerance, subgroup_sizes))
        return function

    return register


def groups(count, size):
    return -(-count // size)


@cache
def compiled(path, entry, device, subgroup_size, defines, include, overrides):
    return lanework.compile(
        path,
        entry,
        device,
        dict(overrides),
        defines=dict.fromkeys(defines.split()),
        include_folder=include,
        subgroup_size=subgroup_size,
    )


def call_on_gpu(kernel, workgroups, **bindings):
    """Copies each array there and back. One that is bound twice stays one."""
    import torch

    copies = {}

    def moved(value):
        if isinstance(value, lanework.Texture):
            return lanework.Texture(moved(value.levels), value.format)
        if isinstance(value, list | tuple):
            return [moved(item) for item in value]
        if not isinstance(value, np.ndarray):
            return value
        if id(value) not in copies:
            copies[id(value)] = value, torch.from_numpy(value).cuda()
        return copies[id(value)][1]

    kernel(workgroups, **{name: moved(value) for name, value in bindings.items()})
    for array, tensor in copies.values():
        array[...] = tensor.cpu().numpy()


class Run:
    """One run of a program, on data that is the same each time."""

    def __init__(self, program, options, subgroup_size, threads):
        self.random = np.random.default_rng(20)
        self.findings = {}
        self.kernel_seconds = self.reference_seconds = 0.0
        self._program, self._options, self._subgroup_size = program, options, subgroup_size
        self._limits = {"timeout": TIMEOUT_SECONDS} | ({"threads": threads} if threads else {})
        self._dispatched_at = time.perf_counter()

    def size(self, *choices):
        """One of a small, a medium and a large value."""
        return choices[SIZES.index(self._options.size)]

    def kernel(self, file, entry="main", defines="", include=".", **overrides):
        """A function that dispatches the entry point. It leaves out the bindings that this does not use."""
        folder, device = self._options.folder / self._program.folder, self._options.device
        settings = self._subgroup_size, defines, folder / include, tuple(overrides.items())
        return partial(self._dispatch, compiled(folder / file, entry, device, *settings))

    def measure_error(self):
        """Runs the program and returns its largest error, which must be within the tolerance."""
        pairs = list(self._program.drive(self))
        self.reference_seconds = time.perf_counter() - self._dispatched_at
        worst = 0.0
        for number, (found, expected) in enumerate(pairs):
            if np.shape(found) != np.shape(expected):
                raise MismatchError(f"result {number} has shape {np.shape(found)}, not {np.shape(expected)}")
            error = np.abs(np.asarray(found, np.float64) - expected)
            wrong = np.argwhere(~(error <= self._program.tolerance))
            if len(wrong):
                at = tuple(wrong[0].tolist())
                raise MismatchError(
                    f"result {number} has {found[at]} at {at}, not {expected[at]}; {len(wrong)} values differ"
                )
            worst = max(worst, error.max(initial=0))
        return worst

    def _dispatch(self, kernel, workgroups, **offered):
        used = {name.partition("[")[0] for name in kernel.bindings}
        bindings = {name: value for name, value in offered.items() if name in used} | self._limits
        start = time.perf_counter()
        if self._options.check:
            for finding in kernel.check(workgroups, **bindings):
                self.findings.setdefault((finding.kind, finding.file, finding.line, finding.column), finding)
        elif kernel.device == "cuda":
            call_on_gpu(kernel, workgroups, **bindings)
        else:
            kernel(workgroups, **bindings)
        self._dispatched_at = time.perf_counter()
        self.kernel_seconds += self._dispatched_at - start

"""Runs in a fresh virtual environment: runs and checks kernels, and prints what came of it as JSON."""

import json
from importlib import metadata
from pathlib import Path

import numpy as np

import lanework

SOURCE = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(4)
fn twice(@builtin(local_invocation_index) i: u32) { y[i] = 2 * x[i]; }
"""

twice = lanework.compile(SOURCE, device="cpu")
racy = lanework.compile(SOURCE.replace("x[i]", "y[3 - i] + x[i]"), device="cpu")
x = np.arange(4, dtype=np.float32)
y = np.zeros_like(x)
twice(workgroups=(1,), x=x, y=y)
findings = [kernel.check(workgroups=(1,), x=x, y=np.zeros_like(x)) for kernel in (twice, racy)]

mappings = [line.split(maxsplit=5) for line in Path("/proc/self/maps").read_text().splitlines()]
report = {
    "y": y.tolist(),
    "findings": [[finding.kind for finding in found] for found in findings],
    "libraries": sorted({fields[5] for fields in mappings if ".so" in fields[-1]}),
    "version": metadata.version("lanework"),
}
print(json.dumps(report))

"""Computes y = 2x + 1 with wgpu-py. It runs on lanework when WGPU_LIB_PATH is set: see docs/webgpu.md."""

import array

import wgpu
from wgpu.utils.compute import compute_with_buffers

SHADER = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = 2 * x[id.x] + 1;
}
"""

x = array.array("f", range(8))
results = compute_with_buffers({0: x}, {1: (len(x), "f")}, SHADER, n=len(x))
print(f"on {wgpu.utils.get_default_device().adapter.info['device']}: {results[1].tolist()}")

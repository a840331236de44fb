"""Runs a kernel on each block of a Dask array. The kernel travels to the workers as a pickle."""

import dask.array
import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import lanework

SILU = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x < arrayLength(&y) {
    y[id.x] = x[id.x] / (1 + exp(-x[id.x]));
  }
}
"""


def silu(block: NDArray[np.float32], kernel: lanework.Kernel) -> NDArray[np.float32]:
    result = np.empty(block.shape, np.float32)
    # Dask already keeps every core busy.
    kernel(workgroups=-(-block.size // 64), x=block, y=result, threads=1)
    return result


def main() -> None:
    kernel = lanework.compile(SILU)
    x = dask.array.random.default_rng(0).standard_normal((2000, 1000), dtype=np.float32, chunks=(500, 300))
    y = x.map_blocks(silu, kernel=kernel, meta=np.empty((0, 0), np.float32))
    # Give Client the address of a scheduler instead, and the same runs on many machines.
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster):
        ours, reference = dask.array.compute(y, x / (1 + np.exp(-x)))
        np.testing.assert_allclose(ours, reference, rtol=1e-5)
        print(f"{y.npartitions} blocks on {len(cluster.workers)} workers: the same as NumPy's")


if __name__ == "__main__":
    main()

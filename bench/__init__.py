"""Checks and times kernels on lanework and on wgpu. Start it with bench/run."""

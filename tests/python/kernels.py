"""Sources that the tests share."""

import numpy as np
import pytest

import lanework

AXPY = """
struct Params { a: f32, n: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@id(7) override offset: f32 = 0;
@compute @workgroup_size(4) fn axpy(@builtin(global_invocation_id) id: vec3u) {
  if id.x < params.n { y[id.x] += params.a * x[id.x] + offset; }
}
"""

# It spins until `state[0]` is set, and sets `state[1]` meanwhile.
WAIT = """
@group(0) @binding(0) var<storage, read_write> state: array<atomic<u32>>;
@compute @workgroup_size(1) fn main() { while atomicLoad(&state[0]) == 0 { atomicStore(&state[1], 1); } }
"""

PARAMS = {"a": 2, "n": 8}


def copier(declarations, space="storage", device="cpu"):
    """Copies `source` to `sink`, which are both of the type `T` that the declarations give."""
    return lanework.compile(
        f"""enable f16; {declarations}
        @group(0) @binding(0) var<{space}> source: T;
        @group(0) @binding(1) var<storage, read_write> sink: T;
        @compute @workgroup_size(1) fn main() {{ sink = source; }}""",
        device=device,
    )


def ramp(count=8):
    return np.arange(count, dtype=np.float32)


def refusal(call, *arguments, **keywords):
    with pytest.raises(lanework.ArgumentError) as caught:
        call(*arguments, **keywords)
    return str(caught.value)

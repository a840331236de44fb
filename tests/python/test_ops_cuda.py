"""Operations on streams and in graphs."""

import numpy as np
import pytest

from kernels import refusal
from lanework import ops
from references import Library, assert_close, standardized, wide


@pytest.fixture
def gpu():
    return Library("torch-cuda")


def test_work_follows_what_is_on_the_current_stream(gpu):
    torch, x, later = gpu.module, gpu.random(5, 37), gpu.random(5, 37)
    ops.layer_norm(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert_close(ops.layer_norm(x.copy_(later)), standardized(wide(later)))


def test_a_graph_replays_every_operation(gpu):
    torch, x = gpu.module, gpu.random(5, 96)
    w = ops.Q4_0(ops.quantize_q4_0(gpu.random(96, 96).cpu() / 10), (96, 96), "cuda")

    def chain():
        y = ops.swiglu(ops.rms_norm(ops.layer_norm(x)), w, w, precision="int8")
        y = ops.batch_norm(ops.group_norm(ops.q4_matmul(y, w), 3))
        return ops.sparsemax(ops.matmul(y.T, y).T)

    chain()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        replayed = chain()
    x.copy_(gpu.random(5, 96))
    graph.replay()
    assert_close(replayed, wide(chain()))


def test_devices_may_not_be_mixed(gpu):
    x, on_host = gpu.random(5, 32), np.ones((5, 32), np.float32)
    assert refusal(ops.layer_norm, x, on_host[0]) == "weight: the array is on the cpu, but x is on cuda:0"
    assert refusal(ops.sparsemax, on_host, out=x) == "out: the array is on cuda:0, but x is on the cpu"
    assert "cpu" in refusal(ops.q4_matmul, x, ops.Q4_0(bytes(18), (1, 32)))
    assert refusal(ops.quantize_q4_0, x).startswith("weights: the array is on cuda:0")

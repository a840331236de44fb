"""PyTorch's and CuPy's arrays on a GPU."""

import gc

import numpy as np
import pytest

import lanework
from kernels import AXPY, PARAMS, copier, ramp, refusal

if "cuda" not in lanework.devices():
    pytest.skip("there is no GPU", allow_module_level=True)
torch = pytest.importorskip("torch")

A_SECOND = 2_000_000_000
"""In the GPU's cycles."""
TWICE = list(range(0, 16, 2))


@pytest.fixture(scope="module")
def axpy():
    kernel = lanework.compile(AXPY, device=torch.device("cuda:0"))
    # PyTorch loads each of its own kernels at first use, which waits for the whole device.
    kernel(2, params=PARAMS, x=on_gpu(16)[::2].add_(0), y=on_gpu().add_(1))
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    return kernel


def on_gpu(count=8):
    return torch.arange(count, dtype=torch.float32, device="cuda")


def test_work_is_queued_on_the_current_stream_and_waits_for_nothing(axpy):
    x, y = on_gpu(), torch.zeros(8, device="cuda")
    own, other = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(other):
        torch.cuda._sleep(3 * A_SECOND)
    with torch.cuda.stream(own):
        torch.cuda._sleep(A_SECOND)
        x.add_(1)
        allocated = torch.cuda.memory_stats()["allocation.all.allocated"]
        for a in (2, 3):
            axpy(2, params={"a": a, "n": 8}, x=x, y=y)
        assert torch.cuda.memory_stats()["allocation.all.allocated"] == allocated
        assert not own.query()
        y.add_(1)
        assert y.tolist() == [5 * (i + 1) + 1 for i in range(8)]
    assert not other.query()
    torch.cuda.synchronize()


def test_a_graph_replays_the_work_after_the_kernel_is_gone():
    kernel = lanework.compile(AXPY, device="cuda", overrides={"offset": 1})
    x, y = on_gpu(16)[::2], torch.zeros(8, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(2, params={"a": 0.5, "n": 8}, x=x, y=y)
        kernel(2, params={"a": 0, "n": 8}, x=y, y=y)
    assert not y.any()
    del kernel
    gc.collect()
    graph.replay()
    x.mul_(2)
    graph.replay()
    assert y.tolist() == [3 * i + 4 for i in range(8)]


@pytest.mark.parametrize(
    "params", [PARAMS, np.array((2, 8), [("a", "f4"), ("n", "u4")]), b"\0\0\0\x40\x08\0\0\0"]
)
def test_parameters_stay_on_the_host_and_inputs_may_be_misaligned(axpy, params):
    y = torch.zeros(8, device="cuda")
    axpy(2, params=params, x=(on_gpu(9) - 1)[1:], y=y)
    assert y.tolist() == TWICE


def test_rows_of_three():
    sink = torch.zeros(2, 4, device="cuda")
    copier("alias T = array<vec3f, 2>;", device="cuda")(1, source=on_gpu(6).reshape(2, 3), sink=sink)
    assert sink.tolist() == [[0, 1, 2, 0], [3, 4, 5, 0]]


def test_cupy_on_its_own_stream_and_in_a_graph(axpy):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, y = cupy.arange(8, dtype="f4"), cupy.zeros(8, "f4")
        axpy(2, params=PARAMS, x=cupy.repeat(x, 2)[::2], y=y)
        assert y.tolist() == TWICE
        stream.begin_capture()
        axpy(2, params=PARAMS, x=x, y=y)
        stream.end_capture().launch()
        assert y.tolist() == [2 * value for value in TWICE]


def test_two_libraries_in_one_call(axpy):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        y = cupy.zeros(8, "f4")
        torch.cuda._sleep(A_SECOND // 10)
        axpy(2, params=PARAMS, x=on_gpu(), y=y)
        assert y.tolist() == TWICE


def test_a_check_sees_what_the_stream_made_and_overlapping_views(axpy):
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(A_SECOND // 10)
        data, y = on_gpu(12), torch.zeros(8, device="cuda")
        assert axpy.check(2, params=PARAMS, x=data, y=y) == []
        assert y.tolist() == TWICE
        assert [finding.kind for finding in axpy.check(2, params=PARAMS, x=data[4:], y=data[:8])] == ["race"]


def test_a_wrong_device_or_alignment(axpy):
    assert refusal(axpy, 2, params=PARAMS, x=ramp(), y=on_gpu()) == (
        "binding 'x': the array is on the cpu, but the kernel runs on cuda:0"
    )
    assert refusal(lanework.compile(AXPY), 2, params=PARAMS, x=ramp(), y=on_gpu()) == (
        "binding 'y': the array is on cuda:0, but the kernel runs on the cpu"
    )
    assert "aligned to 16 bytes" in refusal(axpy, 2, params=PARAMS, x=on_gpu(), y=on_gpu(9)[1:])


def test_memory_stays_flat(axpy):
    x, y = on_gpu(), on_gpu()
    free = torch.cuda.mem_get_info()[0]
    for i in range(100_000):
        axpy(2, params={"a": i, "n": 8}, x=x, y=y)
    torch.cuda.synchronize()
    assert free - torch.cuda.mem_get_info()[0] < 2**20


@pytest.mark.parametrize("mode", ["global", "thread_local"])
def test_what_is_freed_during_a_capture_does_not_spoil_it(axpy, mode):
    matrix = lanework.ops.Q4_0(bytes(18), (1, 32), "cuda")
    kernel = lanework.compile(AXPY, device="cuda", overrides={"offset": 5})
    x, y, graph = on_gpu(), torch.zeros(8, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode=mode):
        axpy(2, params=PARAMS, x=x, y=y)
        del matrix, kernel
        gc.collect()
        y += 1
    graph.replay()
    assert (y - 1).tolist() == TWICE

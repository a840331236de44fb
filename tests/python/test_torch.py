import subprocess
import sys

import numpy as np
import pytest

from kernels import AXPY, PARAMS, copier, refusal

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    "x", [torch.arange(8.0), torch.arange(8.0).reshape(4, 2).T.contiguous().T, np.arange(8, dtype="f4")]
)
def test_tensors_are_written_in_place(axpy, x):
    whole = torch.ones(12)
    axpy(2, params={"a": torch.tensor(2), "n": 8}, x=x, y=whole[3:11])
    assert whole.tolist() == [1, 1, 1, *range(1, 17, 2), 1]


def test_autograd_learns_of_a_write(axpy):
    y = torch.ones(8)
    loss = (torch.ones(8, requires_grad=True) * y).sum()
    axpy(2, params=PARAMS, x=torch.ones(8), y=y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        axpy(2, params=PARAMS, x=y, y=torch.ones(8))


def test_a_view_of_a_freed_storage(axpy):
    whole = torch.ones(16)
    view = whole[8:]
    whole.untyped_storage().resize_(0)
    assert "binding 'x'" in refusal(axpy, 2, params=PARAMS, x=view, y=torch.ones(8))


def test_an_expanded_input_and_other_dtypes(axpy):
    y = torch.zeros(8)
    axpy(2, params=PARAMS, x=torch.ones(1).expand(8), y=y)
    assert y.tolist() == [2] * 8
    for scalar, dtype in {"f16": torch.float16, "i32": torch.int32, "u32": torch.uint32}.items():
        sink = torch.zeros(2, dtype=dtype)
        copier(f"alias T = vec2<{scalar}>;")(1, source=torch.tensor([3, 4], dtype=dtype), sink=sink)
        assert sink.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": torch.zeros(8, dtype=torch.bfloat16)}, "binding 'x': the array holds bfloat16 values"),
        ({"x": torch.nn.Parameter(torch.zeros(8))}, "binding 'x': the tensor requires grad"),
        ({"x": torch.zeros(8, dtype=torch.cfloat).conj().imag}, "binding 'x': the tensor is a negated view"),
        ({"x": torch.zeros(8, device="meta")}, "binding 'x': the "),
        ({"x": torch.zeros(8).to_sparse()}, "binding 'x': the torch.Tensor will not share its memory"),
        (
            {"y": torch.zeros(1).expand(8)},
            "binding 'y': the kernel can write it, so expected a C-contiguous array",
        ),
    ],
)
def test_a_wrong_tensor(axpy, change, message):
    assert refusal(
        axpy, 2, **{"params": PARAMS, "x": torch.zeros(8), "y": torch.zeros(8)} | change
    ).startswith(message)


PROGRAM = """
import contextlib, os, sys, torch

def run_kernel():
    import lanework
    x, y = torch.empty(1 << 22), torch.empty(1 << 22)
    x.numpy().fill(1), y.numpy().fill(1)
    lanework.compile(sys.argv[1])(1 << 20, params={"a": 2, "n": 1 << 22}, x=x, y=y)
    assert (y.numpy() == 3).all()

def run_torch():
    assert torch.ones(1 << 22).sum() == 1 << 22

def in_child(*works):
    if os.fork() == 0:
        import signal
        signal.alarm(60)
        for work in works:
            work()
        os._exit(0)
    assert os.wait()[1] == 0

def own_threads():
    count = 0
    for task in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):  # A compilation's thread may just be ending.
            count += open(f"/proc/self/task/{task}/comm").read() == "lanework\\n"
    return count
"""


@pytest.mark.parametrize(
    "steps",
    [
        "run_torch(); run_kernel(); assert own_threads() == 0; in_child(run_kernel); run_kernel()",
        "run_kernel(); in_child(run_torch, run_kernel); run_torch()",
        "run_torch(); in_child(run_kernel)",
        "torch.set_num_threads(1); run_kernel(); assert own_threads() == len(os.sched_getaffinity(0)) - 1",
    ],
)
def test_pytorchs_threads_are_shared_and_no_fork_hangs(steps):
    subprocess.run([sys.executable, "-W", "ignore", "-c", PROGRAM + steps, AXPY], check=True, timeout=120)


def test_a_pytorch_without_increment_version():
    program = f"""if True:
        import numpy, pytest, torch
        del torch.autograd.graph.increment_version
        import lanework
        axpy = lanework.compile({AXPY!r})
        y = numpy.ones(8, "f4")
        axpy(2, params={PARAMS}, x=y.copy(), y=y)
        assert y.tolist() == [3] * 8
        y = torch.ones(8)
        loss = (torch.ones(8, requires_grad=True) * y).sum()
        axpy(2, params={PARAMS}, x=torch.ones(8), y=y)
        assert y.tolist() == [3] * 8
        pytest.raises(RuntimeError, loss.backward)"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)

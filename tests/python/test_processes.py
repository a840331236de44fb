"""Threads, signals, processes and memory."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lanework
from kernels import AXPY, PARAMS, WAIT, ramp

LARGE = 1 << 20


def once_running(state, action):
    """Acts from another thread, which can run only if the kernel has let go of the GIL."""

    def watch():
        while not state[1]:
            pass
        action()

    threading.Thread(target=watch, daemon=True).start()


def total_of_axpy(kernel, a):
    y = np.zeros(LARGE, np.float32)
    kernel(LARGE // 4, params={"a": a, "n": LARGE}, x=np.ones(LARGE, np.float32), y=y)
    return y.sum(dtype=np.float64) / LARGE


def test_other_threads_run_meanwhile():
    state = np.zeros(2, np.uint32)
    once_running(state, lambda: state.put(0, 1))
    lanework.compile(WAIT)(1, state=state, timeout=60)
    assert state.all()


def test_threads_share_a_kernel(axpy):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total_of_axpy, [axpy] * 32, range(32))) == list(range(32))


@pytest.mark.parametrize("method", ["__call__", "check", "trace"])
def test_ctrl_c_ends_an_endless_kernel(axpy, method):
    state = np.zeros(2, np.uint32)
    more = {"invocation": 0, "line": 1} if method == "trace" else {}
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    once_running(state, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        getattr(lanework.compile(WAIT), method)(workgroups=4, state=state, **more)
    signal.signal(signal.SIGINT, previous)
    assert total_of_axpy(axpy, 3) == 3


def test_ctrl_c_ends_an_operation():
    side, depth = 4096, 16384
    a, out = np.broadcast_to(np.ones(depth, np.float32), (side, depth)), np.zeros((side, side), np.float32)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    once_running(out[0], lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        lanework.ops.matmul(a, a.T, out=out)
    signal.signal(signal.SIGINT, previous)
    assert (out != depth).any()


def test_a_handler_that_does_not_raise_still_learns_of_the_end():
    state = np.zeros(2, np.uint32)
    signals = []
    previous = signal.signal(signal.SIGINT, lambda number, _: signals.append(number))
    once_running(state, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        lanework.compile(WAIT)(1, state=state)
    signal.signal(signal.SIGINT, previous)
    assert signals == [signal.SIGINT]


@pytest.mark.parametrize("work", ["lanework.compile(source, cache=False)", "kernel(1)"])
def test_python_may_end_while_a_daemon_thread_works(work):
    program = f"""if True:
        import threading, lanework
        source = "@compute @workgroup_size(1) fn main() {{}}"
        kernel, started = lanework.compile(source), threading.Event()
        def loop():
            while True:
                {work}
                started.set()
        threading.Thread(target=loop, daemon=True).start()
        started.wait()"""
    for _ in range(3):
        subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


# It takes LLVM seconds.
SLOW = "\n".join(
    [
        "@group(0) @binding(0) var<storage, read_write> y: array<f32>;",
        "@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { var v = y[id.x];",
        *(f"v = pow(v, y[id.x * {i}]) + sinh(v);" for i in range(2, 2000)),
        "y[id.x] = v; }",
    ]
)


def python(program, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, "-c", "if True:" + program, *arguments],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("seconds", [0, 0.01, 0.03, 0.1, 0.3])
@pytest.mark.parametrize("importer", ["main", "daemon"])
def test_python_may_end_at_any_point_of_a_compilation(importer, seconds):
    python(f"""
        import threading, time
        {"import lanework" if importer == "main" else ""}
        started = threading.Event()
        def loop():
            import lanework
            started.set()
            while True:
                lanework.compile({AXPY!r}, cache=False)
        threading.Thread(target=loop, daemon=True).start()
        started.wait()
        time.sleep({seconds})""")


def test_ctrl_c_does_not_wait_for_a_compilation(tmp_path):
    (tmp_path / "slow.wgsl").write_text(SLOW)
    program = """
        import os, signal, sys, threading, time, lanework
        def interrupt():
            while "liblanework-llvm" not in open("/proc/self/maps").read():
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            lanework.compile(sys.argv[1])
        except KeyboardInterrupt:
            print(os.listdir(os.environ["XDG_CACHE_HOME"]))"""
    (tmp_path / "cache").mkdir()
    # A compilation that had ended would be in the cache.
    assert python(program, tmp_path / "slow.wgsl", XDG_CACHE_HOME=str(tmp_path / "cache")) == "[]\n"


def test_ctrl_c_does_not_wait_for_the_variant_of_a_call_in_place(tmp_path):
    source = SLOW.replace("v = y[id.x];", "v = x[id.x];", 1)
    (tmp_path / "slow.wgsl").write_text(source + "@group(0) @binding(1) var<storage> x: array<f32>;")
    program = """
        import glob, os, signal, sys, threading, time, lanework, numpy
        def cached():
            return glob.glob(os.environ["XDG_CACHE_HOME"] + "/**", recursive=True)
        kernel, y = lanework.compile(sys.argv[1]), numpy.zeros(64, "f4")
        def interrupt(threads):
            while len(set(os.listdir("/proc/self/task")) - threads) < 2:  # This one and the compiler.
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        before = cached()
        threading.Thread(target=interrupt, args=[set(os.listdir("/proc/self/task"))]).start()
        try:
            kernel(1, x=y, y=y)
        except KeyboardInterrupt:
            print(cached() == before)"""
    assert python(program, tmp_path / "slow.wgsl", XDG_CACHE_HOME=str(tmp_path / "cache")) == "True\n"


def test_a_child_can_compile_though_its_parent_was_loading_llvm():
    program = """
        import os, signal, sys, threading, warnings, lanework
        warnings.simplefilter("ignore")
        threading.Thread(target=lambda: lanework.compile(sys.argv[1], cache=False)).start()
        while "liblanework-llvm" not in open("/proc/self/maps").read():
            pass
        if os.fork() == 0:
            signal.alarm(60)
            lanework.compile(sys.argv[1], cache=False)
            os._exit(0)
        print(os.wait()[1])"""
    assert python(program, AXPY) == "0\n"


def test_a_long_trace_is_small():
    source = """@group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1) fn main() { for (var i = 0; i < 100000; i++) {
            let v = y[0] * 0.5 + f32(i);
            y[0] = v; } }"""
    program = """
        import sys, numpy, lanework
        def peak():
            return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        kernel, before = lanework.compile(sys.argv[1], device="interp"), peak()
        lines = len(kernel.trace(1, 0, y=numpy.zeros(1, "f4")))
        print((peak() - before) // lines)"""
    assert 0 < int(python(program, source)) < 500


def test_all_cores_count_though_openmp_has_pinned_the_caller():
    pytest.importorskip("torch")
    program = "\n        import {}lanework; print(lanework.devices()['cpu'])"
    assert python(program.format("torch, "), OMP_PROC_BIND="true") == python(program.format(""))


def test_a_timeout():
    with pytest.raises(lanework.CancelledError, match=r"timed out after 0\.05 s"):
        lanework.compile(WAIT)(1, state=np.zeros(2, np.uint32), timeout=0.05)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes(axpy, method):
    assert total_of_axpy(axpy, 1) == 1  # So that this process has started its threads.
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.starmap_async(total_of_axpy, [(axpy, a) for a in range(4)]).get(120) == [0, 1, 2, 3]


def test_the_example_on_a_local_dask_cluster():
    pytest.importorskip("distributed")
    example = Path(__file__).parents[2] / "examples/dask_blocks.py"
    output = subprocess.check_output([sys.executable, example], text=True, timeout=240)
    assert output == "16 blocks on 2 workers: the same as NumPy's\n"


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def growth_over(count, step):
    for i in range(count // 10):
        step(i)
    before = resident_mib()
    for i in range(count):
        step(i)
    return resident_mib() - before


def test_memory_stays_flat_over_calls(axpy):
    strided, y = ramp(16)[::2], ramp()
    references = sys.getrefcount(y)
    assert growth_over(100_000, lambda _: axpy(2, params=PARAMS, x=strided, y=y)) < 1
    assert sys.getrefcount(y) == references


def test_memory_stays_flat_over_kernels():
    def compile_and_drop(i):
        # One in ten is new to the cache, since those take most of the time.
        kernel = lanework.compile(AXPY, overrides={"offset": i % 3}, cache=i % 10 != 0)
        kernel(2, params=PARAMS, x=ramp(), y=ramp())

    assert growth_over(1000, compile_and_drop) < 4

"""wgpu-py, unmodified, with WGPU_LIB_PATH set."""

import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import wgpu
from programs import ADD, DATA, RESULTS, Usage, new_device, pipeline_of, read, record, run, words

HERE = Path(__file__).parent


@pytest.fixture
def device():
    return new_device()


def refused(message, kind=wgpu.GPUValidationError):
    return pytest.raises(kind, match=re.escape(message))


def test_the_adapter_is_ours():
    (adapter,) = wgpu.gpu.enumerate_adapters_sync()
    assert (adapter.info["vendor"], adapter.info["architecture"]) == (
        "lanework",
        os.getenv("LANEWORK_DEVICE", "cpu"),
    )


def test_every_function_that_it_can_call_is_there():
    from wgpu.backends import wgpu_native

    sources = "".join(path.read_text() for path in Path(wgpu_native.__file__).parent.glob("*.py"))
    header = (Path(wgpu.__file__).parent / "resources/webgpu.h").read_text()
    names = {*re.findall(r"libf?\.(wgpu\w+)", sources), *re.findall(r"WGPU_EXPORT [^(]* (wgpu\w+)\(", header)}
    assert len(names) > 200
    assert [name for name in names if not hasattr(wgpu_native.lib, name)] == []
    assert wgpu_native.lib_version_info == wgpu_native.version_info


@pytest.mark.parametrize("program", RESULTS)
def test_programs(program):
    assert program() == RESULTS[program]


def test_the_example():
    printed = subprocess.check_output([sys.executable, HERE.parent.parent / "examples/wgpu_py.py"], text=True)
    assert printed == f"on lanework: {[2.0 * x + 1 for x in range(8)]}\n"


def test_lavapipe_agrees():
    folder = Path(os.getenv("LANEWORK_LAVAPIPE", Path.home() / ".cache/lanework/lavapipe"))
    if not (drivers := list(folder.glob("share/vulkan/icd.d/lvp_icd.*.json"))):
        pytest.skip("lavapipe is not installed")
    peer = {"WGPU_LIB_PATH": "", "VK_DRIVER_FILES": str(drivers[0]), "LD_LIBRARY_PATH": str(folder / "lib")}
    name, *results = json.loads(
        subprocess.check_output([sys.executable, HERE / "programs.py"], env=os.environ | peer)
    )
    assert "llvmpipe" in name
    assert results == list(RESULTS.values())


def test_the_benchmark_suite_runs_through_it():
    command = [
        sys.executable,
        "-m",
        "bench",
        "--small",
        "--peer",
        "wgpu",
        "--lanework",
        os.environ["LANEWORK_PROGRAM"],
    ]
    assert "webgpu.h" in subprocess.check_output(command, cwd=HERE.parent.parent, text=True)


def test_a_buffer_must_be_there_at_the_submit(device):
    pipeline, data = pipeline_of(device, ADD), words(device, [0] * 4, label="data")
    commands = record(device, pipeline, data).finish()
    data.destroy()
    with refused("submit: the buffer 'data' has been destroyed"):
        device.queue.submit([commands])

    mapped = device.create_buffer(size=16, usage=DATA, mapped_at_creation=True)
    commands = record(device, pipeline, mapped).finish()
    with refused("submit: the buffer is mapped"):
        device.queue.submit([commands])
    mapped.unmap()
    with refused("submit: the command buffer has been submitted already"):
        device.queue.submit([commands])
    assert read(device, mapped) == [0] * 4


def test_threads_may_open_devices_while_others_work():
    def work(number):
        device = new_device()
        return read(device, words(device, [number]))[0]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(400))) == list(range(400))


def test_a_buffer_too_large_to_map_is_an_error(device):
    with refused("but maxBufferSize is"):
        device.create_buffer(size=1 << 60, usage=DATA, mapped_at_creation=True)


def test_a_device_that_was_refused_is_not_called_lost(caplog):
    with refused("maxBindGroups cannot be 99", RuntimeError):
        wgpu.gpu.request_adapter_sync().request_device_sync(required_limits={"max-bind-groups": 99})
    assert caplog.text == ""


def test_a_binding_is_checked(device):
    pipeline, data = pipeline_of(device, ADD), words(device, [0] * 64)
    with refused(
        "binding 0 of the bind group: the offset 4 is not a multiple of minStorageBufferOffsetAlignment, 32"
    ):
        record(device, pipeline, {"buffer": data, "offset": 4, "size": 16})
    with refused("64 bytes from offset 224 pass the end of the buffer, which has 256"):
        record(device, pipeline, {"buffer": data, "offset": 224, "size": 64})
    with refused("the buffer lacks the usage STORAGE"):
        record(device, pipeline, words(device, [0], Usage.UNIFORM))
    with refused("the buffer belongs to another device"):
        record(device, pipeline, words(new_device(), [0]))


def test_a_kernel_stays_inside_its_range(device):
    data = words(device, [0] * 24)
    run(device, pipeline_of(device, ADD), {"buffer": data, "offset": 32, "size": 12}, workgroups=100)
    assert read(device, data) == [0] * 8 + [1] * 3 + [0] * 13


def test_a_buffer_is_not_written_and_read_in_one_dispatch(device):
    code = ADD.replace("+= step", "= other[0]") + "@group(0) @binding(1) var<storage> other: array<u32>;"
    data = words(device, [0] * 4)
    with refused(
        "finish: in dispatchWorkgroups: the buffer is writable at 0:0, and is also 'read-only-storage' at 0:1"
    ):
        record(device, pipeline_of(device, code), data, data).finish()


def test_a_shader_is_checked(device):
    with refused("createShaderModule: mine:1:8: error: the extension 'f16' needs a feature"):
        device.create_shader_module(code="enable f16;", label="mine")
    with refused("has no constant 'stpe'; did you mean 'step'?"):
        pipeline_of(device, ADD, constants={"stpe": 1})


def test_graphics_are_refused_by_name(device):
    with refused("multisampling is not supported"):
        device.create_texture(size=(4, 4, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT", sample_count=4)
    with refused("createTexture: compressed formats are not supported"):
        device.create_texture(size=(4, 4, 1), format="bc1-rgba-unorm", usage="COPY_DST")
    with refused("beginRenderPass: lanework has WebGPU's compute half only"):
        device.create_command_encoder().begin_render_pass(color_attachments=[])


def test_timestamps_leave_out_the_compilation():
    """The pass would last nearly as long as the whole wait, and really takes a thousandth of that."""
    device = new_device("timestamp-query")
    lines = "".join(f"v = sinh(v) + f32(data[{i}] + {time.time_ns() % 10**9});" for i in range(300))
    code = f"""@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(1) fn main() {{ var v = 0f; {lines} data[0] = u32(v); }}"""
    queries = device.create_query_set(type="timestamp", count=2)
    stamps = {"query_set": queries, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}
    resolved = device.create_buffer(size=16, usage=Usage.QUERY_RESOLVE | Usage.COPY_SRC)
    encoder = record(device, pipeline_of(device, code), words(device, [0]), stamps=stamps)
    encoder.resolve_query_set(queries, 0, 2, resolved, 0)
    submitted = time.monotonic_ns()
    device.queue.submit([encoder.finish()])
    begin, end = device.queue.read_buffer(resolved).cast("Q")
    assert end - begin < begin - submitted

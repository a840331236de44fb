"""What the variables do, each in a process of its own."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from process import python

RACE = """
code = ADD.replace("data[id.x] +=", "data[0] +=")
for _ in range(3):
    run(device, pipeline_of(device, code, label="my counter"), words(device, [0]))
"""


def replay(folder):
    """The words of binding 0 after the dispatch that is saved there."""
    path = f"{Path(os.environ['LANEWORK_PROGRAM']).parent}:{os.environ['PATH']}"
    subprocess.run(
        ["sh", folder / "run.sh", "--save", "0:0=out.npy"], env=os.environ | {"PATH": path}, check=True
    )
    return np.load(folder / "out.npy").tolist()


@pytest.mark.parametrize(("mode", "status"), [("1", 0), ("fail", 1)])
def test_a_finding_is_told_once_though_no_result_is_read(mode, status):
    done = python(RACE, LANEWORK_CHECK=mode)
    assert done.returncode == status
    assert done.stderr.startswith("my counter:4:")
    assert (
        done.stderr.count("note: in a dispatch of 'main' with 1,1,1 workgroups")
        == done.stderr.count("error: ")
        > 0
    )
    assert done.stderr == python(RACE.replace("range(3)", "range(1)"), LANEWORK_CHECK=mode).stderr


def test_sound_programs_pass_the_check_in_silence():
    done = python("assert all(program() == RESULTS[program] for program in RESULTS)", LANEWORK_CHECK="fail")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_dump_replays(tmp_path):
    script = """
pipeline = pipeline_of(device, ADD, label="../add it", constants={"step": 7})
for data in [1, 2, 3, 4], [0, 0, 0, 0], [5] * 8:
    run(device, pipeline, words(device, data))
"""
    assert python(script, LANEWORK_DUMP=str(tmp_path / "a b")).returncode == 0
    assert sorted(map(replay, tmp_path.glob("a b/add_it-*"))) == [
        [8, 9, 10, 11],
        [12, 12, 12, 12, 5, 5, 5, 5],
    ]


def test_a_dump_keeps_textures_and_samplers(tmp_path):
    assert python("a_view_of_some_levels_and_layers()", LANEWORK_DUMP=str(tmp_path)).returncode == 0
    assert list(map(replay, tmp_path.iterdir())) == [[111, 121, 210, 220]]


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ('ADD.replace("+= step", "= subgroupAdd(step)")', 4),
        (r'"// lanework: --set step=5\r\t//lanework:--bind nothing=zeros\n" + ADD + "//"', 1),
    ],
)
def test_a_dump_means_what_the_shader_meant_on_the_device(tmp_path, code, result):
    script = (
        f"device = new_device('subgroup')\nrun(device, pipeline_of(device, {code}), words(device, [0] * 4))"
    )
    assert python(script, LANEWORK_DUMP=str(tmp_path)).returncode == 0
    assert list(map(replay, tmp_path.iterdir())) == [[result] * 4]


@pytest.mark.parametrize(("count", "length"), [(8, 1), (9, 1), (10, 2)])
def test_a_dump_keeps_the_length_of_an_array_that_ends_inside_an_element(tmp_path, count, length):
    code = """
struct Data { head: vec4u, rest: array<array<u32, 3>> }
@group(0) @binding(0) var<storage, read_write> data: Data;
@compute @workgroup_size(1) fn main() { data.head.x = arrayLength(&data.rest); }"""
    script = f"run(device, pipeline_of(device, {code!r}), words(device, [0] * {count}))"
    assert python(script, LANEWORK_DUMP=str(tmp_path)).returncode == 0
    (folder,) = tmp_path.iterdir()
    replay(folder)
    assert np.load(folder / "out.npy")["head"].flat[0] == length


@pytest.mark.parametrize("size", [4, 16, 128])
def test_the_subgroup_size_can_be_set_and_a_dump_keeps_it(tmp_path, size):
    script = """
device = new_device("subgroup")
code = ADD.replace("size(4)", "size(128)").replace("+= step", "= subgroupAdd(step)")
run(device, pipeline_of(device, code), data := words(device, [0] * 128))
print(*set(read(device, data)))
"""
    assert python(script, LANEWORK_SUBGROUP_SIZE=str(size), LANEWORK_DUMP=str(tmp_path)).stdout == f"{size}\n"
    assert list(map(replay, tmp_path.iterdir())) == [[size] * 128]


@pytest.mark.parametrize(
    "name", ["DEVICE", "CHECK", "DUMP", "SUBGROUP_SIZE", "PROFILE", "SPECIALIZE", "DRAFT"]
)
def test_a_wrong_value_is_named(name):
    variable = f"LANEWORK_{name}"
    done = python("", **{variable: "/dev/null/x"})
    assert done.returncode == 1
    assert f"{variable} " in done.stderr


def test_a_failed_allocation_is_an_error():
    script = """
import os, resource
os.environ["LANEWORK_DEVICE"] = "cpu"
device = new_device()
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (1 << 30),) * 2)
try:
    device.create_buffer(size=1 << 31, usage=DATA, label="vast")
except wgpu.GPUOutOfMemoryError as error:
    print(error.message, read(device, words(device, [7])))
"""
    assert (
        python(script).stdout
        == "createBuffer: the buffer 'vast' cannot have its 2147483648 bytes: out of memory [7]\n"
    )


@pytest.mark.parametrize("start", ["make()", "ThreadPoolExecutor().submit(make).result()"])
def test_the_process_may_exit_while_kernels_compile(tmp_path, start):
    script = f"""
from concurrent.futures import ThreadPoolExecutor
import ctypes, time
make = lambda: [pipeline_of(device, ADD, constants={{'step': step}}) for step in range(100)]
kept = {start}
time.sleep(0.1)
ctypes.CDLL(None).exit(0)
"""
    done = python(script, XDG_CACHE_HOME=str(tmp_path))
    assert (done.returncode, done.stderr) == (0, "")


def test_the_child_of_a_fork_may_open_a_device():
    script = """
import os
read(device, words(device, [0]))
if os.fork() == 0:
    os._exit(constants_and_the_order_of_writes()[0])
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert python(script, LANEWORK_CHECK="1").stdout == "12\n"

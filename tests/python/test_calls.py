"""Compiling and calling, on NumPy's arrays and Python's own values."""

import array
import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanework
from kernels import AXPY, PARAMS, copier, ramp, refusal

PARTICLE = "struct P { position: vec3f, mass: f16, turn: mat2x3f, ids: array<i32, 2> } alias T = array<P, 2>;"


@pytest.mark.parametrize("device", ["cpu", "interp"])
@pytest.mark.parametrize("workgroups", [2, (2,), [2, 1], (2, 1, 1), np.int64(2), np.array([2, 1])])
def test_a_call_writes_in_place(device, workgroups):
    y = np.ones((2, 4), np.float32)
    lanework.compile(AXPY, device=device)(workgroups=workgroups, params=PARAMS, x=ramp(), y=y)
    assert_array_equal(y.ravel(), 2 * ramp() + 1)


def test_a_source_may_be_a_path(tmp_path):
    path = tmp_path / "é k.wgsl"
    path.write_text(AXPY, encoding="utf-8-sig")
    for source in (path, str(path), path.read_text(encoding="utf-8")):
        assert lanework.compile(source).entry == "axpy"
    assert "absent.wgsl" in refusal(lanework.compile, "absent.wgsl")


@pytest.mark.parametrize("overrides", [{"offset": 0.5}, {7: np.float32(0.5)}])
def test_overrides(overrides):
    y = np.zeros(8, np.float32)
    lanework.compile(AXPY, "axpy", "cpu", overrides)(2, params=PARAMS, x=ramp(), y=y)
    assert_array_equal(y, 2 * ramp() + 0.5)


def test_a_wrong_source_raises_the_diagnostic():
    with pytest.raises(lanework.CompileError) as caught:
        lanework.compile("const a = 1;\nfn f() { let b = c; }")
    assert str(caught.value).startswith("<wgsl>:2:18: error: ")
    assert str(caught.value).splitlines()[1:3] == [
        "    2 | fn f() { let b = c; }",
        "      |                  ^",
    ]
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), lanework.CompileError)


def test_a_warning_of_the_source_is_pythons():
    with pytest.warns(UserWarning, match="no_such_rule"):
        lanework.compile("diagnostic(off, no_such_rule);" + AXPY)


def test_bindings_take_their_names_from_options():
    kernel = lanework.compile("""
        @group(0) @binding(0) var<uniform> workgroups: u32;
        @group(0) @binding(1) var<uniform> timeout: u32;
        @group(0) @binding(2) var<storage, read_write> lambda: u32;
        @group(0) @binding(3) var<uniform> unused: u32;
        @compute @workgroup_size(1) fn main() { lambda = workgroups + timeout; }""")
    total = np.zeros((), np.uint32)
    kernel(1, workgroups=3, timeout=4, unused=None, **{"0:2": total})
    assert total == 7


@pytest.mark.parametrize(
    "x",
    [
        np.repeat(ramp(), 2)[::2],
        ramp()[::-1].copy()[::-1],
        np.asfortranarray(ramp().reshape(2, 4)),
        np.frombuffer(b"\0" + ramp().tobytes(), np.float32, offset=1),
        np.frombuffer(ramp().tobytes(), np.float32),
        array.array("f", range(8)),
        memoryview(np.repeat(ramp(), 2))[::2],
        ramp().tobytes(),
        memoryview(b"\0" + ramp().tobytes())[1:],
        list(range(8)),
    ],
)
def test_an_input_may_be_laid_out_anyhow(axpy, x):
    y = np.zeros(8, np.float32)
    axpy(2, params=PARAMS, x=x, y=y)
    assert_array_equal(y, 2 * ramp())


class OnlyDlpack:
    def __init__(self, inner):
        self.__dlpack__, self.__dlpack_device__ = inner.__dlpack__, inner.__dlpack_device__


def test_dlpack_alone_will_do(axpy):
    y = np.zeros(8, np.float32)
    axpy(2, params=PARAMS, x=OnlyDlpack(np.repeat(ramp(), 2)[::2]), y=OnlyDlpack(y))
    assert_array_equal(y, 2 * ramp())
    y.flags.writeable = False
    assert "read-only" in refusal(axpy, 2, params=PARAMS, x=y, y=OnlyDlpack(y))


@pytest.mark.parametrize(
    "params",
    [
        {"n": np.int64(8), "a": np.float64(2)},
        np.array((2, 8), [("a", "f4"), ("n", "u4")]),
        np.array([(8, 2)], [("n", "u4"), ("a", "f4")]),
        np.array([(2, 8)], [("a", "f4"), ("n", "u4")])[0],
        np.rec.array([(2, 8)], [("a", "f4"), ("n", "u4")]),
        np.array([(8, 2)], [("n", "u4"), ("a", "f4")])[["a", "n"]],
    ],
)
def test_a_uniform_may_be_a_dict_or_a_structured_array(axpy, params):
    y = np.zeros(8, np.float32)
    axpy(2, params=params, x=ramp(), y=y)
    assert_array_equal(y, 2 * ramp())


def test_structs_are_laid_out_by_the_shader():
    kernel = copier(PARTICLE)
    dtype = kernel.bindings["sink"].dtype()
    assert (dtype.itemsize, [dtype.fields[name][1] for name in dtype.names]) == (64, [0, 12, 16, 48])
    one = {"position": (1, 2, 3), "mass": 0.5, "turn": np.arange(6).reshape(2, 3), "ids": [-1, 7]}
    packed = np.array(
        [tuple(one.values())] * 2,
        [("position", "f4", 3), ("mass", "f2"), ("turn", "f4", (2, 3)), ("ids", "i4", 2)],
    )
    for source in ([one, one | {"turn": list(range(6))}], packed, [packed[0], packed[1]]):
        sink = np.zeros(2, dtype)
        kernel(1, source=source, sink=sink)
        for name, value in one.items():
            assert_array_equal(sink[name][1, :, :3] if name == "turn" else sink[name][1], value)


def test_a_struct_that_ends_in_an_array():
    kernel = lanework.compile("""
        struct List { total: f32, items: array<vec2f> }
        @group(0) @binding(0) var<storage> given: List;
        @group(0) @binding(1) var<storage, read_write> made: List;
        @compute @workgroup_size(1) fn main() {
          made.total = f32(arrayLength(&given.items));
          made.items[2] = given.items[1];
        }""")
    made = np.zeros((), kernel.bindings["made"].dtype(3))
    kernel(1, given={"total": 0, "items": [1, 2, 3, 4]}, made=made)
    assert (made["total"], made["items"].tolist()) == (2, [[0, 0], [0, 0], [3, 4]])


def test_rows_of_three_are_padded_on_the_way_in_only():
    kernel = copier("alias T = array<vec3f, 4>;")
    rows, sink = ramp(12).reshape(4, 3), np.zeros((4, 4), np.float32)
    kernel(1, source=rows, sink=sink)
    assert_array_equal(sink[:, :3], rows)
    assert "expected a last axis of 4" in refusal(kernel, 1, source=sink, sink=rows)


def test_halves_need_only_their_own_alignment():
    halves = np.arange(8, dtype=np.float16)
    copier("alias T = array<f16, 3>;")(1, source=halves[1:4], sink=halves[5:])
    assert halves.tolist() == [0, 1, 2, 3, 4, 1, 2, 3]


def test_a_check_takes_the_same_and_gives_findings(axpy):
    y = np.zeros(8, np.float32)
    assert axpy.check(workgroups=2, params=PARAMS, x=ramp(), y=y) == []
    assert_array_equal(y, 2 * ramp())
    findings = axpy.check(workgroups=2, params=PARAMS, x=ramp(7), y=y)
    (finding,) = findings
    assert (finding.kind, finding.severity, finding.line, finding.element) == (
        "out-of-bounds",
        "error",
        8,
        "x[7]",
    )
    assert (finding.index, finding.length, finding.events[0].invocation) == (7, 7, (7, 0, 0))
    assert str(findings).startswith("<wgsl>:8:46: error: index 7 is out of bounds")


def test_reports_are_plain_data(axpy):
    arguments = {"workgroups": 2, "params": PARAMS, "x": ramp(7), "y": ramp()}
    for report in (
        axpy.check(**arguments),
        axpy.trace(invocation=1, **arguments),
        axpy.explain(),
        axpy.bindings,
    ):
        assert pickle.loads(pickle.dumps(report)) == report


def test_a_check_finds_a_race_between_views_that_overlap(axpy):
    data = ramp(20)
    assert axpy.check(2, params=PARAMS, x=data, y=data) == []
    assert axpy.check(2, params=PARAMS, x=data[:8], y=data[8:]) == []
    for x, y in [(data[1:], data[:8]), (data[:8], data[7:])]:
        axpy(2, params=PARAMS, x=x, y=y)
        assert [finding.kind for finding in axpy.check(2, params=PARAMS, x=x, y=y)] == ["race"]


def test_a_check_that_times_out_keeps_its_findings():
    kernel = lanework.compile("""@group(0) @binding(0) var<storage, read_write> y: u32;
        @compute @workgroup_size(2) fn main() { while y < 2 { y = 1; } }""")
    with pytest.raises(lanework.CancelledError, match="race on y") as caught:
        kernel.check(1, y=np.zeros(1, np.uint32), timeout=0.05)
    assert pickle.loads(pickle.dumps(caught.value)).findings[0].kind == "race"


def test_a_trace(axpy):
    trace = axpy.trace(workgroups=2, invocation=5, line=8, params=PARAMS, x=ramp(), y=ramp())
    assert [(value.name, value.scalars) for value in trace[0].values if value.kind == "write"] == [
        ("y[5]", (15,))
    ]
    assert str(trace).endswith("y[5] = 15.0")


def test_reflection_explanation_and_export(axpy):
    assert (axpy.device, axpy.workgroup_size, list(axpy.overrides)) == ("cpu", (4, 1, 1), ["offset"])
    assert {name: (b.binding, b.space, b.writable, b.type.name) for name, b in axpy.bindings.items()} == {
        "params": (0, "uniform", False, "Params"),
        "x": (1, "storage", False, "array<f32>"),
        "y": (2, "storage", True, "array<f32>"),
    }
    reflection = lanework.reflect(AXPY)
    assert reflection.entry_points["axpy"].stage == "compute"
    assert [(m.name, m.offset, m.type.scalar) for m in reflection.bindings["params"].type.members] == [
        ("a", 0, "f32"),
        ("n", 4, "u32"),
    ]
    assert ("store", "y") in [(remark.topic, remark.variable) for remark in axpy.explain().remarks]
    assert "__global__" in axpy.export("cuda")
    assert "@compute" in axpy.export("wgsl")
    assert "[numthreads" in axpy.export("hlsl")
    assert "cpu" in lanework.devices()


def test_a_kernel_pickles_whole(tmp_path):
    path = tmp_path / "k.wgsl"
    path.write_text(AXPY)
    stored = pickle.dumps(lanework.compile(path, overrides={"offset": 1}))
    path.unlink()
    y = np.zeros(8, np.float32)
    pickle.loads(stored)(2, params=PARAMS, x=ramp(), y=y)
    assert_array_equal(y, 2 * ramp() + 1)


def test_a_stored_pickle_still_loads():
    stored = (
        b"clanework._kernel\n_unpickle\n(Voverride w: u32; @compute @workgroup_size(w) fn main() {}\n"
        b"(dVname\nVk.wgsl\nsVdevice\nVinterp\nsVentry\nV\nsVoverrides\n(dVw\nF3.0\nssVstrict\nI00\ns"
        b"Vsubgroup_size\nI32\nsVcache\nI01\nstR."
    )
    assert pickle.loads(stored).workgroup_size == (3, 1, 1)


def test_the_package_runs_as_the_program():
    assert subprocess.check_output([sys.executable, "-m", "lanework", "--version"], text=True) == (
        f"lanework {lanework.__version__}\n"
    )


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/cutile.md", "docs/textures.md"])
def test_the_manuals_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(Path(__file__).parents[2])
    examples = re.findall(r"```python\n(.*?)```", Path(page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    assert all("assert" in example for example in examples)
    (tmp_path / "examples.py").write_text("\n".join(examples), encoding="utf-8")
    runpy.run_path(str(tmp_path / "examples.py"))

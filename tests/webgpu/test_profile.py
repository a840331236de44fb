"""The profile, and what it shows of the cpu device's compilations."""

import json
import os
from pathlib import Path

import pytest
from process import python

TWO_SHADERS = """
data = words(device, [0] * 256)
for label, count in ("thrice", 3), ("once", 1):
    pipeline = pipeline_of(device, ADD, label=label)
    for _ in range(count):
        run(device, pipeline, data, workgroups=64)
read(device, data)
"""

# `sums` runs it on 64 * `workgroups` columns, checks them, and returns their bits.
STRIDED = '''
pipeline = pipeline_of(device, """
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage> sizes: vec2u;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  var sum = 0.0;
  for (var i = 0u; i < sizes.y; i++) { sum += 0.3 * x[id.x * sizes.x + i]; }
  y[id.x] = sum;
}""", label="strided")
values = np.random.default_rng(0).random(1 << 16, np.float32)
x, y = words(device, values.view(np.uint32)), words(device, [0] * 1024)

def sums(stride, length, workgroups=16):
    run(device, pipeline, y, x, words(device, [stride, length]), workgroups=workgroups)
    found = np.uint32(read(device, y))[: 64 * workgroups]
    at = np.arange(len(found))[:, None] * stride + np.arange(length)
    expected = 0.3 * np.append(values, 0)[np.minimum(at, len(values))].sum(1)
    np.testing.assert_allclose(found.view(np.float32), expected, 1e-4)
    return found.tobytes().hex()
'''


@pytest.fixture(autouse=True)
def _cold_cpu(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("LANEWORK_DEVICE", "cpu")
    monkeypatch.setenv("LANEWORK_DRAFT", "never")


def profile(script, **variables):
    """The calls and compilations by label, and what the script printed."""
    done = python(script, LANEWORK_PROFILE="1", **variables)
    assert done.returncode == 0, done.stderr
    rows = [line.split(maxsplit=5) for line in done.stderr.splitlines()[1:]]
    return {row[5]: (int(row[0]), int(row[3])) for row in rows}, done.stdout


def test_the_table_has_each_shader_by_its_label():
    assert profile(TWO_SHADERS)[0] == {"thrice": (3, 1), "once": (1, 1), "total": (4, 2)}
    assert profile(TWO_SHADERS)[0] == {"thrice": (3, 0), "once": (1, 0), "total": (4, 0)}


def test_a_shader_with_no_label_takes_its_pipelines():
    script = """
stage = {"module": device.create_shader_module(code=ADD)}
pipeline = device.create_compute_pipeline(layout="auto", compute=stage, label="sum")
run(device, pipeline, data := words(device, [0]))
read(device, data)
"""
    assert list(profile(script)[0]) == ["sum", "total"]


def test_the_trace_has_each_dispatch_and_compilation(tmp_path):
    done = python(TWO_SHADERS, LANEWORK_PROFILE=str(tmp_path / "my trace.json"))
    assert (done.returncode, done.stderr) == (0, "")
    events = json.loads((tmp_path / "my trace.json").read_text())["traceEvents"]
    assert sorted((event["name"], event["cat"]) for event in events) == [
        ("once", "compile"),
        ("once", "dispatch"),
        ("thrice", "compile"),
        *[("thrice", "dispatch")] * 3,
    ]
    assert all(event["ph"] == "X" and event["dur"] > 0 for event in events)
    assert all(event["args"]["workgroups"] == [64, 1, 1] for event in events if event["cat"] == "dispatch")


def test_the_trace_keeps_an_odd_label(tmp_path):
    label = 'a "b" \\ é'
    python(TWO_SHADERS.replace('"once"', repr(label)), LANEWORK_PROFILE=str(tmp_path / "t.json"))
    events = json.loads((tmp_path / "t.json").read_text(encoding="utf-8"))["traceEvents"]
    assert {event["name"] for event in events} == {"thrice", label}


def test_a_trace_that_cannot_be_written_is_named_at_the_start(tmp_path):
    done = python("print('started')", LANEWORK_PROFILE=str(tmp_path / "absent" / "trace.json"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "LANEWORK_PROFILE: " in done.stderr
    assert "absent/trace.json" in done.stderr


def symbols_of(script, **variables):
    """The names that `perf` would show, in the order of loading."""
    done = python(script + "\nimport os; print(os.getpid())", PERF_BUILDID_DIR=os.devnull, **variables)
    assert done.returncode == 0, done.stderr
    symbols = Path(f"/tmp/perf-{int(done.stdout.split()[-1])}.map")
    names = [line.split(maxsplit=2)[2] for line in symbols.read_text().splitlines()]
    symbols.unlink()
    return names


def test_perf_gets_the_names_of_kernels():
    assert sorted(name.split()[0] for name in symbols_of(TWO_SHADERS)) == ["once", "thrice"]


def test_the_general_version_is_compiled_when_it_is_first_needed():
    assert profile(STRIDED + "sums(4, 8)", LANEWORK_SPECIALIZE="never")[0]["strided"] == (1, 1)
    past_the_end = STRIDED + "sums(4, 8), sums(100, 8), sums(101, 8)"
    assert profile(past_the_end, LANEWORK_SPECIALIZE="never")[0]["strided"] == (3, 1)


def test_specialised_versions_give_the_same_bits_and_are_cached():
    script = STRIDED + "print(sums(1, 37), sums(3, 4), sums(100, 9))"
    general, expected = profile(script, LANEWORK_SPECIALIZE="never")
    special, found = profile(script, LANEWORK_SPECIALIZE="always")
    assert found == expected
    assert general["strided"] == (3, 2)
    assert special["strided"][1] >= 3
    assert profile(script, LANEWORK_SPECIALIZE="always") == ({"strided": (3, 0), "total": (3, 0)}, expected)


@pytest.mark.parametrize("policy", ["hot", "always"])
def test_uniforms_that_never_repeat_cost_a_bounded_number_of_compilations(policy):
    script = STRIDED + "for step in range(300): sums(1 + step % 7, 1 + step, workgroups=2)"
    calls, compilations = profile(script, LANEWORK_SPECIALIZE=policy)[0]["strided"]
    assert calls == 300
    assert compilations <= 2 * (1 + 16)


def test_a_draft_gives_the_same_bits_and_yields_to_the_cache():
    script = STRIDED + "print(sums(4, 8), sums(100, 8))"
    drafted, found = profile(script, LANEWORK_DRAFT="always", LANEWORK_SPECIALIZE="never")
    usual, expected = profile(script, LANEWORK_SPECIALIZE="never")
    assert found == expected
    assert (drafted["strided"], usual["strided"]) == ((2, 1), (2, 2))
    assert symbols_of(script, LANEWORK_DRAFT="always", LANEWORK_SPECIALIZE="never") == [
        "strided (fast)",
        "strided (general)",
    ]


def test_a_long_dispatch_leaves_its_draft():
    script = """
pipeline = pipeline_of(device, '''
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  var x = y[id.x];
  for (var i = 0u; i < 20000; i++) { x = (x ^ (x >> 7)) * 5 + i; }
  y[id.x] = x;
}''', label="long")
y = words(device, np.arange(1 << 18, dtype=np.uint32) % 1000)
run(device, pipeline, y, workgroups=1 << 12)
x = np.arange(1000, dtype=np.uint32)
for i in range(20000):
    x = (x ^ (x >> 7)) * 5 + i
assert (np.uint32(read(device, y)) == np.resize(x, 1 << 18)).all()
"""
    assert symbols_of(script, LANEWORK_DRAFT="always") == ["long (draft)", "long (fast)"]


def test_a_lone_kernel_is_not_drafted():
    assert symbols_of(STRIDED + "sums(4, 8)", LANEWORK_DRAFT="burst") == ["strided (fast)"]

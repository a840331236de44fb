"""LANEWORK_CHECK and its companions, each in a process of its own."""

import json

import pytest
from process import python

PRELUDE = """
def kernel(body, size=4, declarations=""):
    return f'''{declarations}
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size({size}) fn main(@builtin(global_invocation_id) id: vec3u) {{
  {body}
}}'''

def go(body, data=(0,) * 8, label="k", workgroups=1, **rest):
    pipeline = pipeline_of(device, kernel(body, **rest), label=label)
    run(device, pipeline, words(device, data), workgroups=workgroups)
"""

# Generated shaders with one label. The second has a barrier that matters.
TWINS = """
go("y[0] = 1;")
go(
    "tile[id.x % 64] = id.x;\\n workgroupBarrier();\\n y[id.x] = tile[63 - id.x % 64];\\n"
    "_ = y[id.x + 1000000];",
    [0] * 640000, size=64, workgroups=10000, declarations="var<workgroup> tile: array<u32, 64>;",
)
"""


def check(script, mode="fail", **variables):
    variables = {f"LANEWORK_CHECK_{name.upper()}": str(value) for name, value in variables.items()}
    return python(PRELUDE + script, LANEWORK_CHECK=mode, **variables)


def test_correct_uses_of_pooled_buffers_and_of_zeroing_are_quiet():
    done = check("""
go("y[id.x] = 1;")
go("y[4 + id.x] = 1;", [7] * 8)
go("sums[id.x] += 1; y[id.x] = sums[id.x];", declarations="var<workgroup> sums: array<u32, 4>;")
""")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_hole_in_an_output_is_reported():
    done = check('go("if id.x != 2 { y[id.x] = 1; }")')
    assert "1 of the 8 elements of 'y' was left unwritten, starting with y[2]" in done.stderr


def test_a_baseline_passes_a_program_until_a_barrier_goes(tmp_path):
    known = tmp_path / "known"
    assert check(TWINS).returncode == 1
    assert check(TWINS, write_baseline=known).returncode == 0
    assert [json.loads(line).get("kind") for line in known.read_text().splitlines()] == [
        None,
        "out-of-bounds",
        "race",
    ]
    done = check(TWINS, baseline=known)
    assert (done.returncode, done.stderr) == (0, "lanework: 0 errors and 0 warnings; 2 accepted\n")
    done = check(TWINS.replace("workgroupBarrier();", ""), baseline=known)
    assert done.returncode == 1
    assert "race on tile[" in done.stderr
    assert "lanework: 1 error and 0 warnings; 2 accepted\n" in done.stderr


def test_processes_add_to_one_baseline(tmp_path):
    for label in "ba":
        check(f"go('y[0] = 1;', label={label!r})", write_baseline=tmp_path / "known")
    assert [json.loads(line).get("shader") for line in (tmp_path / "known").read_text().splitlines()] == [
        None,
        "a",
        "b",
    ]


def test_labels_stay_text(tmp_path):
    label = 'a "b" \\ {0} é\n://'
    script = f"go('y[0] = 1;', label={label!r})"
    check(script, write_baseline=tmp_path / "known", sarif=tmp_path / "report")
    assert json.loads((tmp_path / "known").read_text(encoding="utf-8").splitlines()[1])["shader"] == label
    (result,) = json.loads((tmp_path / "report").read_text(encoding="utf-8"))["runs"][0]["results"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == "a%20%22b%22%20%5C%20%7B0%7D%20%C3%A9%0A%3A//"
    )
    assert check(script, baseline=tmp_path / "known").returncode == 0


def test_a_program_that_fails_leaves_the_files(tmp_path):
    known, report = tmp_path / "known", tmp_path / "report"
    known.write_text('{"lanework_baseline":1}\n')
    report.write_text("old")
    assert (
        check("go('y[0] = 1;')\nraise SystemExit(3)", "1", write_baseline=known, sarif=report).returncode == 3
    )
    assert (known.read_text(), report.read_text()) == ('{"lanework_baseline":1}\n', "old")


def test_schedules_can_be_asked_for():
    script = "go('y[atomicAdd(&next, 1)] = id.x;', declarations='var<workgroup> next: atomic<u32>;')"
    assert check(script).stderr == ""
    done = check(script, schedules=2)
    assert done.returncode == 0
    assert "[order-dependent]" in done.stderr


def test_a_wrong_comment_fails_the_pipeline():
    done = check("go('y[0] = 1; // lanework-ignore: rase')")
    assert done.returncode == 1
    assert "k:4:33: error: unknown kind of finding 'rase'; did you mean 'race'?" in done.stderr


@pytest.mark.parametrize("name", ["baseline", "write_baseline", "sarif", "schedules"])
def test_a_wrong_value_is_named_at_the_start(name):
    done = check("print('started')", **{name: "/dev/null/x"})
    assert (done.returncode, done.stdout) == (1, "")
    assert f"LANEWORK_CHECK_{name.upper()}" in done.stderr

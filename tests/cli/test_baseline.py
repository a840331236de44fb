"""check's baselines, SARIF and schedules."""

import json
import os
import shutil
from pathlib import Path

import pytest

from program import ROOT, lanework, shader

FAULTS = Path(os.environ.get("LANEWORK_SHARED", ROOT.parent / "shared")) / "faults"
SCAN = (ROOT / "examples/racy_scan.wgsl").read_text(encoding="utf-8")
HEADER = '{"lanework_baseline":1}\n'
RACE = (
    '{"shader":"scan.wgsl","entry":"main","kind":"race","variable":"sums",'
    '"code":["return sums[i - distance];","sums[i] += before;"]}\n'
)
ENDLESS = """// lanework: --workgroups 1 --bind y=zeros:1 --timeout 0.1
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(2) fn main() { while y[0] < 2 { y[0] = 1; } }"""
OVERRUN = """// lanework: --workgroups 1 --bind y=zeros:4
RWStructuredBuffer<uint> y;
[numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {
  y[i + 1] += 1;
}"""


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def read(name):
    return Path(name).read_text(encoding="utf-8")


def test_a_baseline_is_written_and_then_accepts():
    assert lanework("check", write("scan.wgsl", SCAN), "--write-baseline=known").status == 0
    assert read("known") == HEADER + RACE
    write("scan.wgsl", "// Lines\n// move.\n" + SCAN)
    assert (
        lanework("check", "scan.wgsl", "--baseline=known").text()
        == "scan.wgsl: no findings in 1 workgroup; 1 accepted\n"
    )
    report = lanework("check", "scan.wgsl", "--baseline=known", "--json").json()
    assert (report["findings"], report["accepted"]) == ([], 1)


def test_a_new_finding_fails_beside_an_accepted_one():
    write("scan.wgsl", SCAN.replace("workgroupBarrier();", "", 1))
    outcome = lanework("check", "scan.wgsl", "--baseline", write("known", HEADER + RACE))
    assert outcome.status == 1
    assert outcome.out.endswith("; 1 accepted\n")


def test_paths_are_from_the_baselines_folder(monkeypatch):
    os.mkdir("sub")
    write("scan.wgsl", SCAN), write("known", HEADER + RACE)
    monkeypatch.chdir("sub")
    assert lanework("check", "../scan.wgsl", "--baseline=../known").status == 0
    assert lanework("check", Path("../scan.wgsl").resolve(), "--baseline=../known").status == 0
    shutil.copy("../scan.wgsl", "scan.wgsl")
    assert lanework("check", "scan.wgsl", "--baseline=../known").status == 1


def test_writing_replaces_only_the_kernels_entries_and_keeps_notes():
    noted = RACE.replace("]}", '],"note":"Harmless."}')
    write("known", HEADER + noted)
    lanework("check", write("scan.wgsl", SCAN), "--write-baseline=known")
    lanework("check", write("a.hlsl", OVERRUN), "--write-baseline=known")
    overrun = (
        '{"shader":"a.hlsl","entry":"main","kind":"out-of-bounds","variable":"y","code":["y[i + 1] += 1;"]}\n'
    )
    assert read("known") == HEADER + overrun + noted
    write("a.hlsl", OVERRUN.replace("+= 1;", "+= 1; // lanework-ignore: out-of-bounds"))
    assert lanework("check", "a.hlsl", "--write-baseline=known").text().endswith("; 1 accepted\n")
    assert read("known") == HEADER + noted


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_baseline_opens_as_editors_save_it(encoding):
    Path("known").write_text(f"\n {HEADER}\n{RACE.strip()}", encoding=encoding, newline="\r\n")
    assert lanework("check", write("scan.wgsl", SCAN), "--baseline=known").status == 0


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "it is empty"),
        (RACE, 1, 'expected {"lanework_baseline":1}, with which a baseline starts'),
        (HEADER.replace("1", "2"), 1, "its version is 2, but this lanework reads only version 1"),
        (HEADER + RACE[:40], 2, "its JSON is not valid at byte 41 of the line"),
        (HEADER + RACE + "<<<<<<< HEAD\n", 3, "it has an unresolved merge conflict"),
        (HEADER + "[]", 2, "expected a JSON object"),
        (
            HEADER + RACE.replace('"race"', '"rase"'),
            2,
            "unknown kind of finding 'rase'; did you mean 'race'?",
        ),
        (HEADER + RACE.replace('"code"', '"cod"'), 2, "unknown field 'cod'; did you mean 'code'?"),
        (HEADER + RACE.replace('"main"', "1"), 2, "expected a string for 'entry'"),
        (HEADER + RACE.replace("]}", '],"count":0}'), 2, "expected a positive whole number for 'count'"),
    ],
)
@pytest.mark.parametrize("option", ["--baseline", "--write-baseline"])
def test_a_damaged_baseline_is_named_and_left(option, text, line, cause):
    outcome = lanework("check", write("scan.wgsl", SCAN), option, write("known", text))
    assert outcome.refusal() == f"known:{line}: the baseline is damaged: {cause}"
    assert read("known") == text


def test_files_that_cannot_be_used_are_named_before_the_check():
    for option in "--baseline", "--write-baseline", "--sarif":
        assert "absent/file" in lanework("check", shader(ENDLESS), option, "absent/file").refusal()


@pytest.mark.parametrize("text", [ENDLESS, "fn main( {"])
def test_a_failed_check_leaves_the_files(text):
    write("known", HEADER + RACE), write("report", "old")
    assert lanework("check", write("scan.wgsl", text), "--write-baseline=known", "--sarif=report").status == 1
    assert (read("known"), read("report")) == (HEADER + RACE, "old")


def test_sarif_has_both_sides_of_a_race():
    assert lanework("check", write('my "scan".wgsl', SCAN), "--sarif=report").status == 1
    log = json.loads(read("report"))
    (run,) = log["runs"]
    (result,) = run["results"]
    assert (log["version"], result["level"], result["suppressions"]) == ("2.1.0", "error", [])
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "race"
    sides = [
        (side["physicalLocation"], side["message"]["text"])
        for side in result["locations"] + result["relatedLocations"]
    ]
    file = {"uri": "my%20%22scan%22.wgsl"}
    assert sides == [
        (
            {"artifactLocation": file, "region": {"startLine": 20, "startColumn": 5}},
            "write of sums[0] by invocation 0,0,0",
        ),
        (
            {"artifactLocation": file, "region": {"startLine": 11, "startColumn": 10}},
            "read of sums[0] by invocation 1,0,0",
        ),
    ]


def test_sarif_marks_what_is_accepted():
    lanework("check", write("scan.wgsl", SCAN), "--baseline", write("known", HEADER + RACE), "--sarif=report")
    assert json.loads(read("report"))["runs"][0]["results"][0]["suppressions"] == [{"kind": "external"}]


def test_schedules_find_reliance_on_lockstep():
    if not FAULTS.exists():
        pytest.skip("shared/faults is absent")
    file = FAULTS / "order/relies_on_lockstep.wgsl"
    assert lanework("check", file, "--json").json()["findings"] == []
    (finding,) = lanework("check", file, "--json", "--schedules=4").json()["findings"]
    assert (finding["kind"], finding["severity"], finding["element"]) == (
        "order-dependent",
        "warning",
        "out[1]",
    )
    assert [event["line"] for event in finding["events"]] == [11, 7, 9]


def test_sarif_overwrites_no_other_file_of_the_call():
    write("scan.wgsl", SCAN)
    assert (
        lanework("check", "scan.wgsl", "--sarif=./scan.wgsl").refusal()
        == "--sarif would overwrite 'scan.wgsl'"
    )
    assert (
        lanework("check", "scan.wgsl", "--sarif=a", "--write-baseline=a").refusal()
        == "--sarif would overwrite 'a'"
    )

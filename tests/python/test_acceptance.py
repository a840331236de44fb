"""Baselines, comments, logs and schedules, for shaders and for cuTile."""

import json
from pathlib import Path

import cuda.tile as ct
import numpy as np
import pytest

import lanework
from lanework import cutile

SCAN = Path(__file__).resolve().parents[2] / "examples/racy_scan.wgsl"
APPEND = """
RWStructuredBuffer<uint> list;
[numthreads(8, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
  uint slot;
  InterlockedAdd(list[0], 1, slot);
  list[1 + slot] = id.x;
}"""


def check_scan(**options):
    kernel = lanework.compile(SCAN)
    return kernel.check(1, **{name: np.ones(64, np.float32) for name in kernel.bindings}, **options)


def test_a_log_writes_a_baseline_and_sarif(tmp_path):
    log = lanework.CheckLog()
    assert len(check_scan(log=log) + check_scan(log=log)) == 2
    assert (log.has_errors, str(log)) == (True, "1 error and 0 warnings")
    log.write_baseline(tmp_path / "known")
    log.write_sarif(tmp_path / "report")
    assert len(json.loads((tmp_path / "report").read_text())["runs"][0]["results"]) == 1
    findings = check_scan(baseline=tmp_path / "known")
    assert (findings, [finding.kind for finding in findings.accepted]) == ([], ["race"])
    assert str(findings) == "no findings\n\n1 accepted"


@pytest.mark.parametrize("options", [{"baseline": 3}, {"baseline": "absent"}, {"log": []}, {"schedules": -1}])
def test_a_wrong_option_is_refused(options):
    with pytest.raises(lanework.ArgumentError, match=r"baseline|absent|log|schedules"):
        check_scan(**options)


def test_schedules_of_hlsl():
    kernel = lanework.compile(APPEND, language="hlsl")
    assert kernel.check(2, list=np.zeros(17, np.uint32)) == []
    assert [finding.kind for finding in kernel.check(2, list=np.zeros(17, np.uint32), schedules=2)] == [
        "order-dependent"
    ]


@ct.kernel
def fill_twice(x, y):
    ct.store(x, 0, ct.full(4 // 1, 7, ct.int32))  # lanework-ignore: race
    ct.store(y, 0, ct.full(4, 7, ct.int32))


def test_comments_and_baselines_of_cutile(tmp_path):
    arguments = np.zeros(4, np.int32), np.zeros(4, np.int32)
    log = lanework.CheckLog()
    findings = cutile.check(2, fill_twice, arguments, log=log)
    assert [finding.variable for finding in (*findings, *findings.accepted)] == ["arg3", "arg0"]
    log.write_baseline(tmp_path / "known")
    assert json.loads((tmp_path / "known").read_text().splitlines()[1])["code"] == [
        "ct.store(y, 0, ct.full(4, 7, ct.int32))"
    ]
    assert cutile.check(2, fill_twice, arguments, baseline=tmp_path / "known") == []


@ct.kernel
def append(count, out):
    ct.scatter(out, ct.atomic_add(count, 0, 1), ct.bid(0))


@ct.kernel
def total(x, out):
    ct.atomic_add(out, ct.arange(4, dtype=ct.int32), ct.load(x, ct.bid(0), 4))


def test_schedules_of_cutile():
    findings = cutile.check(8, append, (np.zeros(1, np.int32), np.zeros(8, np.int32)), schedules=2)
    assert [(finding.kind, finding.variable) for finding in findings] == [("order-dependent", "arg3")]
    x = np.random.default_rng(0).standard_normal(4000, np.float32)
    assert cutile.check(1000, total, (x, np.zeros(4, np.float32)), schedules=3) == []

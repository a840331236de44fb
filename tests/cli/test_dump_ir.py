"""LANEWORK_DUMP_IR."""

from pathlib import Path

import pytest

from program import DOUBLE, lanework, run, shader

DATA = ["--workgroups=1", "--bind=x=[1,2]", "--bind=y=zeros:2", "--print=y"]


@pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
def test_each_compilation_gets_a_folder_though_the_kernel_is_cached(device, monkeypatch):
    assert run(DOUBLE, *DATA, device=device).json() == [2, 4]
    monkeypatch.setenv("LANEWORK_DUMP_IR", "dump/ir")
    for name in ["main-1", "main-2"]:
        assert run(DOUBLE, *DATA, device=device).json() == [2, 4]
        folder = Path("dump/ir", name)
        steps = [row.split("\t") for row in (folder / "times.tsv").read_text().splitlines()]
        assert all(float(time) >= 0 for time, _, _ in steps)
        files = {file for _, _, file in steps if file}
        assert {path.name for path in folder.iterdir()} == files | {"000-input.ir", "times.tsv"}

        made = {step: (folder / file).read_text() for _, step, file in steps if file}
        assert " load " in (folder / "000-input.ir").read_text()
        assert " load " not in made["lower_memory"]
        assert "define " in made["LLVM"] if device == "cpu" else "__global__" in made["NVRTC"]


def test_an_export_is_dumped(monkeypatch):
    monkeypatch.setenv("LANEWORK_DUMP_IR", "dump")
    lanework("compile", shader(DOUBLE), "--to=hlsl").text()
    assert list(Path("dump/main-1").glob("*-check_bounds.ir"))


def test_a_folder_that_cannot_be_made(monkeypatch):
    monkeypatch.setenv("LANEWORK_DUMP_IR", shader(DOUBLE) + "/dump")
    assert lanework("compile", "k.wgsl", "--to=ir").refusal() == (
        "LANEWORK_DUMP_IR: cannot make the folder 'k.wgsl/dump': Not a directory"
    )

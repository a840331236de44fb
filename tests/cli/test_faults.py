"""The shaders of shared/faults, each of which says in its first line what is right."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

from program import ROOT, lanework, shader

FOLDER = Path(os.environ.get("LANEWORK_SHARED", ROOT.parent / "shared")) / "faults"


def starting_with(lead: str) -> pytest.MarkDecorator:
    """With none, the test is skipped."""
    paths = [path for path in sorted(FOLDER.glob("*.??sl")) if path.read_text().startswith(lead)]
    return pytest.mark.parametrize("path", paths, ids=[path.name for path in paths])


def claim_of(path: Path) -> str:
    return path.read_text().splitlines()[0].split(":", 1)[1].strip()


def assert_expected(path: Path, *arguments: str) -> None:
    name, values = claim_of(path).split("=")
    found = lanework("run", path, "--print", name, *arguments).json()
    np.testing.assert_allclose(found, json.loads(values), rtol=0, atol=1e-3)


@starting_with("// expect:")
def test_on_each_device(path: Path, device: str) -> None:
    assert_expected(path, "--device", device)


@starting_with("// expect:")
@pytest.mark.parametrize("limit", ["avx2", "sse2"])
def test_with_narrower_vectors(path: Path, limit: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LANEWORK_MAX_ISA", limit)
    assert_expected(path)


@starting_with("// expect:")
@pytest.mark.parametrize("language", ["wgsl", "hlsl"])
def test_after_export(path: Path, language: str, device: str) -> None:
    """An export may have other types for the same bytes, so the data goes in and comes out as files."""
    [defaults] = re.findall(r"^// lanework: (.*)", path.read_text(), re.MULTILINE)
    arguments = [
        "--device",
        device,
        "--threads",
        "1",
        "--workgroups",
        *re.findall(r"--workgroups (\S+)", defaults),
    ]
    for bound, source in re.findall(r"--bind (\w+)=(\S+)", defaults):
        data = Path(f"{bound}.bin")
        lanework("run", path, "--device", device, "--workgroups", "0", "--save", f"{bound}={data}").text()
        if re.search(rf"<uniform> {bound}\b", path.read_text()):
            data.write_bytes(data.read_bytes().ljust(16, b"\0"))
        arguments += ["--bind", f"{bound}={source if source.startswith('same:') else data}"]

    name = claim_of(path).split("=")[0]
    exported = shader(lanework("compile", path, "--to", language).text(), f"exported.{language}")
    lanework("run", exported, *arguments, "--save", f"{name}=result.bin").text()
    assert_expected(path, "--workgroups", "0", "--bind", f"{name}=result.bin")


@starting_with("// check:")
def test_the_checker(path: Path) -> None:
    kinds = set(claim_of(path).replace(",", " ").split())
    outcome = lanework("check", path)
    assert set(re.findall(r": error: .* \[([a-z-]+)\]$", outcome.out + outcome.err, re.MULTILINE)) == kinds
    assert outcome.status == (1 if kinds else 0)

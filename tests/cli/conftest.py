from functools import cache
from pathlib import Path

import pytest

pytest.register_assert_rewrite("program")

from program import lanework  # noqa: E402


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@cache
def has_gpu() -> bool:
    return "cuda    absent" not in lanework("devices").text()


@pytest.fixture(params=["cpu", "cuda", "interp"])
def device(request: pytest.FixtureRequest) -> str:
    if request.param == "cuda" and not has_gpu():
        pytest.skip("there is no GPU")
    return str(request.param)

import platform
import shutil

import pytest

pytest.register_assert_rewrite("objects", "program")


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path.parent / "cache"))


@pytest.fixture(params=["x86_64", "aarch64"])
def architecture(request):
    tools = [f"{request.param}-linux-gnu-gcc", f"qemu-{request.param}"]
    if request.param != platform.machine() and not all(map(shutil.which, tools)):
        pytest.skip(f"there is no compiler or no QEMU for {request.param}")
    return request.param

import pytest

pytest.register_assert_rewrite("user")


@pytest.fixture(autouse=True, scope="session")
def _no_way_into_the_checkout():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("LANEWORK_LLVM_PLUGIN", "LANEWORK_NVRTC", "LD_LIBRARY_PATH", "PYTHONPATH"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

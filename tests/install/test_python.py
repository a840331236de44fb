"""The Python package, installed in fresh virtual environments outside the checkout."""

import json
import sys
from pathlib import Path

import pytest
from user import ROOT, VERSION, blur_a_dot, exports, launch, run, sum_on_cpu

# Those that every Linux has, by the manylinux standard.
SYSTEM_LIBRARIES = {
    "libc",
    "libdl",
    "libgcc_s",
    "libm",
    "libpthread",
    "librt",
    "libstdc++",
    "libutil",
    "libz",
}


def install(folder, requirement):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder, "install", "--no-compile", requirement)
    return folder


def use_package(venv):
    report = json.loads(launch(venv / "bin/python", "-I", Path(__file__).with_name("use_package.py")))
    assert report["y"] == [0, 2, 4, 6]
    assert report["findings"] == [[], ["race"]]
    assert report["version"] == VERSION
    return [Path(library) for library in report["libraries"]]


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Holds the repaired wheel."""
    dist = tmp_path_factory.mktemp("dist")
    run(ROOT / "scripts/wheel", dist)
    (wheel,) = dist.glob(f"lanework-{VERSION}-*-manylinux_*.whl")
    return install(tmp_path_factory.mktemp("venv"), wheel)


@pytest.fixture(scope="module")
def package(venv):
    (folder,) = venv.glob("lib/*/site-packages/lanework")
    return folder


def test_the_wheel_runs_and_checks_with_its_own_llvm(venv, package):
    loaded = use_package(venv)
    assert [path for path in loaded if "llvm" in path.name.lower()] == [package / "liblanework-llvm.so"]


def test_a_second_process_takes_its_kernels_from_the_cache(venv, package):
    use_package(venv)
    assert package / "liblanework-llvm.so" not in use_package(venv)


@pytest.mark.parametrize("pattern", ["_core*.so", "lanework", "liblanework-llvm.so"])
def test_the_wheel_brings_the_libraries_that_a_system_may_lack(venv, package, pattern):
    (binary,) = package.glob(pattern)
    needed = [line.split() for line in run("ldd", binary).splitlines() if "=>" in line]
    outside = {name.split(".")[0] for name, _, path, *_ in needed if not Path(path).is_relative_to(venv)}
    assert "libc" in outside
    assert outside <= SYSTEM_LIBRARIES


def test_llvm_cannot_clash_with_another(package):
    assert exports(package / "liblanework-llvm.so") == ["lanework_llvm_toolchain"]


def test_cmake_finds_the_function_that_compiles_kernels(venv):
    blur_a_dot(venv)


def test_the_console_script(venv):
    assert run(venv / "bin/lanework", "--version") == f"lanework {VERSION}\n"
    assert sum_on_cpu(venv / "bin/lanework") == 6.5


def test_the_wheel_holds_types_and_licences(package):
    assert (package / "py.typed").exists()
    assert (package / "_core.pyi").exists()
    licences = package.with_name(f"lanework-{VERSION}.dist-info") / "licenses"
    assert (licences / "LICENSE").exists()
    for name in ["fmt", "libpng", "llvm", "nanobind", "robin-map", "utf8proc", "zstd"]:
        assert any("Copyright" in file.read_text() for file in (licences / name).iterdir()), name


def test_installing_from_git(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    venv = install(tmp_path / "venv", f"git+{ROOT.as_uri()}")
    use_package(venv)
    assert sum_on_cpu(venv / "bin/lanework") == 6.5

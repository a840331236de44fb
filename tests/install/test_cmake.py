"""A separate CMake project, which uses lanework installed or as a subdirectory."""

import json
import os
import re
import tempfile
from pathlib import Path

import pytest
from user import ROOT, VERSION, exports, launch, run, sum_on_cpu

CONSUMER = Path(__file__).with_name("consumer")
RELEASE = ["-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed twice over, and then moved."""
    first = tmp_path_factory.mktemp("prefix")
    for _ in range(2):
        run("cmake", "--install", os.environ["LANEWORK_BUILD"], "--prefix", first)
    return first.rename(first.with_name("moved prefix"))


def without(*packages):
    return [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in packages]


def assert_consumer_works(build):
    run("cmake", "--build", build)
    program = build / "elsewhere/saxpy"
    assert launch(program, "cpu") == "y = 1, 3, 5, ..., 1999\n"
    assert "abacus" in launch(program, "abacus", status=1)  # It caught the library's exception.


def flags_of_consumer(build):
    """What lanework added to the consumer's own compilation."""
    (entry,) = json.loads((build / "compile_commands.json").read_text())
    return entry["command"].partition(" -o ")[0].split(maxsplit=1)[1].replace("-O2 -DNDEBUG", "").split()


def test_the_installed_program_finds_the_plugin(prefix):
    assert sum_on_cpu(prefix / "bin/lanework") == 6.5


def test_the_library_exports_its_api_alone(prefix):
    (library,) = prefix.rglob("liblanework.so")
    names = {symbol.split(" for ")[-1].split("(")[0].split("[")[0] for symbol in exports(library)}
    assert {"lanework::version", "lanework::Error", "lanework::Kernel::check"} <= names
    assert [name for name in names if not name.startswith("lanework::")] == []
    inner_namespaces = {path.name for path in (ROOT / "src").rglob("*") if path.is_dir()}
    declared = set(
        re.findall(r"\w+", "".join(path.read_text() for path in prefix.glob("include/lanework/*.h")))
    )
    assert [name for name in names if name.split("::")[1] in inner_namespaces - {"ops", "tile"}] == []
    assert [name for name in names if not set(re.findall(r"\w+", name)) <= declared] == []


def test_find_package(prefix, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DWANTED={VERSION}", *without("fmt", "Threads")]
    run("cmake", "-S", CONSUMER, "-B", tmp_path, *RELEASE, *options)
    assert " ".join(flags_of_consumer(tmp_path)) == f'-isystem "{prefix}/include" -std=gnu++20'
    assert_consumer_works(tmp_path)


def test_find_package_refuses_another_major_version(prefix):
    output = run("cmake", "-S", CONSUMER, f"-DCMAKE_PREFIX_PATH={prefix}", "-DWANTED=99", status=1)
    assert f"version: {VERSION}" in output


def test_add_subdirectory(monkeypatch):
    # From a folder beside build/, ccache sees the same relative paths, and so has every object.
    monkeypatch.setenv("CCACHE_BASEDIR", str(ROOT))
    options = [f"-DSOURCE={ROOT}", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"]
    options += without("CLI11", "GTest")
    with tempfile.TemporaryDirectory(prefix="build-", dir=ROOT) as folder:
        build = Path(folder)
        run("cmake", "-S", CONSUMER, "-B", build, *RELEASE, *options)
        assert flags_of_consumer(build) == [f"-I{ROOT}/include", "-std=gnu++20"]
        assert "Total Tests: 0" in run("ctest", "--test-dir", build, "--show-only")
        assert_consumer_works(build)


def test_a_package_is_not_built_without_its_dependencies():
    options = ["-DSKBUILD=2", "-DLANEWORK_LLVM_CONFIG=/bin/false", *without("fmt")]
    assert "sudo apt-get install libfmt-dev llvm-19-dev\n" in run("cmake", "-S", ROOT, *options, status=1)

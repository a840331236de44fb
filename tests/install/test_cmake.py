"""A separate CMake project, which uses lanework installed or as a subdirectory."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from user import ROOT, VERSION, blur_a_dot, exports, launch, run, sum_on_cpu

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


def test_the_example_of_an_object_needs_neither_lanework_nor_llvm(prefix):
    needed = re.findall(r"NEEDED +lib(\w+)", run("objdump", "-p", blur_a_dot(prefix)))
    assert set(needed) <= {"c", "m", "gomp", "pthread"}


KERNEL_PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(lanework REQUIRED)
        add_executable(app main.c)
        add_executable(twin main.c)
        target_link_libraries(app c)
        add_subdirectory(kernels)""",
    "kernels/CMakeLists.txt": """foreach(target app twin)
        lanework_add_kernel(answer ../k.hlsl TARGET ${target} ENTRY second
                            DEFINES TIMES=2 INCLUDE_DIRECTORIES "../my parts")
        endforeach()""",
    "k.hlsl": """#include "value.hlsli"
        RWStructuredBuffer<int> y;
        [numthreads(1, 1, 1)] void first() {}
        [numthreads(1, 1, 1)] void second() { y[0] = TIMES * VALUE; }""",
    "my parts/value.hlsli": "#define VALUE 4",
    "main.c": """#include "answer.h"
        int main(void) { int y; return answer(1, 1, 1, (lanework_buffer){&y, sizeof y}, NULL) ? 99 : y; }""",
}


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_kernel_is_compiled_again_when_an_included_file_changes(prefix, generator):
    for name, text in KERNEL_PROJECT.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    run("cmake", "-B", "my build", "-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "my build")
    run("my build/app", status=8)
    assert "Compiling the kernel" not in run("cmake", "--build", "my build")
    Path("my parts/value.hlsli").write_text("#define VALUE 5")
    run("cmake", "--build", "my build")
    run("my build/app", status=10)


def test_the_program_for_kernels_may_be_a_name_on_the_path(prefix, monkeypatch):
    Path("tools").mkdir()
    Path("tools/my-lanework").symlink_to(prefix / "bin/lanework")
    monkeypatch.setenv("PATH", str(Path("tools").absolute()), prepend=":")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DLANEWORK_PROGRAM=my-lanework"]
    run("cmake", "-S", ROOT / "examples/object", "-B", "build", "-G", "Ninja", *options)
    assert "tools/my-lanework compile" in run("cmake", "--build", "build", "--verbose")


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is absent")
def test_the_recipe_for_rust(prefix):
    script, main = re.findall(r"```rust\n(.*?)```", (ROOT / "docs/objects.md").read_text(), re.DOTALL)
    run("cargo", "init", "--name", "app", "--vcs", "none")
    Path("build.rs").write_text(script)
    Path("src/main.rs").write_text(main)
    shutil.copy(ROOT / "examples/blur.wgsl", ".")
    path = f"PATH={prefix / 'bin'}:{os.environ['PATH']}"
    assert run("env", path, "cargo", "run", "--quiet", "--offline") == "0 [6, 25, 41, 25, 6]\n"


def test_add_subdirectory_builds_the_program_for_a_kernel(monkeypatch):
    monkeypatch.setenv("CCACHE_BASEDIR", str(ROOT))
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.22)
        project(user C)
        add_subdirectory("{ROOT}" lanework EXCLUDE_FROM_ALL)
        lanework_add_kernel(blur "{ROOT}/examples/blur.wgsl")""")
    with tempfile.TemporaryDirectory(prefix="build-", dir=ROOT) as folder:
        run("cmake", "-B", folder, *RELEASE, "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
        run("cmake", "--build", folder)
        assert " T blur\n" in run("nm", Path(folder, "libblur.a"))


def test_a_package_is_not_built_without_its_dependencies():
    options = ["-DSKBUILD=2", "-DLANEWORK_LLVM_CONFIG=/bin/false", *without("fmt")]
    assert "sudo apt-get install libfmt-dev llvm-19-dev\n" in run("cmake", "-S", ROOT, *options, status=1)

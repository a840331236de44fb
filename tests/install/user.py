"""Runs commands as a user would."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.search(r"project\(lanework VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


def run(*command, status=0):
    """Gives all that the command printed."""
    words = list(map(str, command))
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, f"{' '.join(words)}\n{done.stdout}"
    return done.stdout


def launch(*command, status=0):
    """Runs a program with a kernel cache in the current folder, so that a test's first kernel needs LLVM."""
    return run("env", f"XDG_CACHE_HOME={Path.cwd()}", *command, status=status)


def sum_on_cpu(program):
    """What a `lanework` program makes of 1 + 2 + 3.5."""
    data = ["--bind", "values=[1, 2, 3.5]", "--bind", "sums=zeros:1", "--save", "sums=sums.bin"]
    launch(program, "run", ROOT / "examples/reduce.wgsl", "--device", "cpu", "--workgroups", 1, *data)
    return memoryview(Path("sums.bin").read_bytes()).cast("f")[0]


def exports(library):
    return run("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library).splitlines()


def blur_a_dot(prefix):
    """Builds the example of an object with the lanework in a prefix, and returns its program."""
    path = f"PATH={prefix / 'bin'}:{os.environ['PATH']}"
    run("env", path, "cmake", "-S", ROOT / "examples/object", "-B", "example")
    run("cmake", "--build", "example")
    assert run("env", "--ignore-environment", "example/blur_dot") == "0 5 25 41 25 5 0\n"
    return Path("example/blur_dot")

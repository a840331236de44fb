"""Compiles objects, and the C programs that call them."""

import platform
import subprocess
from pathlib import Path

from program import lanework, shader

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]

PROLOGUE = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define WHOLE(x) ((lanework_buffer){&(x), sizeof(x)})
#define CHECK(x) ((x) ? (void)0 : (printf("%s\\n", #x), exit(1)))
"""


def command(*words, status=0):
    words = list(map(str, words))
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300)
    assert done.returncode == status, f"{' '.join(words)}\n{done.stdout}"
    return done.stdout


def compile_object(text, *options, name="kernel", suffix=".wgsl"):
    """Returns the header."""
    lanework("compile", shader(text, name + suffix), "--to", "object", "-o", f"{name}.o", *options).text()
    return Path(f"{name}.h").read_text()


def build(source, *options, architecture=None):
    """Links C with every object in the folder, and returns the command that runs it."""
    headers = "".join(f'#include "{path}"\n' for path in sorted(Path().glob("*.h")))
    Path("main.c").write_text(headers + PROLOGUE + source)
    is_native = architecture in (None, platform.machine())
    compiler = ["cc"] if is_native else [f"{architecture}-linux-gnu-gcc", "-static"]
    command(*compiler, "-O1", *STRICT, "main.c", *Path().glob("*.o"), *options, "-o", "main")
    return ["./main"] if is_native else [f"qemu-{architecture}", "./main"]


def run(source, *options, architecture=None):
    return command(*build(source, *options, architecture=architecture))

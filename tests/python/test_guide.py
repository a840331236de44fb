"""Follows docs/guide.md from top to bottom, as a reader would."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/guide.md").read_text(encoding="utf-8"), re.DOTALL)


def run_session(block):
    """A line of `...` stands for any lines, such as those that depend on the processor."""
    assert block.startswith("$ lanework ")
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = step.split("\n", 1)
        done = subprocess.run(
            [sys.executable, "-m", *shlex.split(command)], capture_output=True, encoding="utf-8", check=False
        )
        assert (done.returncode, done.stderr) == (int(": error: " in expected), ""), command
        pattern = "(?:.*\n)*".join(map(re.escape, re.split(r"^\.\.\.\n", expected, flags=re.MULTILINE)))
        assert re.fullmatch(pattern, done.stdout), f"$ {command}\n{done.stdout}"


def apply_diff(block, source):
    lines = block.splitlines(keepends=True)
    before, after = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert source.count(before) == 1
    return source.replace(before, after)


def test_the_guide_shows_what_happens(tmp_path, monkeypatch):
    kernel = Path(shutil.copy(ROOT / "examples/deltas.wgsl", tmp_path))
    monkeypatch.chdir(tmp_path)
    assert {kind for kind, _ in BLOCKS} == {"sh", "wgsl", "console", "diff", "python"}
    for kind, block in BLOCKS:  # The `sh` block installs lanework, which tests/install covers.
        source = kernel.read_text(encoding="utf-8")
        if kind == "wgsl":
            assert block == source
        elif kind == "console":
            run_session(block)
        elif kind == "diff":
            kernel.write_text(apply_diff(block, source), encoding="utf-8")
        elif kind == "python":
            exec(block, {})

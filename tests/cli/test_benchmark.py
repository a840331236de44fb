"""The benchmark's own checks, on the cases that are not timed."""

import subprocess
import sys

import pytest

from program import PROGRAM, ROOT


def test_the_small_cases_match_their_references() -> None:
    words = ["-m", "bench", "--no-peer", "--lanework", str(PROGRAM), "37x96", "batch 3"]
    done = subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, text=True, check=False)
    if "skipped" in done.stdout:
        pytest.skip("shared/seeds is absent")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("e-0") == 2

"""Runs a script that uses the device in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path


def python(script, **variables):
    head = "from programs import *\ndevice = new_device()\n"
    return subprocess.run(
        [sys.executable, "-c", head + script],
        cwd=Path(__file__).parent,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
    )

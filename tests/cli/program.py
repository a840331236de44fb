"""Starts the lanework program as a user would."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("LANEWORK_PROGRAM", ROOT / "build/lanework")).resolve()

DOUBLE = """\
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@id(3) override factor: f32 = 2;
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = factor * x[id.x]; }
"""


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    def text(self) -> str:
        """The output of a run that must have gone well."""
        assert (self.status, self.err) == (0, "")
        return self.out

    def json(self) -> Any:
        return json.loads(self.text())

    def refusal(self, status: int = 2) -> str:
        """The one message of a run that must have failed."""
        assert (self.status, self.out) == (status, ""), self.err
        assert self.err.startswith("lanework: error: ")
        assert self.err.count("\n") == 1
        return self.err.removeprefix("lanework: error: ").rstrip("\n")


def lanework(*arguments: str | Path) -> Outcome:
    done = subprocess.run(
        [PROGRAM, *arguments], capture_output=True, encoding="utf-8", timeout=300, check=False
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def shader(text: str, name: str = "k.wgsl") -> str:
    Path(name).write_text(text, encoding="utf-8")
    return name


def run(text: str, *arguments: str, device: str = "interp") -> Outcome:
    return lanework("run", shader(text), "--device", device, *arguments)

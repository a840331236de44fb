"""Runs a case on Dawn over Vulkan, in one Node.js process: dawn.mjs."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.case import ROOT, Buffers
from bench.job import BenchError, Job, Loaded


def with_vulkan_loader() -> dict[str, str] | None:
    """An environment that finds the loader beside this Python, where lavapipe's installation puts it."""
    libraries = Path(sys.prefix) / "lib"
    return (
        os.environ | {"LD_LIBRARY_PATH": str(libraries)} if (libraries / "libvulkan.so.1").exists() else None
    )


class Dawn:
    name = "dawn"

    def __init__(self, device: str) -> None:
        if not shutil.which("node"):
            raise BenchError("Dawn needs Node.js, and there is no `node` on PATH")
        command, pipe = ["node", str(ROOT / "bench/dawn.mjs")], subprocess.PIPE
        # The process exits when its standard input is closed.
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, env=with_vulkan_loader()
        )
        self._lock = threading.Lock()
        adapter = self._call("describe")
        wanted = "nvidia" if device == "cuda" else "llvmpipe"
        if wanted not in adapter.lower():
            raise BenchError(f"Dawn finds no Vulkan adapter for {wanted}; it finds: {adapter}")
        package = json.loads((ROOT / "node_modules/webgpu/package.json").read_bytes())
        self.description = f"Dawn (npm webgpu {package['version']}) on {adapter}"

    def load(self, job: Job) -> tuple[Loaded, Buffers]:
        files = job.output_files(self.name)
        key = str(job.folder)
        figures = self._call("load", key, self._describe(job), {at: str(path) for at, path in files.items()})
        loaded = Loaded(
            figures["firstMs"],
            figures["compileMs"],
            lambda runs: float(self._call("time", key, runs)),
            lambda: self._close(key),
        )
        return loaded, job.take_outputs(files)

    def cold_compile_ms(self, job: Job) -> float:
        return float(self._call("coldCompileMs", self._describe(job)))

    def _close(self, key: str) -> None:
        with suppress(BenchError):  # If Node.js has exited, a timing has already reported that.
            self._call("close", key)

    @staticmethod
    def _describe(job: Job) -> dict[str, Any]:
        case = job.case
        files = {binding: str(path) for binding, path in job.files.items()}
        return {
            "shader": str(job.wgsl),
            "entry": case.entry,
            "workgroups": case.workgroups,
            "files": files,
            "textures": {binding: texture._asdict() for binding, texture in case.textures.items()},
            "samplers": case.samplers,
        }

    def _call(self, *request: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        with self._lock:
            try:
                print(json.dumps(request), file=self._process.stdin, flush=True)
                line = self._process.stdout.readline()
            except BrokenPipeError:
                line = ""
        if not line:
            raise BenchError(f"Node.js ended with status {self._process.wait()}")
        reply = json.loads(line)
        if "error" in reply:
            raise BenchError(reply["error"])
        return reply.get("value")

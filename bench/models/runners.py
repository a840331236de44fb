"""The ways to run a model. Each has run it once when it has been made."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from bench.models.cases import Case


class Runner(Protocol):
    first_ms: float

    def run(self) -> float:
        """Returns milliseconds."""

    def result(self) -> NDArray[np.float32]: ...


class Native:
    """ONNX Runtime's own CPU provider."""

    def __init__(self, case: Case) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        options.log_severity_level = 3
        # Its threads spin within a run, but must leave the cores to the others after it.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(case.model(), options, ["CPUExecutionProvider"])
        self.output, self.feeds = case.output, case.steps[0]
        pasts = [name for name in self.feeds if name.startswith("past.")]
        for step in case.steps[1:]:
            presents = self.session.run([past.replace("past", "present") for past in pasts], self.feeds)
            self.feeds = step | dict(zip(pasts, presents, strict=True))
        self.first_ms = self.run()

    def run(self) -> float:
        start = time.perf_counter()
        self.values: NDArray[np.float32] = self.session.run([self.output], self.feeds)[0]
        return (time.perf_counter() - start) * 1e3

    def result(self) -> NDArray[np.float32]:
        return self.values.ravel()


class Web:
    """A build of ONNX Runtime Web on a WebGPU package, in a process whose kernel cache starts empty."""

    def __init__(self, case: Case, package: str, build: str, folder: Path) -> None:
        folder.mkdir()
        self.file = folder / "result"
        steps = []
        for number, feeds in enumerate(case.steps):
            files = {name: folder / f"{number}.{name}" for name in feeds}
            for name, values in feeds.items():
                values.tofile(files[name])
            steps.append(
                {
                    name: {"type": values.dtype.name, "dims": values.shape, "file": str(files[name])}
                    for name, values in feeds.items()
                }
            )
        job = {"package": package, "build": build, "model": case.model(), "steps": steps}
        job |= {"output": case.output, "result": str(self.file)}
        # V8's optimising compiler would take the cores for minutes.
        command = ["node", "--liftoff-only", str(Path(__file__).with_name("on_web.mjs")), json.dumps(job)]
        environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1, env=environment
        )
        self.first_ms = self.reply()

    def run(self) -> float:
        print("run", file=self.process.stdin)
        return self.reply()

    def reply(self) -> float:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"ONNX Runtime Web ended with status {self.process.wait()}")
        return float(line)

    def result(self) -> NDArray[np.float32]:
        return np.fromfile(self.file, np.float32)

    def close(self) -> None:
        self.process.communicate()

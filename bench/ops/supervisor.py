"""Starts a worker, and another for the cases that are left if one crashes or hangs."""

import multiprocessing
import os
from collections.abc import Iterator
from multiprocessing.connection import Connection

from bench.ops.records import Result, Settings

ENVIRONMENT_ON_CPU = {
    # Page faults in fresh outputs would take most of the time of a norm.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "OMP_PROC_BIND": "true",
    # OpenBLAS's threads spin for 2^24 cycles: from one call to the next, but not into another's turn.
    "OPENBLAS_THREAD_TIMEOUT": "24",
}
SECONDS_TO_START = 120
SECONDS_FOR_A_CASE = {"cpu": 120, "cuda": 45}
SECONDS_TO_COMPILE = 120
SECONDS_TO_END = 3


def work(settings: Settings, done: set[str], pipe: Connection) -> None:
    from bench.ops import worker

    worker.run(settings, done, pipe.send)


def messages_of_a_worker(settings: Settings, done: set[str]) -> Iterator[object]:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=work, args=(settings, done, sender))
    process.start()
    sender.close()
    patience = SECONDS_TO_START
    try:
        while receiver.poll(patience):
            yield receiver.recv()
            patience = SECONDS_FOR_A_CASE[settings.device] + SECONDS_TO_COMPILE * (
                settings.compiled is not None
            )
    except EOFError:
        return
    finally:
        process.join(SECONDS_TO_END)
        process.kill()
        process.join()


def results(settings: Settings, machine: dict[str, str]) -> Iterator[Result]:
    """Fills in the machine's description before the first."""
    if settings.device == "cpu":
        os.environ.update(ENVIRONMENT_ON_CPU | os.environ)
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # A pool takes longer to start than it saves.
    done: set[str] = set()
    while True:
        count_before = len(done)
        started: Result | None = None
        for message in messages_of_a_worker(settings, done):
            if isinstance(message, dict):
                machine.update(message)
            elif not isinstance(message, Result):
                return
            elif started is None:
                started = message
                done.add(message.name)
            else:
                started = None
                yield message
        if started is not None:
            started.failure = "the process crashed or hung"
            yield started
        if len(done) == count_before:
            raise SystemExit("the benchmark's process ended before it began a case")

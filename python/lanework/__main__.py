"""The `lanework` command, which runs the executable that is bundled in the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from lanework import _core
from lanework._cuda import nvrtc_libraries


def main() -> NoReturn:
    environment = dict(os.environ)
    if folders := [str(library.parent) for library in nvrtc_libraries()]:
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    os.execve(Path(_core.__file__).with_name("lanework"), ["lanework", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()

from collections.abc import Sequence

from lanework._records import Finding


class Error(Exception):
    """The base class of all lanework's errors. Its text is a complete message for the user."""


class CompileError(Error):
    """The source is invalid or exceeds a limit. The text has the file, the line and a caret."""


class ArgumentError(Error, ValueError, TypeError):
    """An argument, a binding or a file is wrong. Nothing was written."""


class UnavailableError(Error, RuntimeError):
    """The machine lacks something: a driver, NVRTC, memory."""


class KernelAssertionError(Error, AssertionError):
    """An assertion in a cuTile kernel failed. The kernel ran to its end."""


class CancelledError(Error, RuntimeError):
    """The work timed out, and left its outputs partly written."""

    findings: Sequence[Finding] = ()
    """What a check had found by then."""

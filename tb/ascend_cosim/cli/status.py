"""The command's exit statuses."""

from enum import IntEnum

__all__ = ["Status"]


class Status(IntEnum):
    """What the process exits with. ``FAILED`` is a finding of severity error."""

    PASSED = 0
    FAILED = 1
    USAGE = 2
    TOOLCHAIN = 3
    INTERRUPTED = 130

"""The ways in which the models refuse something."""

from collections.abc import Callable
from typing import ClassVar

from .findings import Kind
from .origin import Origin

__all__ = ["CompileError", "Fault", "OutOfMemory", "UsageError"]


class UsageError(ValueError):
    """Bad input to a run. The message is one line that names the cause and the valid values."""


class CompileError(UsageError):
    """The compiler or the linker refused the user's C++. The message is its own, in many lines."""


class Fault(Exception):
    """A call that the device or its runtime would reject.

    It ends the host or core that made the call, and becomes a finding at the user's line.
    """

    witness: ClassVar[Callable[["Fault"], None] | None] = None
    """A run is told of each fault as it happens, since the user's code could catch it."""

    can_be_handled: ClassVar[bool] = False
    """Whether the real call tells its caller, who may then do something else."""

    origin: Origin | None = None
    """Its line, if that is in another language than the code that it ends."""

    def __init__(self, message: str, kind: Kind = Kind.MISUSE) -> None:
        super().__init__(message)
        self.kind = kind
        if Fault.witness is not None:
            Fault.witness(self)


class OutOfMemory(Fault):
    """An allocation does not fit. Some of the vendor's calls answer that with a null pointer."""

    can_be_handled = True

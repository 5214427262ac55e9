"""How the machine asks a front end where a process is in the user's code."""

import traceback
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from ..base.errors import Fault
from ..base.findings import Finding
from ..base.origin import Origin
from ..events import Inputs

__all__ = ["Failure", "Source"]


class Failure(NamedTuple):
    """What a front end can tell of an exception that ended a process."""

    origin: Origin | None
    detail: str = ""
    """Lines to show under the message, such as a traceback."""


class Source:
    """The user's code that one process runs. These defaults say that it runs none."""

    library_call = ""
    """The library call that the process is in, if many calls share the wrapper that it entered."""

    def here(self) -> Origin | None:
        """Where the process is. It is the one that is running."""
        return None

    def at_subscript(self) -> Origin | None:
        """The same for a method of ``Pointer``, if that is quick to tell."""
        return None

    def where_suspended(self) -> Origin | None:
        """Where the process is, while it is not running."""
        return None

    def loop_state(self) -> object | None:
        """Equal results mean the same place, with the same variables. ``None`` if unknown."""
        return None

    def duplicated(self) -> AbstractContextManager[dict[int, int]]:
        """Around a fork, in which the process is to go on by itself.

        It gives the descriptors that the fork needs, each with the one to put in its place.
        """
        return nullcontext({})

    def loop_kind(self) -> object | None:
        """Equal for two processes whose loops would do the same with the same reads."""
        return None

    def hurry(self, reads: int) -> None:
        """In a fork: its loop's next reads find nothing new, so the models need not make them."""

    def drops_result(self) -> bool:
        """Whether the call being made is an atomic whose old value the user's code throws away."""
        return False

    def loaded(self, number: int) -> None:
        """The user's code is about to get the value of the core's load of this number."""

    def inputs(self, store: Origin) -> Inputs | int | None:
        """The loads that the value being stored depends on. ``None`` for a constant."""
        return None

    def failure(self, error: BaseException, at: Origin | None) -> Failure:
        """Explain an error that the process raised, or that its operation from ``at`` met."""
        if isinstance(error, Fault):
            return Failure(at or self.here())
        # No code of the user's could have raised it, so show where the models did.
        return Failure(at or self.here(), "".join(traceback.format_exception(error)).rstrip())

    def has_caught(self, fault: Fault) -> bool:
        """Whether this has got as far as a handler in the user's code."""
        return False

    def debug(self, finding: Finding) -> bool:
        """Open a debugger in the user's code. Returns whether there was any to stop in."""
        return False

"""A 950's mutexes, by which pipes take turns with a buffer in the order of the program."""

from collections import defaultdict

from ...aicore.core import AiCore, current_core
from ...aicore.pipes import Milestone, Pipe
from ...base.arguments import integer
from ...base.errors import Fault

__all__ = ["Mutex", "mutex"]


class Mutex:
    """Whoever acquires it waits for every other pipe that has released it."""

    def __init__(self) -> None:
        self.holder: Pipe | None = None
        """Between a kernel's own ``Lock`` and ``Unlock``."""
        self._releases: dict[Pipe, Milestone] = {}

    def acquire(self, pipe: Pipe) -> None:
        for releaser, milestone in self._releases.items():
            if releaser is not pipe:
                milestone.hold(pipe)

    def release(self, pipe: Pipe) -> None:
        self._releases[pipe] = Milestone(current_core().pipes, pipe)


def _mutexes(core: AiCore) -> dict[int, Mutex]:
    return defaultdict(Mutex)


def mutex(number: int) -> Mutex:
    return current_core().state(_mutexes)[integer("the mutex id", number, 0, 31)]


def lock(pipe: Pipe, number: int) -> None:
    wanted = mutex(number)
    if wanted.holder is not None:
        raise Fault(
            f"mutex {number} is still locked for PIPE_{wanted.holder.name}: Unlock it first"
        )
    wanted.holder = pipe
    wanted.acquire(pipe)


def unlock(pipe: Pipe, number: int) -> None:
    held = mutex(number)
    if held.holder is not pipe:
        raise Fault(f"mutex {number} is not locked for PIPE_{pipe.name}")
    held.holder = None
    held.release(pipe)

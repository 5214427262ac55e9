"""Where in one PE's memory the RTL may be between the read and the write of a reduce or atomic."""

from itertools import chain

from ..base.memory import LINE
from .scheduler import Scheduler

__all__ = ["Combining"]


class Combining:
    """A core's reducing copy may change its own PE's memory directly only outside those places.

    The bridge's accesses are known from start to end. The engines' are traced only if somebody
    observes the run, which must not change its timing; so for them we go by what they were given.
    """

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._accesses: dict[object, tuple[int, int]] = {}
        self.by_udma: set[tuple[int, int]] = set()
        """The start and end of each allocation that a reducing or atomic WQE was posted to."""
        self.by_ccu = False
        """Whether any CCU has been loaded with a transfer that reduces."""

    def begin(self, access: object, start: int, end: int) -> None:
        self._accesses[access] = start & -LINE, end + -end % LINE

    def end(self, access: object) -> None:
        del self._accesses[access]

    def may_touch(self, start: int, end: int) -> bool:
        if not self._scheduler.rtl_is_active:
            return False
        places = chain(self._accesses.values(), self.by_udma)
        return self.by_ccu or any(low < end and start < high for low, high in places)

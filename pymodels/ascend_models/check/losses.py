"""Which lost writes are one fault, and which the core that erases them makes good again."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from functools import partial

from ..base.findings import Kind
from ..base.memory import LINE
from ..base.report import Report
from .clocks import AgentClock
from .shadow import Access, Write

__all__ = ["Losses"]

_KEPT = 64
"""Of one core's victims in one word. The loss of an older one stays a finding."""

_Loss = tuple[Hashable, Access, Write]


class Losses:
    """Every pair of stores to a shared line can lose a write, and one cure serves them all."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._keys: dict[Hashable, Hashable] = {}
        self._counts: Counter[Hashable] = Counter()
        self.open: dict[tuple[AgentClock, int], deque[_Loss]] = defaultdict(
            partial(deque, maxlen=_KEPT)
        )
        """By the core that erases, and the address that it would have to store to."""

    def note(self, store: Access, victim: Write, lines: Hashable) -> Hashable:
        """Returns the key of the finding: the ``lines`` of the first loss in that cache line."""
        names = frozenset((store.allocation.name, victim.allocation.name))
        offset = store.address - store.allocation.region.address
        key = self._keys.setdefault((names, offset // LINE), lines)
        self._counts[key] += 1
        if victim.cached:
            self.open[store.actor, victim.address].append((key, store, victim))
        return key

    def made_good_by(self, write: Write) -> bool:
        """Whether this stores again what its core can have erased, with no wait in between.

        Whoever reads the bytes after such a wait might have found them erased.
        """
        is_restored = False
        for key, store, victim in self.open.pop((write.actor, write.address), ()):
            if store.clock is write.clock and write.size == victim.size and write.equals(victim):
                is_restored = True
                self._counts[key] -= 1
                if not self._counts[key]:
                    self._report.withdraw_key(Kind.LOST_WRITE, key)
        return is_restored

"""Where a run's cycles went."""

from collections import Counter
from dataclasses import dataclass

from .findings import Site
from .origin import Origin, call_path

__all__ = ["LinkUse", "Wait", "WaitTally"]

_MOST_WAITS = 10


@dataclass(frozen=True)
class LinkUse:
    """What one PE sent on one plane of one link."""

    pe: int
    plane: str
    """``request`` carries writes, and ``response`` the data of reads."""
    payload_flits: int
    cycles: int
    """From its first payload flit to its last."""
    peer: int | None = None
    """At the far end of a direct link, or ``None`` for the link to the switch."""
    busy_cycles: int = 0
    """For which it had the wire, headers included. A link's two planes share that."""


@dataclass(frozen=True)
class Wait:
    """A line at which cores or CCU contexts waited, and the one that waited longest there."""

    site: Site
    call: str
    cycles: int
    """Summed over all its visits to the line."""


class WaitTally:
    """Adds up the cycles that each agent waits at each line."""

    def __init__(self) -> None:
        self._cycles: Counter[tuple[int, str, Origin]] = Counter()

    def add(self, pe: int, agent: str, origin: Origin, cycles: int) -> None:
        self._cycles[pe, agent, origin] += cycles

    def longest(self) -> tuple[Wait, ...]:
        by_line: dict[object, Wait] = {}
        for (pe, agent, at), cycles in self._cycles.most_common():
            if (line := (call_path(at), at.call)) not in by_line:
                by_line[line] = Wait(at.site(pe, agent), at.call, cycles)
        return tuple(wait for wait in by_line.values() if wait.cycles)[:_MOST_WAITS]

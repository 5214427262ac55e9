"""Records what each host, core, pipe, queue and mission did when, and who woke whom."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .base.agents import Agent
from .base.memory import Allocation
from .base.origin import Origin
from .events import Observer, Semaphore, SyncPoint, Update

__all__ = ["Arrow", "Load", "Moment", "Slice", "Timeline"]

_CKE_BITS = range(16)
_RECENT_WRITES = 8


@dataclass(slots=True)
class Slice:
    """Cycles that an agent spent at one line, or on one operation."""

    agent: Agent
    track: str
    origin: Origin
    start: int
    end: int
    waiting: bool = False


class Moment(NamedTuple):
    """When and where an agent gave or took a signal."""

    agent: Agent
    cycle: int
    origin: Origin | None


class Arrow(NamedTuple):
    """A signal, and the wait that it ended."""

    signal: Moment
    wait: Moment


class Load(NamedTuple):
    """Between two cycles, a part did what takes it ``cycles`` at its peak rate."""

    start: float
    end: float
    cycles: float


class Timeline(Observer):
    """An observer that gathers a run's slices, arrows and loads."""

    shows_time = True
    hears_each_access = False

    def __init__(self, now: Callable[[], int]) -> None:
        self.slices: list[Slice] = []
        self.arrows: list[Arrow] = []
        self.loads: dict[tuple[int, str], list[Load]] = defaultdict(list)
        """By PE and part."""
        self._now = now
        self._open: dict[Agent, Slice] = {}
        self._releases: dict[SyncPoint, Moment] = {}
        self._words: dict[tuple[int, int], deque[tuple[bytes, Moment]]] = defaultdict(
            lambda: deque(maxlen=_RECENT_WRITES)
        )
        self._seen: dict[tuple[Agent, int, int], Moment] = {}
        self._bits: dict[tuple[Semaphore, int], Moment] = {}
        self._counts: dict[Semaphore, deque[Moment]] = defaultdict(deque)

    def reached(self, agent: Agent, origin: Origin | None, waiting: bool) -> None:
        current = self._open.get(agent)
        if current and current.origin == origin:
            current.waiting |= waiting
            return
        now = self._now()
        if current:
            self._open.pop(agent).end = now
        if origin is not None:
            self._open[agent] = Slice(agent, agent.name, origin, now, now, waiting)
            self.slices.append(self._open[agent])

    def spent(
        self, agent: Agent, origin: Origin, start: int, track: str = "", waiting: bool = False
    ) -> None:
        self.slices.append(Slice(agent, track or agent.name, origin, start, self._now(), waiting))

    def used(self, pe: int, part: str, start: float, cycles: float) -> None:
        self.loads[pe, part].append(Load(start, max(self._now(), start + cycles), cycles))

    def finish(self, completed: bool) -> None:
        for agent in list(self._open):
            self.reached(agent, None, False)

    def release(self, agent: Agent, point: SyncPoint, origin: Origin | None = None) -> None:
        self._releases[point] = Moment(agent, self._now(), origin)

    def acquire(self, agent: Agent, point: SyncPoint) -> None:
        self._point(self._releases.get(point), agent, None)

    def arrived(self, agent: Agent, point: SyncPoint, origin: Origin) -> None:
        self.release(agent, point, origin)

    def passed(
        self, agent: Agent, point: SyncPoint, origin: Origin, signal: tuple[Agent, Origin]
    ) -> None:
        self._point(self._releases[point], agent, origin)

    def flag_write(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        update: Update = Update.SET,
        before: bytes = b"",
    ) -> None:
        self._words[allocation.pe, address].append((data, Moment(agent, self._now(), origin)))

    def flag_read(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        seen: bytes,
        origin: Origin,
        satisfies: Callable[[bytes], bool] | None = None,
        used: bool = True,
        polling: bool = False,
        insists: bool = False,
    ) -> None:
        for offset in range(0, len(seen), 4):
            if writes := self._words.get((allocation.pe, address + offset)):
                value = seen[offset : offset + 4]
                # A write is reported before it lands, so the newest may not be the one seen.
                gave_it = (moment for data, moment in reversed(writes) if data[:4] == value)
                signal, key = next(gave_it, writes[-1][1]), (agent, allocation.pe, address + offset)
                if self._seen.get(key) is not signal:
                    self._seen[key] = signal
                    self._point(signal, agent, origin)

    def set_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        moment = Moment(agent, self._now(), origin)
        self._bits |= {(register, bit): moment for bit in _CKE_BITS if mask >> bit & 1}

    def wait_bits(
        self, agent: Agent, register: Semaphore, mask: int, origin: Origin, clear: bool = True
    ) -> None:
        signals = (self._bits.get((register, bit)) for bit in _CKE_BITS if mask >> bit & 1)
        for signal in dict.fromkeys(signals):
            self._point(signal, agent, origin)

    def count_up(
        self,
        agent: Agent,
        counters: Sequence[Semaphore],
        sets: Sequence[SyncPoint],
        mode: int,
        origin: Origin,
    ) -> None:
        own = (self._releases.get(point) for point in sets)
        fired = Moment(agent, self._now(), origin)
        last_set = next((moment for moment in own if moment and moment.agent is agent), fired)
        for counter in counters:
            self._counts[counter].append(last_set)

    def count_down(self, agent: Agent, counter: Semaphore, origin: Origin) -> None:
        if self._counts[counter]:
            self._point(self._counts[counter].popleft(), agent, origin)

    def _point(self, signal: Moment | None, agent: Agent, origin: Origin | None) -> None:
        if signal is not None and signal.agent is not agent:
            self.arrows.append(Arrow(signal, Moment(agent, self._now(), origin)))

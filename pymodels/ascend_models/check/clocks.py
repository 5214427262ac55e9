"""Vector clocks.

An agent stamps what it does with the rising ticks of a *chain*. A clock holds, for each chain, the
latest tick that is known to be over. An agent that knows all that an ended one did takes over its
chain, so clocks grow with the agents that overlap, and not with the length of the run.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ..base.agents import Agent, reader_of
from ..base.compiled import Compiled
from ..base.origin import Origin
from ..base.report import Place

__all__ = ["NOTHING", "AgentClock", "Batch", "Chains", "Clock", "Ticks", "Waited", "merged"]

_CHAINS_TRIED = 32
_MOST_RECENT = 24
_MAXIMA_KEPT = 128
_SYNCS_KEPT = 32

Ticks = NDArray[np.int32]


class Clock(Compiled):
    """For each chain, the latest tick that is known to be over. It never changes.

    A tick is the larger of its two parts. Agents that have met at a barrier share one ``base``
    array, so that most joins touch only the few entries of ``recent``.
    """

    __slots__ = ("base", "recent")

    def __init__(self, base: Ticks, recent: dict[int, int]) -> None:
        self.base, self.recent = base, recent

    def tick_of(self, chain: int) -> int:
        base, recent = self.base, self.recent
        tick, older = recent.get(chain, 0), base.item(chain) if chain < len(base) else 0
        return tick if tick > older else older

    def knows(self, chain: int, tick: int) -> bool:
        base, recent = self.base, self.recent
        return recent.get(chain, 0) >= tick or (chain < len(base) and base.item(chain) >= tick)

    def stamped(self, chain: int, tick: int) -> Clock:
        recent = self.recent.copy()
        recent[chain] = tick
        return Clock(self.base, recent)

    def folded(self) -> Clock:
        """The same ticks, in the form that is quickest for many others to join."""
        return Clock(_folded(self.base, self.recent), {}) if self.recent else self

    def joined(self, other: Clock) -> Clock:
        if self is NOTHING or other is self:
            return other
        base, recent = self.base, self.recent
        if other.base is not base:
            base = _maximum(base, other.base)
        theirs = other.recent
        if not (recent and theirs):
            return Clock(base, recent or theirs)
        if len(theirs) > len(recent):
            recent, theirs = theirs, recent
        recent = recent.copy()
        for chain, tick in theirs.items():
            if recent.get(chain, 0) < tick:
                recent[chain] = tick
        if len(recent) > _MOST_RECENT:
            base, recent = _folded(base, recent), {}
        return Clock(base, recent)


NOTHING = Clock(np.zeros(0, np.int32), {})


def merged(clocks: Sequence[Clock]) -> Clock:
    """All of them joined. Each distinct ``base`` is looked at once, however many share it."""
    if len(clocks) == 1:
        return clocks[0]
    base = NOTHING.base
    recent: dict[int, int] = {}
    clock: Clock
    for each in {id(clock.base): clock.base for clock in clocks}.values():
        base = _maximum(base, each)
    for clock in clocks:
        for chain, tick in clock.recent.items():
            if recent.get(chain, 0) < tick:
                recent[chain] = tick
    clock = Clock(base, recent)
    return clock.folded() if len(recent) > _MOST_RECENT else clock


def _widened(ticks: Ticks, length: int) -> Ticks:
    wider = np.zeros(length, np.int32)
    wider[: len(ticks)] = ticks
    return wider


_maxima: dict[tuple[int, int], tuple[Ticks, Ticks, Ticks]] = {}
"""By the ``id`` of two arrays: their maximum, and the two, so that those ids stay theirs."""


def _maximum(ours: Ticks, theirs: Ticks) -> Ticks:
    """The cores that leave a barrier all join the same two arrays, and get the same result."""
    if not len(ours) or not len(theirs):
        return ours if len(ours) else theirs
    if (known := _maxima.get(key := (id(ours), id(theirs)))) is None:
        if len(_maxima) >= _MAXIMA_KEPT:
            _maxima.clear()
        known = _maxima[key] = _compute_maximum(ours, theirs), ours, theirs
    return known[0]


def _compute_maximum(ours: Ticks, theirs: Ticks) -> Ticks:
    """One of the two itself, if it holds the other."""
    if len(ours) != len(theirs):
        short, long = sorted((ours, theirs), key=len)
        ours, theirs = _widened(short, len(long)), long
    result = np.maximum(ours, theirs)
    contents = result.tobytes()
    return (
        theirs if contents == theirs.tobytes() else ours if contents == ours.tobytes() else result
    )


def _folded(base: Ticks, recent: dict[int, int]) -> Ticks:
    result = _widened(base, max(len(base), (max(recent) | 63) + 1))
    chains = np.fromiter(recent, np.intp, len(recent))
    result[chains] = np.maximum(result[chains], np.fromiter(recent.values(), np.int32, len(recent)))
    return result


class _Idle(NamedTuple):
    chain: int
    last_used: int
    next_tick: int


class Chains(Compiled):
    """Hands out chains, and takes them back from agents that end, for their families to reuse."""

    def __init__(self) -> None:
        self.count = 0
        self._idle: dict[Hashable, deque[_Idle]] = defaultdict(deque)

    def take(self, family: Hashable, actor: AgentClock) -> tuple[int, int]:
        """A chain for this actor, and its first free tick."""
        idle = self._idle[family]
        for _ in range(min(len(idle), _CHAINS_TRIED)):  # To miss one costs only room.
            each = idle.popleft()
            if actor.clock.knows(each.chain, each.last_used):
                return each.chain, each.next_tick
            idle.append(each)
        self.count += 1
        return self.count - 1, 1

    def give_back(self, family: Hashable, idle: _Idle) -> None:
        self._idle[family].append(idle)


class Batch(Compiled):
    """A core's write-backs and ``st_dev``s between two fences, which can land in any order."""

    __slots__ = ("fence", "seen")

    def __init__(self) -> None:
        self.fence: int | None = None
        """The core's tick once all have landed."""
        self.seen: dict[int, Any] = {}
        """Those that a wait has found in memory, by their ``visible`` ticks."""


class Waited(NamedTuple):
    """A wait or a test, and the earliest signal that could end it."""

    tick: int
    origin: Origin
    signal: Place | None


class AgentClock(Compiled):
    """What the checker keeps of an agent.

    Its *side* chain stamps what must stay apart from the rest: a scalar unit's posted writes, which
    an issue leaves out, and a pipe's flag writes, which do not wait for its other copies.
    """

    __slots__ = (
        "_chains",
        "agent",
        "chain",
        "clock",
        "issued",
        "issuer",
        "known_writes",
        "last_read",
        "last_used",
        "lines",
        "posted",
        "sent",
        "side",
        "side_tick",
        "swaps",
        "syncs",
        "tick",
        "waits",
        "written",
    )

    def __init__(self, agent: Agent, chains: Chains) -> None:
        self.agent = agent
        self.issuer: AgentClock | None = None
        """That of ``agent.issuer``, once this agent has been given work."""
        self.clock: Clock = NOTHING
        """What it knows of others."""
        self.chain = self.side = -1
        self.tick = self.side_tick = self.last_used = 0
        self.issued = 0
        """Its issuer's tick when it was given its latest work."""
        self.lines: dict[int, Any] = {}
        """What ``accesses`` knows of each line in its scalar cache."""
        self.known_writes: object = None
        """The writes that its last load from UB found, and that are known to come before it."""
        self.syncs: deque[tuple[int, Origin]] | None = None
        """Its latest releases, for explaining a race."""
        self.waits: deque[Waited] | None = None
        """Its latest waits, and its pipes', likewise."""
        self.posted: Batch | None = None
        self.sent = 0
        """The tick of a transfer's latest write to global memory."""
        self.last_read: Any = None
        """Its latest read of global memory, or its pipes' or its WQEs'."""
        self.swaps: dict[int, int] = {}
        """By address, the tick of its first compare-and-swap there."""
        self.written: dict[int, Any] = {}
        """By PE, the latest write of data there by it, its pipes or its WQEs."""
        self._chains = chains

    @property
    def program(self) -> AgentClock:
        """That of the core or host whose code this agent works for. It may be its own."""
        is_own = self.issuer is None or reader_of(self.agent) is self.agent
        return self if is_own else cast(AgentClock, self.issuer)

    def learn(self, clock: Clock) -> None:
        self.clock = self.clock.joined(clock)

    def stamp(self) -> int:
        """The tick, on ``chain``, of something that it does now."""
        if self.chain < 0:
            self.chain, self.tick = self._chains.take(self.agent.family, self)
        self.last_used = self.tick
        return self.tick

    def stamp_aside(self) -> int:
        """As ``stamp``, on ``side``."""
        if self.side < 0:
            self.side, self.side_tick = self._chains.take((self.agent.family, "side"), self)
        else:
            self.side_tick += 1
        return self.side_tick

    def issue(self) -> Clock:
        """All that it knows and did, but for its side chain."""
        if self.chain < 0:
            self.stamp()
        self.tick += 1
        return self.clock.stamped(self.chain, self.tick - 1)

    def batch(self) -> Batch:
        if self.posted is None:
            self.posted = Batch()
        return self.posted

    def fence(self) -> None:
        if self.posted is not None:
            self.posted.fence, self.posted = self.stamp(), None

    def release(self) -> Clock:
        clock = self.issue()
        return clock if self.side < 0 else clock.stamped(self.side, self.side_tick)

    def note_sync(self, origin: Origin) -> None:
        """It is about to release, in the user's call at ``origin``."""
        actor, tick = self, self.tick
        if self.agent.overlapping and self.issuer is not None:
            actor, tick = self.issuer, self.issued
        if actor.syncs is None:
            actor.syncs = deque(maxlen=_SYNCS_KEPT)
        if not actor.syncs or actor.syncs[-1][1] != origin:
            actor.syncs.append((tick, origin))
        else:
            actor.syncs[-1] = (tick, origin)

    def note_wait(self, origin: Origin, signal: Place | None) -> None:
        actor, tick = self, self.tick
        if self.agent.overlapping and self.issuer is not None:
            actor, tick = self.issuer, self.issued
        if actor.waits is None:
            actor.waits = deque(maxlen=_SYNCS_KEPT)
        elif actor.waits[-1].origin is origin:
            tick = actor.waits.pop().tick
        actor.waits.append(Waited(tick, origin, signal))

    def end(self) -> None:
        family = self.agent.family
        if self.chain >= 0:
            self._chains.give_back(family, _Idle(self.chain, self.last_used, self.tick + 1))
        if self.side >= 0:
            idle = _Idle(self.side, self.side_tick, self.side_tick + 1)
            self._chains.give_back((family, "side"), idle)
        self.lines = {}
